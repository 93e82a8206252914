package kerf;

/** What a tool has found or done. */
public class Report {
  private final String text;
  private final String json;

  Report(Message message) {
    text = message.text();
    json = message.text();
  }

  /** As the tool's command prints it with --json. */
  public String toJson() {
    return json;
  }

  /** As the tool's command prints it. */
  @Override
  public String toString() {
    return text;
  }
}
