package kerf;

/** What a map holds. */
public final class MapInfo implements ValueInfo {
  /** -1 in a model's inputs and outputs. */
  public final int size;

  public final OnnxJavaType keyType;
  public final OnnxJavaType valueType;

  MapInfo(int size, ValueInfo keys, ValueInfo values) {
    this.size = size;
    this.keyType = TensorInfo.typeOf(keys);
    this.valueType = TensorInfo.typeOf(values);
  }

  @Override
  public String toString() {
    return "map of " + keyType + " to " + valueType;
  }
}
