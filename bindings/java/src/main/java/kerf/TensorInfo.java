package kerf;

import java.util.Arrays;
import java.util.Locale;
import java.util.StringJoiner;

/** A tensor's type and shape. */
public final class TensorInfo implements ValueInfo {
  /** ONNX's types, in the order of their numbers. An element of under 8 bits has a byte. */
  public enum OnnxTensorType {
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED(0),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT(OnnxJavaType.FLOAT),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8(OnnxJavaType.UINT8),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8(OnnxJavaType.INT8),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16(OnnxJavaType.INT16),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16(OnnxJavaType.INT16),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32(OnnxJavaType.INT32),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64(OnnxJavaType.INT64),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING(OnnxJavaType.STRING),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL(OnnxJavaType.BOOL),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16(OnnxJavaType.FLOAT16),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE(OnnxJavaType.DOUBLE),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32(OnnxJavaType.INT32),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64(OnnxJavaType.INT64),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64(8),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128(16),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16(OnnxJavaType.BFLOAT16),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT6E2M3(1),
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT6E3M2(1);

    private static final OnnxTensorType[] ALL = values();

    final OnnxJavaType javaType;

    /** In bytes, and 0 for what is no number. */
    final int size;

    OnnxTensorType(OnnxJavaType javaType) {
      this.javaType = javaType;
      this.size = javaType.size;
    }

    OnnxTensorType(int size) {
      this.javaType = OnnxJavaType.UNKNOWN;
      this.size = size;
    }

    static OnnxTensorType of(int number) {
      return ALL[number >= 0 && number < ALL.length ? number : 0];
    }

    /** The type of the same name. */
    public static OnnxTensorType mapFromJavaType(OnnxJavaType type) {
      return type == OnnxJavaType.UNKNOWN ? ALL[0] : valueOf(PREFIX + type.name());
    }

    String shortName() {
      return name().substring(PREFIX.length()).toLowerCase(Locale.ROOT);
    }
  }

  private static final String PREFIX = "ONNX_TENSOR_ELEMENT_DATA_TYPE_";

  public final OnnxJavaType type;
  public final OnnxTensorType onnxType;
  private final long[] shape;
  private final String[] dimensionNames;
  private final boolean hasShape;

  TensorInfo(OnnxTensorType onnxType, long[] shape, String[] dimensionNames, boolean hasShape) {
    this.type = onnxType.javaType;
    this.onnxType = onnxType;
    this.shape = shape;
    this.dimensionNames = dimensionNames;
    this.hasShape = hasShape;
  }

  /** That of a tensor that exists. */
  static TensorInfo of(OnnxTensorType type, long[] shape) {
    String[] names = new String[shape.length];
    Arrays.fill(names, "");
    return new TensorInfo(type, shape, names, true);
  }

  /** The Java type of a tensor, and UNKNOWN for anything else. */
  static OnnxJavaType typeOf(ValueInfo info) {
    return info instanceof TensorInfo ? ((TensorInfo) info).type : OnnxJavaType.UNKNOWN;
  }

  /** An open axis has the size -1. */
  public long[] getShape() {
    return shape.clone();
  }

  /** Such as "batch", or "". */
  public String[] getDimensionNames() {
    return dimensionNames.clone();
  }

  /** False if even the rank is unknown. The shape is then empty. */
  public boolean hasShape() {
    return hasShape;
  }

  public boolean isScalar() {
    return hasShape && shape.length == 0;
  }

  /** -1 if that is open. */
  public long getNumElements() {
    long count = hasShape ? 1 : -1;
    for (long size : shape) {
      if (size < 0) {
        return -1;
      }
      count *= size;
    }
    return count;
  }

  /** Such as "float[batch, 3, ?, 224]". */
  @Override
  public String toString() {
    StringJoiner axes = new StringJoiner(", ", onnxType.shortName() + "[", "]");
    for (int axis = 0; axis < shape.length; axis++) {
      String name = dimensionNames[axis].isEmpty() ? "?" : dimensionNames[axis];
      axes.add(shape[axis] < 0 ? name : Long.toString(shape[axis]));
    }
    return (hasShape ? axes : axes.add("...")).toString();
  }
}
