package kerf;

import java.io.FileDescriptor;
import java.nio.Buffer;
import java.nio.ByteBuffer;

/**
 * The functions of jni/natives.cc. They trust their arguments: nothing is null, and each address is
 * held by a {@link Lease}. Text is UTF-8, and options are names and values in turn. A result that
 * describes something is a {@link Message}.
 */
final class Native {
  static {
    NativeLibrary.load();
  }

  private Native() {}

  /** The library calls it to throw. */
  static void fail(int status, byte[] message) throws OrtException {
    throw new OrtException(OrtException.Reason.of(status), Utf8.decode(message));
  }

  static native void release(long address);

  static native byte[] describeLibrary();

  /** Its elements are still to be written. */
  static native long allocateTensor(int type, long[] shape) throws OrtException;

  /** The buffer is direct, and has enough bytes after the offset. */
  static native long borrowTensor(int type, long[] shape, Buffer buffer, long offset)
      throws OrtException;

  static native long createStrings(long[] shape, byte[][] strings) throws OrtException;

  static native long createSequence(long[] items) throws OrtException;

  static native long createMap(long keys, long values) throws OrtException;

  static native long createNone() throws OrtException;

  /** The number of the type, and then the sizes. A container has one: that of its items. */
  static native long[] typeAndShape(long value) throws OrtException;

  /** A view that is valid only during the lease. */
  static native ByteBuffer elements(long tensor) throws OrtException;

  static native byte[] strings(long tensor) throws OrtException;

  /** It shares the container's memory, and keeps that alive. */
  static native long item(long container, int index) throws OrtException;

  static native long openPath(byte[] path, byte[][] options) throws OrtException;

  static native long openBytes(byte[] model, byte[][] options) throws OrtException;

  static native long openBuffer(Buffer model, int offset, int length, byte[][] options)
      throws OrtException;

  static native long openDescriptor(int descriptor, long offset, long length, byte[][] options)
      throws OrtException;

  static native int descriptorNumber(FileDescriptor descriptor) throws OrtException;

  static native byte[] describeSession(long session) throws OrtException;

  static native byte[] endProfiling(long session) throws OrtException;

  static native long createCancellation() throws OrtException;

  static native void setCancelled(long cancellation, boolean isCancelled) throws OrtException;

  /** A cancellation or a time limit of 0 is none. */
  static native long[] run(
      long session,
      byte[][] inputNames,
      long[] inputs,
      byte[][] outputNames,
      long cancellation,
      long nanoseconds)
      throws OrtException;

  /** As jni/tools.h describes. */
  static native byte[] tool(
      byte[] name,
      byte[] path,
      byte[] output,
      byte[][] options,
      long cancellation,
      long nanoseconds)
      throws OrtException;
}
