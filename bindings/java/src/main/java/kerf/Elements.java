package kerf;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** Copies numbers between a tensor's bytes and Java's arrays and buffers. */
final class Elements {
  private Elements() {}

  /** The tensor's own memory, which is valid only while a lease holds the address. */
  static ByteBuffer of(long tensor) throws OrtException {
    return Native.elements(tensor).order(ByteOrder.nativeOrder());
  }

  /** The bytes that one of the buffer's positions takes. */
  static int widthOf(Buffer buffer) {
    if (buffer instanceof ByteBuffer) {
      return 1;
    }
    if (buffer instanceof ShortBuffer) {
      return 2;
    }
    return buffer instanceof FloatBuffer || buffer instanceof IntBuffer ? 4 : 8;
  }

  static ByteOrder orderOf(Buffer buffer) {
    if (buffer instanceof ByteBuffer) {
      return ((ByteBuffer) buffer).order();
    } else if (buffer instanceof ShortBuffer) {
      return ((ShortBuffer) buffer).order();
    } else if (buffer instanceof IntBuffer) {
      return ((IntBuffer) buffer).order();
    } else if (buffer instanceof LongBuffer) {
      return ((LongBuffer) buffer).order();
    } else if (buffer instanceof FloatBuffer) {
      return ((FloatBuffer) buffer).order();
    }
    return ((DoubleBuffer) buffer).order();
  }

  /** Writes what remains of a buffer, whose position stays. */
  static void writeBuffer(Buffer source, ByteBuffer target) {
    if (source instanceof ByteBuffer) {
      target.put(((ByteBuffer) source).duplicate());
    } else if (source instanceof ShortBuffer) {
      target.asShortBuffer().put(((ShortBuffer) source).duplicate());
    } else if (source instanceof IntBuffer) {
      target.asIntBuffer().put(((IntBuffer) source).duplicate());
    } else if (source instanceof LongBuffer) {
      target.asLongBuffer().put(((LongBuffer) source).duplicate());
    } else if (source instanceof FloatBuffer) {
      target.asFloatBuffer().put(((FloatBuffer) source).duplicate());
    } else {
      target.asDoubleBuffer().put(((DoubleBuffer) source).duplicate());
    }
  }

  static void requireBooleans(ByteBuffer bytes) throws OrtException {
    for (int i = bytes.position(); i < bytes.limit(); i++) {
      if ((bytes.get(i) & ~1) != 0) {
        throw OrtException.invalid("a boolean is %d; write 0 or 1 in each byte", bytes.get(i));
      }
    }
  }

  static void writeRows(NestedArray array, ByteBuffer target) {
    for (Object row : array.rows) {
      int end = target.position() + Array.getLength(row) * array.type.size;
      if (row instanceof float[]) {
        target.asFloatBuffer().put((float[]) row);
      } else if (row instanceof double[]) {
        target.asDoubleBuffer().put((double[]) row);
      } else if (row instanceof long[]) {
        target.asLongBuffer().put((long[]) row);
      } else if (row instanceof int[]) {
        target.asIntBuffer().put((int[]) row);
      } else if (row instanceof short[]) {
        target.asShortBuffer().put((short[]) row);
      } else if (row instanceof byte[]) {
        target.put((byte[]) row);
      } else {
        for (boolean flag : (boolean[]) row) {
          target.put((byte) (flag ? 1 : 0));
        }
      }
      target.position(end);
    }
  }

  /** Fills an array with elements of `type`. Those of 16-bit floats go into floats. */
  static void readRows(ByteBuffer source, OnnxJavaType type, NestedArray array) {
    for (Object row : array.rows) {
      int end = source.position() + Array.getLength(row) * type.size;
      if (isNarrowFloat(type)) {
        float[] floats = (float[]) row;
        for (int i = 0; i < floats.length; i++) {
          short bits = source.getShort();
          floats[i] = type == OnnxJavaType.FLOAT16 ? widen(bits) : Float.intBitsToFloat(bits << 16);
        }
      } else if (row instanceof float[]) {
        source.asFloatBuffer().get((float[]) row);
      } else if (row instanceof double[]) {
        source.asDoubleBuffer().get((double[]) row);
      } else if (row instanceof long[]) {
        source.asLongBuffer().get((long[]) row);
      } else if (row instanceof int[]) {
        source.asIntBuffer().get((int[]) row);
      } else if (row instanceof short[]) {
        source.asShortBuffer().get((short[]) row);
      } else if (row instanceof byte[]) {
        source.get((byte[]) row);
      } else {
        boolean[] flags = (boolean[]) row;
        for (int i = 0; i < flags.length; i++) {
          flags[i] = source.get() != 0;
        }
      }
      source.position(end);
    }
  }

  static boolean isNarrowFloat(OnnxJavaType type) {
    return type == OnnxJavaType.FLOAT16 || type == OnnxJavaType.BFLOAT16;
  }

  private static float widen(short half) {
    // Moved into a float's fields, the value is too small by the difference of the two biases.
    int fields = (half & 0x7fff) << 13;
    boolean isFinite = (half & 0x7c00) != 0x7c00;
    float magnitude =
        isFinite
            ? Float.intBitsToFloat(fields) * 0x1p112f
            : Float.intBitsToFloat(fields | 0x7f800000);
    return half < 0 ? -magnitude : magnitude;
  }
}
