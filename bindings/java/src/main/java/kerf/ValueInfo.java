package kerf;

/** A {@link TensorInfo}, a {@link SequenceInfo} or a {@link MapInfo}. */
public interface ValueInfo {}
