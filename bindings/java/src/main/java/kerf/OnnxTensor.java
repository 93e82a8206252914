package kerf;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import kerf.TensorInfo.OnnxTensorType;

/**
 * A dense row-major array.
 *
 * <p>Of a buffer, it takes what lies between the position and the limit, and leaves both as they
 * are. A direct buffer in the machine's byte order is not copied: each run reads what it holds
 * then. Other buffers and arrays are copied. Whatever is read from a tensor is a copy.
 */
public final class OnnxTensor extends OnnxTensorLike {
  private final boolean isReadOnly;

  OnnxTensor(Handle handle, TensorInfo info, Buffer borrowed) {
    super(handle, info);
    this.isReadOnly = borrowed != null && borrowed.isReadOnly();
  }

  /** From a boxed scalar, a string, or an array of any rank of primitives or strings. */
  public static OnnxTensor createTensor(OrtEnvironment environment, Object data)
      throws OrtException {
    NestedArray array = NestedArray.of(data);
    return fromArray(array, array.shape);
  }

  /** From such an array, usually a flat one, under another shape. */
  public static OnnxTensor createTensor(OrtEnvironment environment, Object data, long[] shape)
      throws OrtException {
    return fromArray(NestedArray.of(data), shape.clone());
  }

  public static OnnxTensor createTensor(OrtEnvironment environment, FloatBuffer data, long[] shape)
      throws OrtException {
    return fromBuffer(data.duplicate(), shape, OnnxJavaType.FLOAT);
  }

  public static OnnxTensor createTensor(OrtEnvironment environment, DoubleBuffer data, long[] shape)
      throws OrtException {
    return fromBuffer(data.duplicate(), shape, OnnxJavaType.DOUBLE);
  }

  public static OnnxTensor createTensor(OrtEnvironment environment, IntBuffer data, long[] shape)
      throws OrtException {
    return fromBuffer(data.duplicate(), shape, OnnxJavaType.INT32);
  }

  public static OnnxTensor createTensor(OrtEnvironment environment, LongBuffer data, long[] shape)
      throws OrtException {
    return fromBuffer(data.duplicate(), shape, OnnxJavaType.INT64);
  }

  public static OnnxTensor createTensor(OrtEnvironment environment, ShortBuffer data, long[] shape)
      throws OrtException {
    return createTensor(environment, data, shape, OnnxJavaType.INT16);
  }

  /** INT16, or the bits of FLOAT16 or BFLOAT16. */
  public static OnnxTensor createTensor(
      OrtEnvironment environment, ShortBuffer data, long[] shape, OnnxJavaType type)
      throws OrtException {
    if (type.clazz != short.class) {
      throw OrtException.invalid("a ShortBuffer cannot hold %s; use a ByteBuffer", type);
    }
    return fromBuffer(data.duplicate(), shape, type);
  }

  /** Of INT8. */
  public static OnnxTensor createTensor(OrtEnvironment environment, ByteBuffer data, long[] shape)
      throws OrtException {
    return createTensor(environment, data, shape, OnnxJavaType.INT8);
  }

  /** For elements of several bytes, the buffer's order must be the machine's. */
  public static OnnxTensor createTensor(
      OrtEnvironment environment, ByteBuffer data, long[] shape, OnnxJavaType type)
      throws OrtException {
    return createTensor(environment, data, shape, OnnxTensorType.mapFromJavaType(type));
  }

  /** The same for any of ONNX's types of numbers. */
  public static OnnxTensor createTensor(
      OrtEnvironment environment, ByteBuffer data, long[] shape, OnnxTensorType type)
      throws OrtException {
    // A new ByteBuffer is big-endian whatever it holds, so either guess could be silently wrong.
    if (type.size > 1 && data.order() != ByteOrder.nativeOrder()) {
      throw OrtException.invalid(
          "the ByteBuffer is %s; call order(ByteOrder.nativeOrder()) before you fill it, or pass a"
              + " view such as asFloatBuffer()",
          data.order());
    }
    return fromBuffer(data.duplicate(), shape, type);
  }

  private static OnnxTensor fromArray(NestedArray array, long[] shape) throws OrtException {
    OnnxTensorType type = OnnxTensorType.mapFromJavaType(array.type);
    requireSize(shape, 1, array.count(), "elements");
    if (array.type == OnnxJavaType.STRING) {
      List<String> strings = new ArrayList<>();
      for (Object row : array.rows) {
        Collections.addAll(strings, (String[]) row);
      }
      return wrap(Native.createStrings(shape, Utf8.encodeAll(strings)), type, shape, null);
    }
    return filled(type, shape, bytes -> Elements.writeRows(array, bytes));
  }

  private static OnnxTensor fromBuffer(Buffer data, long[] shape, OnnxJavaType type)
      throws OrtException {
    return fromBuffer(data, shape, OnnxTensorType.mapFromJavaType(type));
  }

  /** `data` is a duplicate, so that no other thread moves its position between check and use. */
  private static OnnxTensor fromBuffer(Buffer data, long[] givenShape, OnnxTensorType type)
      throws OrtException {
    if (type.size == 0) {
      throw OrtException.invalid("a buffer cannot hold %s; give an array", type.shortName());
    }
    long[] shape = givenShape.clone();
    long width = Elements.widthOf(data);
    requireSize(shape, type.size, data.remaining() * width, "bytes");
    if (type.javaType == OnnxJavaType.BOOL) {
      Elements.requireBooleans((ByteBuffer) data);
    }
    boolean isInOrder = width == 1 || Elements.orderOf(data) == ByteOrder.nativeOrder();
    if (data.isDirect() && data.hasRemaining() && isInOrder) {
      long address = Native.borrowTensor(type.ordinal(), shape, data, data.position() * width);
      return wrap(address, type, shape, data);
    }
    return filled(type, shape, bytes -> Elements.writeBuffer(data, bytes));
  }

  private static void requireSize(long[] shape, long each, long given, String unit)
      throws OrtException {
    long needed = each;
    for (long size : shape) {
      if (size < 0 || (size > 0 && needed > Long.MAX_VALUE / size)) {
        throw OrtException.invalid(
            "no tensor has the shape %s; give each axis its real size", Arrays.toString(shape));
      }
      needed *= size;
    }
    if (needed != given) {
      throw OrtException.invalid(
          "the shape %s needs %d %s, but the data has %d; check the shape, and rewind a buffer"
              + " after you fill it",
          Arrays.toString(shape), needed, unit, given);
    }
  }

  private static OnnxTensor filled(OnnxTensorType type, long[] shape, Consumer<ByteBuffer> write)
      throws OrtException {
    long address = Native.allocateTensor(type.ordinal(), shape);
    try {
      write.accept(Elements.of(address));
      return wrap(address, type, shape, null);
    } catch (OrtException | RuntimeException | Error error) {
      Native.release(address);
      throw error;
    }
  }

  private static OnnxTensor wrap(long address, OnnxTensorType type, long[] shape, Buffer borrowed) {
    Handle handle = new Handle(address, "tensor", borrowed);
    return new OnnxTensor(handle, TensorInfo.of(type, shape), borrowed);
  }

  @Override
  public OnnxValueType getType() {
    return OnnxValueType.ONNX_TYPE_TENSOR;
  }

  /** An array of its rank, such as float[][], or a boxed scalar. 16-bit floats become floats. */
  @Override
  public Object getValue() throws OrtException {
    return read(
        Elements.isNarrowFloat(info.type) ? OnnxJavaType.FLOAT : info.type, info.getShape());
  }

  /** Its bytes in the machine's order, or null for strings. */
  public ByteBuffer getByteBuffer() {
    try (Lease lease = new Lease()) {
      long address = lease.hold(handle);
      if (info.type == OnnxJavaType.STRING) {
        return null;
      }
      ByteBuffer elements = Elements.of(address);
      byte[] copy = new byte[elements.remaining()];
      elements.get(copy);
      return ByteBuffer.wrap(copy).order(ByteOrder.nativeOrder());
    } catch (OrtException error) {
      throw new IllegalStateException(error.getMessage(), error);
    }
  }

  /** Null unless it holds floats of 32 or 16 bits. */
  public FloatBuffer getFloatBuffer() {
    boolean fits = holds(OnnxJavaType.FLOAT) || Elements.isNarrowFloat(info.type);
    return fits ? FloatBuffer.wrap((float[]) readFlat(OnnxJavaType.FLOAT)) : null;
  }

  /** Null unless it holds doubles. */
  public DoubleBuffer getDoubleBuffer() {
    return holds(OnnxJavaType.DOUBLE) ? DoubleBuffer.wrap((double[]) readFlat(info.type)) : null;
  }

  /** Null unless its elements have 16 bits. */
  public ShortBuffer getShortBuffer() {
    if (Elements.isNarrowFloat(info.type)) {
      return getByteBuffer().asShortBuffer();
    }
    return holds(OnnxJavaType.INT16) ? ShortBuffer.wrap((short[]) readFlat(info.type)) : null;
  }

  /** Null unless it holds integers of 32 bits. */
  public IntBuffer getIntBuffer() {
    return holds(OnnxJavaType.INT32) ? IntBuffer.wrap((int[]) readFlat(info.type)) : null;
  }

  /** Null unless it holds integers of 64 bits. */
  public LongBuffer getLongBuffer() {
    return holds(OnnxJavaType.INT64) ? LongBuffer.wrap((long[]) readFlat(info.type)) : null;
  }

  private boolean holds(OnnxJavaType type) {
    handle.requireOpen();
    return info.type == type;
  }

  private Object readFlat(OnnxJavaType type) {
    try {
      return read(type, new long[] {info.getNumElements()});
    } catch (OrtException error) {
      throw new IllegalStateException(error.getMessage(), error);
    }
  }

  private Object read(OnnxJavaType type, long[] shape) throws OrtException {
    try (Lease lease = new Lease()) {
      long address = lease.hold(handle);
      if (type == OnnxJavaType.UNKNOWN) {
        throw OrtException.invalid("Java has no array for %s; use getByteBuffer()", info);
      }
      NestedArray array = NestedArray.allocate(type, shape);
      if (type != OnnxJavaType.STRING) {
        Elements.readRows(Elements.of(address), info.type, array);
        return array.value();
      }
      Iterator<String> strings = new Message(Native.strings(address)).texts().iterator();
      for (Object row : array.rows) {
        Arrays.setAll((String[]) row, index -> strings.next());
      }
      return array.value();
    }
  }

  /** Throws unless the result `name` can be copied into this tensor. */
  void requireRoomFor(String name, OnnxValue result) throws OrtException {
    if (isReadOnly || info.type == OnnxJavaType.STRING) {
      throw OrtException.invalid("the pinned output '%s' is read-only; request it instead", name);
    }
    TensorInfo given = result instanceof OnnxTensor ? ((OnnxTensor) result).info : null;
    if (given == null
        || given.onnxType != info.onnxType
        || !Arrays.equals(given.getShape(), info.getShape())) {
      throw OrtException.invalid(
          "the result '%s' is %s, but its pinned tensor is %s; give one that fits",
          name, result, info);
    }
  }
}
