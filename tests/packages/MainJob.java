import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import kerf.OnnxTensor;
import kerf.OrtEnvironment;
import kerf.OrtSession;
import kerf.SplitOptions;

/** Splits model.onnx, runs the stages on input.raw, and writes output.raw. */
public final class MainJob {
  private MainJob() {}

  public static void main(String[] arguments) throws Exception {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    environment.split("model.onnx", "stages", new SplitOptions().parts(3));
    ByteBuffer input = ByteBuffer.wrap(Files.readAllBytes(Path.of("input.raw")));
    FloatBuffer pixels = input.order(ByteOrder.nativeOrder()).asFloatBuffer();
    long[] shape = {1, 3, 640, 640};
    try (OrtSession session = environment.createSession("stages");
        OnnxTensor image = OnnxTensor.createTensor(environment, pixels, shape);
        OrtSession.Result result = session.run(Map.of("images", image))) {
      FloatBuffer boxes = ((OnnxTensor) result.get(0)).getFloatBuffer();
      ByteBuffer output = ByteBuffer.allocate(Float.BYTES * boxes.remaining());
      output.order(ByteOrder.nativeOrder()).asFloatBuffer().put(boxes);
      Files.write(Path.of("output.raw"), output.array());
    }
  }
}
