package kerf;

/** Where to cut a model. With no place given, it is cut in two. */
public final class SplitOptions extends ChangeOptions<SplitOptions> {
  /** This many even stages, cut where little data crosses. */
  public SplitOptions parts(int count) throws OrtException {
    return add("parts", count);
  }

  /** Cuts after a tensor or a node. The name may be a pattern with * and ?. */
  public SplitOptions at(String name) throws OrtException {
    return add("at", name);
  }

  /** Once, the fewest stages that each run within this many bytes. Several times, one for each. */
  public SplitOptions memory(long bytes) throws OrtException {
    return add("memory", bytes);
  }

  /** Makes a stage, counted from 1, compute in float16. */
  public SplitOptions fp16(int stage) throws OrtException {
    return add("fp16", stage);
  }

  // Compiled programs call these three with this class as the type of the result.

  @Override
  public SplitOptions shape(String input, long... sizes) throws OrtException {
    return super.shape(input, sizes);
  }

  @Override
  public SplitOptions verify(boolean verifies) throws OrtException {
    return super.verify(verifies);
  }

  @Override
  public SplitOptions add(String name, Object value) throws OrtException {
    return super.add(name, value);
  }
}
