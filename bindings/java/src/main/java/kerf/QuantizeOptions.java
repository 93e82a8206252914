package kerf;

/** How to quantize a model. Call either calibrate() or dynamic(). */
public final class QuantizeOptions extends ChangeOptions<QuantizeOptions> {
  /** Fixes the activations' ranges by the sample inputs in a folder of .npy, .npz or .pb files. */
  public QuantizeOptions calibrate(String folder) throws OrtException {
    return add("calibrate", Utf8.encodePath(folder));
  }

  /** Lets each run find the ranges of its activations. */
  public QuantizeOptions dynamic(boolean findsRanges) throws OrtException {
    return add("dynamic", findsRanges);
  }

  /** A node, a pattern with * and ?, or an operator that stays float32. */
  public QuantizeOptions keepFp32(String name) throws OrtException {
    return add("keep_fp32", name);
  }

  /** So many of the layers that lose most stay float32 too. */
  public QuantizeOptions keepWorst(int layers) throws OrtException {
    return add("keep_worst", layers);
  }
}
