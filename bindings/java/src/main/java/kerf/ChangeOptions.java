package kerf;

/**
 * The options of a tool that changes a model, and runs it before and after.
 *
 * @param <T> the class of this object
 */
public abstract class ChangeOptions<T extends ChangeOptions<T>> extends ToolOptions<T> {
  ChangeOptions() {}

  /** Whether to run both, as is the default. */
  public T verify(boolean verifies) throws OrtException {
    return add("verify", verifies);
  }

  /** As a fraction of an output's largest magnitude. The default is 1e-4, and 1e-2 for float16. */
  public T tolerance(double fraction) throws OrtException {
    return add("tolerance", fraction);
  }

  /** A real input, from a .npy, .npz or .pb file. Those that are not given are random. */
  public T input(String name, String path) throws OrtException {
    return add("input", Utf8.encodePath(name + "=" + path));
  }
}
