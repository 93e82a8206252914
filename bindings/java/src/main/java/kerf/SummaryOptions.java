package kerf;

/** What a summary has beyond the usual. */
public final class SummaryOptions extends ToolOptions<SummaryOptions> {
  /** Every node, with its attributes, shapes and cost. */
  public SummaryOptions nodes(boolean lists) throws OrtException {
    return add("nodes", lists);
  }

  /** Statistics of the weights whose names contain the pattern, or fit its * and ?. */
  public SummaryOptions weights(String pattern) throws OrtException {
    return add("weights", pattern);
  }
}
