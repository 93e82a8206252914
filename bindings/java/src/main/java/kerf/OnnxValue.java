package kerf;

import java.util.Map;

/** What a model takes or gives. */
public interface OnnxValue extends AutoCloseable {
  /** An optional that has a value is just that value, so only an empty one is OPTIONAL. */
  enum OnnxValueType {
    ONNX_TYPE_UNKNOWN,
    ONNX_TYPE_TENSOR,
    ONNX_TYPE_SEQUENCE,
    ONNX_TYPE_MAP,
    ONNX_TYPE_OPAQUE,
    ONNX_TYPE_SPARSETENSOR,
    ONNX_TYPE_OPTIONAL
  }

  OnnxValueType getType();

  /** Its contents as Java's own arrays, lists or maps. */
  Object getValue() throws OrtException;

  ValueInfo getInfo();

  boolean isClosed();

  @Override
  void close();

  static void close(Iterable<? extends OnnxValue> values) {
    for (OnnxValue value : values) {
      value.close();
    }
  }

  static void close(Map<String, ? extends OnnxValue> values) {
    close(values.values());
  }
}
