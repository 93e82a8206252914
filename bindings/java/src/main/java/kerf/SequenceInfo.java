package kerf;

/** What a sequence holds. */
public final class SequenceInfo implements ValueInfo {
  public final boolean sequenceOfMaps;

  /** The type of its tensors, or UNKNOWN. */
  public final OnnxJavaType sequenceType;

  /** Null unless it holds maps. */
  public final MapInfo mapInfo;

  /** -1 in a model's inputs and outputs. */
  public final int length;

  SequenceInfo(int length, ValueInfo item) {
    this.sequenceOfMaps = item instanceof MapInfo;
    this.sequenceType = TensorInfo.typeOf(item);
    this.mapInfo = sequenceOfMaps ? (MapInfo) item : null;
    this.length = length;
  }

  public boolean isSequenceOfMaps() {
    return sequenceOfMaps;
  }

  @Override
  public String toString() {
    return "sequence of " + (sequenceOfMaps ? mapInfo : sequenceType);
  }
}
