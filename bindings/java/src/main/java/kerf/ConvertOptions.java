package kerf;

/** What to change in a model. Any may be combined, and here shape() gives an input a new shape. */
public final class ConvertOptions extends ChangeOptions<ConvertOptions> {
  /** Moves to this opset, up or down. */
  public ConvertOptions opset(int version) throws OrtException {
    return add("opset", version);
  }

  /** Computes in float16 wherever that is safe. Inputs and outputs keep their types. */
  public ConvertOptions fp16(boolean halves) throws OrtException {
    return add("fp16", halves);
  }

  /** A node, a pattern with * and ?, or an operator that stays float32. */
  public ConvertOptions keepFp32(String name) throws OrtException {
    return add("keep_fp32", name);
  }

  /** Lets an axis of an input take any size, under a label such as "batch". */
  public ConvertOptions dynamic(String input, int axis, String label) throws OrtException {
    return add("dynamic", input + ":" + axis + "=" + label);
  }
}
