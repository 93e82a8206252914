package kerf;

import java.util.Arrays;

/** Where to cut a model. With no place given, it is cut in two. Each method returns this object. */
public final class SplitOptions {
  final Options options = new Options();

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

  /** The shape of an input, with which to weigh the nodes and to verify. */
  public SplitOptions shape(String input, long... sizes) throws OrtException {
    return add("shape", input + "=" + Arrays.toString(sizes));
  }

  /** Whether to run the stages and the whole, and fail if they differ. That is the default. */
  public SplitOptions verify(boolean verifies) throws OrtException {
    return add("verify", verifies);
  }

  /** Any option of a split that docs/c.md lists, such as ("balance", "weights"). */
  public SplitOptions add(String name, Object value) throws OrtException {
    options.add(name, value);
    return this;
  }
}
