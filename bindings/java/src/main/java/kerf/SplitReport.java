package kerf;

/** The account of a split. */
public final class SplitReport extends Report {
  private final String pipelinePath;
  private final int stageCount;

  SplitReport(Message message) {
    super(message);
    pipelinePath = message.text();
    stageCount = message.count();
  }

  /** The path of its pipeline.json, which a session opens. */
  public String getPipelinePath() {
    return pipelinePath;
  }

  public int getStageCount() {
    return stageCount;
  }
}
