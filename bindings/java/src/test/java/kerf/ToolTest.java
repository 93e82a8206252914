package kerf;

import static kerf.Fixture.ENV;
import static kerf.Fixture.assertContains;
import static kerf.Fixture.assertFails;
import static kerf.Fixture.assertRefused;
import static kerf.Fixture.assertSquares;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import kerf.OrtException.Reason;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ToolTest {
  @TempDir private Path folder;
  private String path;
  private String output;

  @BeforeEach
  void saveTheModel() throws IOException {
    path = Files.write(folder.resolve("model.onnx"), Models.square()).toString();
    output = folder.resolve("output.onnx").toString();
  }

  private void assertOutputSquares() throws OrtException {
    try (OrtSession session = ENV.createSession(output)) {
      assertSquares(session);
    }
  }

  @Test
  void summarizes() throws OrtException {
    Report report = ENV.summarize(path, new SummaryOptions().shape("x", 7, 2).nodes(true));
    assertContains(report.toString(), "[7, 2]");
    assertContains(report.toJson(), "\"attributes\"");
  }

  @Test
  void optimizes() throws OrtException {
    Report report = ENV.optimize(path, output, new OptimizeOptions().tolerance(1e-6));
    assertContains(report.toString(), "Verified");
    assertOutputSquares();
  }

  @Test
  void converts() throws OrtException {
    ENV.convert(path, output, new ConvertOptions().shape("x", 1, 2).opset(13).fp16(true));
    assertContains(ENV.summarize(output, new SummaryOptions()).toString(), "opset 13");
    try (OrtSession session = ENV.createSession(output)) {
      TensorInfo input = (TensorInfo) session.getInputInfo().get("x").getInfo();
      assertArrayEquals(new long[] {1, 2}, input.getShape());
      assertSquares(session);
    }
  }

  @Test
  void quantizes() throws OrtException {
    String layers = Models.fixture("cases/residual-that-crosses-a-cut/model.onnx").toString();
    Report report = ENV.quantize(layers, output, new QuantizeOptions().dynamic(true));
    assertContains(report.toJson(), "\"quantized_layers\"");
    assertContains(ENV.summarize(output, new SummaryOptions()).toString(), "Quantize");
    assertRefused("calibrate", () -> ENV.quantize(layers, output, new QuantizeOptions()));
  }

  @Test
  void halvesAStage() throws OrtException {
    assertContains(ENV.split(path, output, new SplitOptions().fp16(2)).toString(), "float16");
    assertOutputSquares();
  }

  @Test
  void writesNothingIfItFails() throws OrtException {
    assertRefused("'part'", () -> ENV.convert(path, output, new ConvertOptions().add("part", 2)));
    OptimizeOptions absent = new OptimizeOptions().input("x", output + ".npy");
    assertFails(Reason.FILE, ".npy", () -> ENV.optimize(path, output, absent));
    try (OrtSession.RunOptions stop = new OrtSession.RunOptions()) {
      stop.setTerminate(true);
      OptimizeOptions options = new OptimizeOptions();
      assertFails(Reason.CANCELLED, "cancelled", () -> ENV.optimize(path, output, options, stop));
    }
    assertFalse(Files.exists(folder.resolve("output.onnx")));
  }

  @Test
  void sealsAndVerifies() throws OrtException, IOException {
    String digest = ENV.seal(path, null);
    assertContains(ENV.verify(path, digest, null).toString(), "model.onnx: OK");
    assertFails(Reason.INVALID_INPUT, "key", () -> ENV.seal(path, "no key"));
    Files.write(folder.resolve("model.onnx"), Models.loop());
    assertFails(Reason.MISMATCH, digest, () -> ENV.verify(path, null, null));
  }
}
