package kerf;

import static kerf.Fixture.ENV;
import static kerf.Fixture.assertContains;
import static kerf.Fixture.assertFails;
import static kerf.Fixture.assertRefused;
import static kerf.Fixture.assertSquares;
import static kerf.Fixture.feed;
import static kerf.Fixture.floats;
import static kerf.Fixture.row;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.FileInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Map;
import kerf.OrtException.Reason;
import kerf.OrtSession.Result;
import kerf.OrtSession.SessionOptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SessionTest {
  @TempDir private Path folder;
  private final byte[] model = Models.square();
  private final SessionOptions options = new SessionOptions();
  private String path;

  @BeforeEach
  void saveModel() throws IOException {
    path = Files.write(folder.resolve("model.onnx"), model).toString();
  }

  private static void assertSquaresAndClose(OrtSession opened) throws OrtException {
    try (OrtSession session = opened) {
      assertSquares(session);
    }
  }

  @Test
  void theJarAndItsLibraryHaveOneVersion() {
    assertEquals(System.getProperty("kerf.version"), ENV.getVersion());
    assertTrue(OrtEnvironment.getAvailableProviders().contains(OrtProvider.CPU));
  }

  @Test
  void opensPathsBytesBuffersAndDescriptors() throws Exception {
    assertSquaresAndClose(ENV.createSession(path));
    assertSquaresAndClose(ENV.createSession(model));

    byte[] archive = new byte[model.length + 7];
    System.arraycopy(model, 0, archive, 3, model.length);
    assertSquaresAndClose(ENV.createSession(ByteBuffer.wrap(archive, 3, model.length)));
    ByteBuffer direct = ByteBuffer.allocateDirect(archive.length).put(archive);
    direct.position(3).limit(3 + model.length);
    assertSquaresAndClose(ENV.createSession(direct));

    FileInputStream file = new FileInputStream(Files.write(folder.resolve("a"), archive).toFile());
    OrtSession session = ENV.createSession(file.getFD(), 3, model.length, options);
    assertRefused("within", () -> ENV.createSession(file.getFD(), 8, model.length, options));
    assertRefused("negative", () -> ENV.createSession(file.getFD(), 3, -1, options));
    file.close();
    assertRefused("closed", () -> ENV.createSession(file.getFD(), 3, model.length, options));
    assertSquaresAndClose(session);
  }

  @Test
  void describesTheModel() throws OrtException {
    try (OrtSession session = ENV.createSession(model)) {
      assertEquals(Collections.singleton("x"), session.getInputNames());
      assertEquals(1, session.getNumOutputs());
      TensorInfo input = (TensorInfo) session.getInputInfo().get("x").getInfo();
      assertEquals(OnnxJavaType.FLOAT, input.type);
      assertArrayEquals(new long[] {-1, 2}, input.getShape());
      assertArrayEquals(new String[] {"batch", ""}, input.getDimensionNames());
      assertEquals(-1, input.getNumElements());

      OnnxModelMetadata metadata = session.getMetadata();
      assertEquals("producer", metadata.getProducerName());
      assertEquals("graph", metadata.getGraphName());
      assertEquals("domain", metadata.getDomain());
      assertEquals("description", metadata.getDescription());
      assertEquals(300, metadata.getVersion());
      assertEquals(Models.INNER, metadata.getCustomMetadataValue("labels").get());
    }
  }

  @Test
  void computesAnyInnerTensor() throws OrtException {
    try (OrtSession session = ENV.createSession(model);
        OnnxTensor input = row(1, 2);
        Result result =
            session.run(feed(input), new LinkedHashSet<>(Arrays.asList("y", Models.INNER)))) {
      assertEquals("y", result.iterator().next().getKey());
      assertArrayEquals(new float[] {4, 16}, floats(result.get(0)));
      assertArrayEquals(new float[] {2, 4}, floats(result.get(Models.INNER).get()));
      assertFalse(result.get("x").isPresent());
    }
  }

  @Test
  void writesPinnedOutputs() throws OrtException {
    FloatBuffer buffer =
        ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).asFloatBuffer();
    long[] shape = {1, 2};
    try (OrtSession session = ENV.createSession(model);
        OnnxTensor input = row(1, 2);
        OnnxTensor target = OnnxTensor.createTensor(ENV, buffer, shape);
        OnnxTensor readOnly = OnnxTensor.createTensor(ENV, buffer.asReadOnlyBuffer(), shape);
        OnnxTensor small = row(0)) {
      Map<String, OnnxValue> inputs = feed(input);
      Map<String, OnnxValue> pinned = Collections.singletonMap("y", target);
      try (Result result = session.run(inputs, Collections.singleton(Models.INNER), pinned)) {
        assertSame(target, result.get(0));
        assertArrayEquals(new float[] {2, 4}, floats(result.get(1)));
      }
      assertFalse(target.isClosed());
      assertEquals(FloatBuffer.wrap(new float[] {4, 16}), buffer);
      assertRefused(
          "read-only", () -> session.run(inputs, Collections.singletonMap("y", readOnly)));
      assertRefused("float[1, 1]", () -> session.run(inputs, Collections.singletonMap("y", small)));
      assertRefused("only once", () -> session.run(inputs, Collections.singleton("y"), pinned));
    }
  }

  @Test
  void exceptionsHaveKerfsText() throws OrtException {
    assertFails(Reason.FILE, "absent 🙂", () -> ENV.createSession("absent 🙂"));
    assertRefused("zero", () -> ENV.createSession(path + "\0.txt"));
    assertRefused("null", () -> ENV.createSession((byte[]) null));
    assertFails(Reason.INVALID_MODEL, "empty", () -> ENV.createSession(new byte[0]));
    String unknown = Models.fixture("cases/two-unknown-custom-operators/model.onnx").toString();
    assertFails(Reason.UNSUPPORTED, "no operator", () -> ENV.createSession(unknown));
    try (OrtSession session = ENV.createSession(model);
        OnnxTensor input = row(1, 2, 3)) {
      assertFails(Reason.INVALID_INPUT, "float32[batch, 2]", () -> session.run(feed(input)));
      assertFails(Reason.INVALID_INPUT, "missing", () -> session.run(Collections.emptyMap()));
      assertRefused("null", () -> session.run(feed(null)));
      assertRefused("null", () -> session.run(Collections.singletonMap(null, input)));
      assertRefused("at least one", () -> session.run(feed(input), Collections.<String>emptySet()));
      assertSquares(session);
    }
  }

  @Test
  void takesItsOptions() throws Exception {
    options.setIntraOpNumThreads(-1);
    assertRefused("-1 threads", () -> ENV.createSession(path, options));
    options.setIntraOpNumThreads(2);
    options.setInterOpNumThreads(-2);
    options.setExecutionMode(SessionOptions.ExecutionMode.PARALLEL);
    assertRefused("-2 threads", () -> ENV.createSession(path, options));
    options.setInterOpNumThreads(2);
    options.setMemoryBudget(1000);
    assertContains(
        assertThrows(OrtException.class, () -> ENV.createSession(path, options)).getMessage(),
        "budget");
    options.setMemoryBudget(0);
    options.setOptimizationLevel(SessionOptions.OptLevel.EXTENDED_OPT);
    options.setOptimizedModelFilePath(folder.resolve("optimized.onnx").toString());
    options.setCacheDirectory(folder.resolve("cache").toString());
    options.enableProfiling(folder.resolve("trace").toString());
    options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR);
    options.addCUDA();
    try (OrtSession session = ENV.createSession(path, options)) {
      assertSquares(session);
      assertEquals(Arrays.asList("CPUExecutionProvider"), session.getProviders());
      assertContains(session.getWarnings().get(0), "'CUDAExecutionProvider' is not available");
      assertContains(Files.readAllLines(Paths.get(session.endProfiling())).toString(), "\"run\"");
    }
    assertTrue(Files.isDirectory(folder.resolve("cache")));
    assertSquaresAndClose(ENV.createSession(folder.resolve("optimized.onnx").toString()));
  }

  @Test
  void trustsOnlyWhatTheOptionsSay() throws Exception {
    options.setSha256(String.format("%064x", 0));
    assertFails(Reason.MISMATCH, "0000", () -> ENV.createSession(path, options));
    byte[] digest = MessageDigest.getInstance("SHA-256").digest(model);
    options.setSha256(String.format("%064x", new BigInteger(1, digest)));
    assertSquaresAndClose(ENV.createSession(path, options));
    assertRefused("path", () -> ENV.createSession(model, options));
    assertRefused("null", () -> options.setSha256(null));
    options.setPublicKey("no key");
    assertThrows(OrtException.class, () -> ENV.createSession(path, options));
  }

  @Test
  void opensEncryptedPipelines() throws OrtException {
    String withKey = Models.fixture("encrypted/format-1/with-key.enc").toString();
    options.setSecret("correct horse");
    assertThrows(OrtException.class, () -> ENV.createSession(withKey, options));
    ENV.createSession(withKey.replace("with-key", "with-passphrase"), options).close();
    String key = String.join("", Collections.nCopies(4, "0123456789abcdef"));
    options.setSecret(key.getBytes(StandardCharsets.US_ASCII));
    try (OrtSession session = ENV.createSession(withKey, options)) {
      assertEquals(Collections.singleton("größe"), session.getInputNames());
    }
  }

  @Test
  void splitsAndRunsAPipeline() throws OrtException {
    String stages = folder.resolve("stages").toString();
    SplitReport report =
        ENV.split(path, stages, new SplitOptions().at(Models.INNER).shape("x", 3, 2));
    assertEquals(2, report.getStageCount());
    assertContains(report.toString(), "Stage 2");
    assertContains(report.toJson(), "\"stages\"");
    options.setChecksDigests(true);
    options.setOneStageAtATime(true);
    assertSquaresAndClose(ENV.createSession(report.getPipelinePath(), options));
    assertSquaresAndClose(ENV.createSession(stages));
    assertRefused("'part'", () -> ENV.split(path, stages, new SplitOptions().add("part", 2)));
    try (OrtSession.RunOptions stop = new OrtSession.RunOptions()) {
      stop.setTerminate(true);
      assertFails(
          Reason.CANCELLED,
          "cancelled",
          () -> ENV.split(path, stages, new SplitOptions().parts(2), stop));
    }
  }

  @Test
  void checksAModel() throws OrtException {
    assertTrue(ENV.check(path).willRun());
    CheckReport report =
        ENV.check(Models.fixture("cases/nodes-that-feed-each-other/model.onnx").toString());
    assertFalse(report.willRun());
    assertContains(report.getErrors().get(0), "cycle");
    assertContains(report.toJson(), "cycle");
  }
}
