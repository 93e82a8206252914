package kerf;

import java.util.List;

/** The faults of a model. */
public final class CheckReport extends Report {
  private final List<String> errors;
  private final List<String> warnings;
  private final boolean willRun;

  CheckReport(Message message) {
    super(message);
    errors = message.texts();
    warnings = message.texts();
    willRun = message.number() != 0;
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
}
