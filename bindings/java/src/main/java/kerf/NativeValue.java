package kerf;

import java.util.Arrays;
import kerf.TensorInfo.OnnxTensorType;

/** A value in native memory. */
abstract class NativeValue implements OnnxValue {
  // The C API's numbers for what is no tensor.
  static final int SEQUENCE = 64;
  static final int MAP = 65;
  static final int NONE = 66;

  final Handle handle;

  NativeValue(Handle handle) {
    this.handle = handle;
  }

  /** Takes over a native value, even if it throws. */
  static OnnxValue adopt(long address) throws OrtException {
    Handle handle = new Handle(address, "value", null);
    try {
      long[] numbers = Native.typeAndShape(address);
      int type = (int) numbers[0];
      long[] shape = Arrays.copyOfRange(numbers, 1, numbers.length);
      switch (type) {
        case SEQUENCE:
          ValueInfo item = shape[0] == 0 ? null : infoOfItem(address, 0);
          return new OnnxSequence(handle, new SequenceInfo((int) shape[0], item));
        case MAP:
          TensorInfo keys = (TensorInfo) infoOfItem(address, 0);
          int size = (int) keys.getNumElements();
          return new OnnxMap(handle, new MapInfo(size, keys, infoOfItem(address, 1)));
        case NONE:
          return new OnnxNone(handle);
        default:
          return new OnnxTensor(handle, TensorInfo.of(OnnxTensorType.of(type), shape), null);
      }
    } catch (OrtException | RuntimeException | Error error) {
      handle.close();
      throw error;
    }
  }

  private static ValueInfo infoOfItem(long container, int index) throws OrtException {
    try (OnnxValue item = adopt(Native.item(container, index))) {
      return item.getInfo();
    }
  }

  /** The caller closes it. */
  final OnnxValue item(int index) throws OrtException {
    try (Lease lease = new Lease()) {
      return adopt(Native.item(lease.hold(handle), index));
    }
  }

  @Override
  public boolean isClosed() {
    return handle.isClosed();
  }

  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return getInfo().toString();
  }
}
