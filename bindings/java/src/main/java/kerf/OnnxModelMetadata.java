package kerf;

import java.util.Map;
import java.util.Optional;

/** What a model says about itself. A pipeline has that of its first stage. */
public final class OnnxModelMetadata {
  private final String producerName;
  private final String graphName;
  private final String domain;
  private final String description;
  private final long version;
  private final Map<String, String> customMetadata;

  OnnxModelMetadata(Message message) {
    producerName = message.text();
    graphName = message.text();
    domain = message.text();
    description = message.text();
    version = message.number();
    customMetadata = message.entries();
  }

  public String getProducerName() {
    return producerName;
  }

  public String getGraphName() {
    return graphName;
  }

  public String getDomain() {
    return domain;
  }

  public String getDescription() {
    return description;
  }

  public long getVersion() {
    return version;
  }

  public Map<String, String> getCustomMetadata() {
    return customMetadata;
  }

  public Optional<String> getCustomMetadataValue(String key) {
    return Optional.ofNullable(customMetadata.get(key));
  }

  @Override
  public String toString() {
    return graphName + " " + version + " by " + producerName + " " + customMetadata;
  }
}
