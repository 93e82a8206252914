package kerf;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.logging.Logger;
import kerf.OrtSession.RunOptions;
import kerf.OrtSession.SessionOptions;

/** Opens sessions, and has the tools for models. A process has one, which threads may share. */
public final class OrtEnvironment implements AutoCloseable {
  public static final String DEFAULT_NAME = "kerf";

  private static OrtEnvironment instance;

  private final OrtLoggingLevel loggingLevel;
  private final Logger logger;
  private final String version;
  private final List<String> providers;

  private OrtEnvironment(OrtLoggingLevel loggingLevel, String name) {
    this.loggingLevel = loggingLevel;
    this.logger = Logger.getLogger(name);
    Message library = new Message(Native.describeLibrary());
    this.providers = library.texts();
    this.version = library.text();
  }

  public static OrtEnvironment getEnvironment() {
    return getEnvironment(DEFAULT_NAME);
  }

  public static OrtEnvironment getEnvironment(String name) {
    return getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING, name);
  }

  public static OrtEnvironment getEnvironment(OrtLoggingLevel loggingLevel) {
    return getEnvironment(loggingLevel, DEFAULT_NAME);
  }

  /** The first call loads the native library, and chooses the level and the logger's name. */
  public static synchronized OrtEnvironment getEnvironment(OrtLoggingLevel level, String name) {
    if (instance == null) {
      instance = new OrtEnvironment(level, name);
    }
    return instance;
  }

  public static EnumSet<OrtProvider> getAvailableProviders() {
    List<String> names = new Message(Native.describeLibrary()).texts();
    EnumSet<OrtProvider> available = EnumSet.noneOf(OrtProvider.class);
    for (OrtProvider provider : OrtProvider.values()) {
      if (names.contains(provider.getName())) {
        available.add(provider);
      }
    }
    return available;
  }

  /** Kerf's version, such as "0.1.0". */
  public String getVersion() {
    return version;
  }

  public OrtSession createSession(String path) throws OrtException {
    return createSession(path, new SessionOptions());
  }

  /** Opens a model, an encrypted file, a pipeline.json or the folder that has one. */
  public OrtSession createSession(String path, SessionOptions options) throws OrtException {
    return adopt(Native.openPath(Utf8.encodePath(path), options.encode()), options);
  }

  public OrtSession createSession(byte[] model) throws OrtException {
    return createSession(model, new SessionOptions());
  }

  /** Copies a model that has all its weights inside. */
  public OrtSession createSession(byte[] model, SessionOptions options) throws OrtException {
    if (model == null) {
      throw OrtException.invalid("the model is null; give its bytes");
    }
    return adopt(Native.openBytes(model, options.encode()), options);
  }

  public OrtSession createSession(ByteBuffer model) throws OrtException {
    return createSession(model, new SessionOptions());
  }

  /** The same for what remains of a buffer. */
  public OrtSession createSession(ByteBuffer model, SessionOptions options) throws OrtException {
    ByteBuffer rest = model.duplicate();
    if (rest.isDirect() && rest.hasRemaining()) {
      return adopt(
          Native.openBuffer(rest, rest.position(), rest.remaining(), options.encode()), options);
    }
    byte[] bytes = new byte[rest.remaining()];
    rest.get(bytes);
    return createSession(bytes, options);
  }

  /**
   * Maps such a model from part of an open file, as an Android asset is. A length of 0 stands for
   * the rest of the file. The descriptor may be closed at once.
   */
  public OrtSession createSession(int descriptor, long offset, long length, SessionOptions options)
      throws OrtException {
    if (offset < 0 || length < 0) {
      throw OrtException.invalid(
          "the offset is %d and the length %d; neither may be negative", offset, length);
    }
    return adopt(Native.openDescriptor(descriptor, offset, length, options.encode()), options);
  }

  public OrtSession createSession(
      FileDescriptor descriptor, long offset, long length, SessionOptions options)
      throws OrtException {
    if (!descriptor.valid()) {
      throw OrtException.invalid("the file is closed; close it after the session is created");
    }
    return createSession(Native.descriptorNumber(descriptor), offset, length, options);
  }

  private OrtSession adopt(long address, SessionOptions options) throws OrtException {
    OrtSession session = new OrtSession(address);
    OrtLoggingLevel level = options.loggingLevel == null ? loggingLevel : options.loggingLevel;
    if (level.compareTo(OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING) <= 0) {
      for (String warning : session.getWarnings()) {
        logger.warning(warning);
      }
    }
    return session;
  }

  /** Versions, inputs, outputs, operators, compute and predicted memory, as `kerf info` shows. */
  public Report summarize(String path, SummaryOptions options) throws OrtException {
    return new Report(useTool("summarize", path, "", options.options, null));
  }

  /** Finds the faults of a model or a pipeline. It throws only if there is no such file. */
  public CheckReport check(String path) throws OrtException {
    return new CheckReport(useTool("check", path, "", new Options(), null));
  }

  /** Cuts a model into stages, verifies them, and saves them as a pipeline in `folder`. */
  public SplitReport split(String path, String folder, SplitOptions options) throws OrtException {
    return split(path, folder, options, null);
  }

  /** The same, unless `stop` is terminated or its time is up. */
  public SplitReport split(String path, String folder, SplitOptions options, RunOptions stop)
      throws OrtException {
    return new SplitReport(useTool("split", path, folder, options.options, stop));
  }

  /** Simplifies a model, verifies the result, and saves it as `output`. */
  public Report optimize(String path, String output, OptimizeOptions options) throws OrtException {
    return optimize(path, output, options, null);
  }

  /** The same, unless `stop` is terminated or its time is up. */
  public Report optimize(String path, String output, OptimizeOptions options, RunOptions stop)
      throws OrtException {
    return new Report(useTool("optimize", path, output, options.options, stop));
  }

  /** Changes its opset, precision, sizes or storage, verifies, and saves it as `output`. */
  public Report convert(String path, String output, ConvertOptions options) throws OrtException {
    return convert(path, output, options, null);
  }

  /** The same, unless `stop` is terminated or its time is up. */
  public Report convert(String path, String output, ConvertOptions options, RunOptions stop)
      throws OrtException {
    return new Report(useTool("convert", path, output, options.options, stop));
  }

  /** Saves a model with 8-bit layers as `output`. Its error is no failure, but is reported. */
  public Report quantize(String path, String output, QuantizeOptions options) throws OrtException {
    return quantize(path, output, options, null);
  }

  /** The same, unless `stop` is terminated or its time is up. */
  public Report quantize(String path, String output, QuantizeOptions options, RunOptions stop)
      throws OrtException {
    return new Report(useTool("quantize", path, output, options.options, stop));
  }

  /**
   * Writes the digests of a model or a pipeline beside it, and returns the one that a session's
   * setSha256() takes. Unless it is null, the text of an Ed25519 key's PEM file signs them.
   */
  public String seal(String path, String privateKey) throws OrtException {
    Options options = new Options();
    options.addUnlessNull("private_key", privateKey);
    return useTool("seal", path, "", options, null).text();
  }

  /**
   * Checks the files against their seal, a digest and the public key that must have signed. The
   * last two may be null. It throws with the reason MISMATCH if a file differs.
   */
  public Report verify(String path, String sha256, String publicKey) throws OrtException {
    Options options = new Options();
    options.addUnlessNull("sha256", sha256);
    options.addUnlessNull("public_key", publicKey);
    return new Report(useTool("verify", path, "", options, null));
  }

  private static Message useTool(
      String name, String path, String output, Options options, RunOptions stop)
      throws OrtException {
    try (Lease lease = new Lease()) {
      return new Message(
          Native.tool(
              Utf8.encode(name),
              Utf8.encodePath(path),
              Utf8.encodePath(output),
              options.encode(),
              RunOptions.cancellationOf(stop, lease),
              RunOptions.nanosecondsOf(stop)));
    }
  }

  /** It has no effect: Kerf sends nothing anywhere. */
  public void setTelemetry(boolean sendsTelemetry) throws OrtException {}

  /** It has no effect, as in ONNX Runtime: the environment lasts as long as the process. */
  @Override
  public void close() {}

  @Override
  public String toString() {
    return "Kerf " + version + " with " + providers;
  }
}
