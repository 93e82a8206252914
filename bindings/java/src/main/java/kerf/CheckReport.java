package kerf;

import java.util.List;

/** The faults of a model. */
public final class CheckReport {
  private final List<String> errors;
  private final List<String> warnings;
  private final boolean willRun;
  private final String text;
  private final String json;

  CheckReport(Message message) {
    errors = message.texts();
    warnings = message.texts();
    willRun = message.number() != 0;
    text = message.text();
    json = message.text();
  }

  /** What breaks the rules of ONNX, each with its place and its remedy. */
  public List<String> getErrors() {
    return errors;
  }

  /** What is irregular but harmless, and what is valid but beyond Kerf. */
  public List<String> getWarnings() {
    return warnings;
  }

  /** Whether Kerf expects to run the model. */
  public boolean willRun() {
    return willRun;
  }

  public String toJson() {
    return json;
  }

  /** As `kerf check` prints it. */
  @Override
  public String toString() {
    return text;
  }
}
