package kerf;

import kerf.TensorInfo.OnnxTensorType;

/** An optional that has no value. */
public final class OnnxNone extends OnnxTensorLike {
  OnnxNone(Handle handle) {
    super(handle, new TensorInfo(OnnxTensorType.of(0), new long[0], new String[0], false));
  }

  public static OnnxNone createNone(OrtEnvironment environment) throws OrtException {
    return (OnnxNone) adopt(Native.createNone());
  }

  @Override
  public OnnxValueType getType() {
    return OnnxValueType.ONNX_TYPE_OPTIONAL;
  }

  /** Null. */
  @Override
  public Object getValue() {
    handle.requireOpen();
    return null;
  }
}
