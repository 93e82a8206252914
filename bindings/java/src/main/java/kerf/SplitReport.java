package kerf;

/** The account of a split. */
public final class SplitReport {
  private final String pipelinePath;
  private final int stageCount;
  private final String text;
  private final String json;

  SplitReport(Message message) {
    pipelinePath = message.text();
    stageCount = message.count();
    text = message.text();
    json = message.text();
  }

  /** The path of its pipeline.json, which a session opens. */
  public String getPipelinePath() {
    return pipelinePath;
  }

  public int getStageCount() {
    return stageCount;
  }

  public String toJson() {
    return json;
  }

  /** As `kerf split` prints it. */
  @Override
  public String toString() {
    return text;
  }
}
