package kerf;

/** The type by which programs for ONNX Runtime may declare their inputs. */
public abstract class OnnxTensorLike extends NativeValue {
  final TensorInfo info;

  OnnxTensorLike(Handle handle, TensorInfo info) {
    super(handle);
    this.info = info;
  }

  @Override
  public TensorInfo getInfo() {
    return info;
  }
}
