import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import kerf.NodeInfo;
import kerf.OnnxTensor;
import kerf.OnnxValue;
import kerf.OrtEnvironment;
import kerf.OrtException;
import kerf.OrtSession;
import kerf.TensorInfo;

/** Runs a model or a pipeline that has one input of floats, on ones. */
public final class RunModel {
  private RunModel() {}

  public static void main(String[] arguments) throws OrtException {
    if (arguments.length != 1) {
      System.err.println("Usage: java -cp kerf.jar RunModel.java MODEL.onnx");
      System.exit(2);
    }
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    try (OrtSession session = environment.createSession(arguments[0])) {
      NodeInfo input = session.getInputInfo().values().iterator().next();
      System.out.println("Input " + input);

      // An open axis has the size -1.
      long[] shape =
          Arrays.stream(((TensorInfo) input.getInfo()).getShape()).map(Math::abs).toArray();
      float[] ones = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
      Arrays.fill(ones, 1);

      try (OnnxTensor tensor = OnnxTensor.createTensor(environment, FloatBuffer.wrap(ones), shape);
          OrtSession.Result result =
              session.run(Collections.singletonMap(input.getName(), tensor))) {
        for (Map.Entry<String, OnnxValue> output : result) {
          float first = ((OnnxTensor) output.getValue()).getFloatBuffer().get();
          System.out.println("Result " + output.getValue().getInfo() + " starts with " + first);
        }
      }
    }
  }
}
