package kerf;

/** An input or an output of a model. */
public final class NodeInfo {
  private final String name;
  private final ValueInfo info;

  public NodeInfo(String name, ValueInfo info) {
    this.name = name;
    this.info = info;
  }

  public String getName() {
    return name;
  }

  public ValueInfo getInfo() {
    return info;
  }

  @Override
  public String toString() {
    return name + ": " + info;
  }
}
