package kerf;

/**
 * How Java holds a tensor's elements. An unsigned integer keeps its bits in the signed type of its
 * size; {@link TensorInfo#onnxType} tells them apart.
 */
public enum OnnxJavaType {
  FLOAT(float.class, 4),
  DOUBLE(double.class, 8),
  INT8(byte.class, 1),
  INT16(short.class, 2),
  INT32(int.class, 4),
  INT64(long.class, 8),
  BOOL(boolean.class, 1),
  STRING(String.class, 0),
  UINT8(byte.class, 1),
  FLOAT16(short.class, 2),
  BFLOAT16(short.class, 2),
  /** Complex numbers, and the narrowest ones. They are read and written as bytes. */
  UNKNOWN(Object.class, 0);

  public final Class<?> clazz;

  /** In bytes. */
  public final int size;

  OnnxJavaType(Class<?> clazz, int size) {
    this.clazz = clazz;
    this.size = size;
  }

  /** The type of a primitive class or of String, and else UNKNOWN. */
  public static OnnxJavaType mapFromClass(Class<?> clazz) {
    for (OnnxJavaType type : values()) {
      if (type.clazz == clazz) {
        return type;
      }
    }
    return UNKNOWN;
  }
}
