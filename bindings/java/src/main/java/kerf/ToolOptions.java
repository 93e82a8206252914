package kerf;

import java.util.Arrays;

/**
 * What the options of all tools have. Each method returns this object.
 *
 * @param <T> the class of this object
 */
public abstract class ToolOptions<T extends ToolOptions<T>> {
  final Options options = new Options();

  ToolOptions() {}

  /** The shape of an input, with which to weigh and to run the model. */
  public T shape(String input, long... sizes) throws OrtException {
    return add("shape", input + "=" + Arrays.toString(sizes));
  }

  /** Any option that docs/c.md lists for the tool, such as ("dim", "batch=4"). */
  @SuppressWarnings("unchecked")
  public T add(String name, Object value) throws OrtException {
    options.add(name, value);
    return (T) this;
  }
}
