import ai.onnxruntime.OnnxMap;
import ai.onnxruntime.OnnxSequence;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/** A program for ONNX Runtime that knows nothing of Kerf. See test_drop_in_clients.py. */
public final class RunModel {
  private RunModel() {}

  public static void main(String[] arguments) throws IOException, OrtException {
    Path folder = Path.of(arguments[1]);
    OrtEnvironment environment = OrtEnvironment.getEnvironment();

    Map<String, OnnxTensor> inputs = new HashMap<>();
    for (String line : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
      String[] words = line.split(" ");
      inputs.put(words[0], readInput(environment, folder, words));
    }
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.setIntraOpNumThreads(2);
      options.addCPU(true);
      options.enableProfiling(folder.resolve("profile").toString());
      try (OrtSession session = environment.createSession(arguments[0], options);
          OrtSession.Result outputs = session.run(inputs)) {
        System.out.println("input " + session.getInputInfo());
        System.out.println("producer " + session.getMetadata().getProducerName());
        for (Map.Entry<String, OnnxValue> output : outputs) {
          writeOutput(folder, output.getKey(), output.getValue());
        }
        session.endProfiling();
      }
    }
  }

  private static OnnxTensor readInput(OrtEnvironment environment, Path folder, String[] words)
      throws IOException, OrtException {
    long[] shape = Arrays.stream(words).skip(2).mapToLong(Long::parseLong).toArray();
    byte[] bytes = Files.readAllBytes(folder.resolve(words[0] + ".in"));
    ByteBuffer data = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    return words[1].equals("int64")
        ? OnnxTensor.createTensor(environment, data.asLongBuffer(), shape)
        : OnnxTensor.createTensor(environment, data.asFloatBuffer(), shape);
  }

  private static void writeOutput(Path folder, String name, OnnxValue value)
      throws IOException, OrtException {
    if (value instanceof OnnxSequence sequence) {
      for (OnnxValue map : sequence.getValue()) {
        System.out.println("map " + new TreeMap<Object, Object>(((OnnxMap) map).getValue()));
      }
    } else if (value.getValue() instanceof String[] strings) {
      System.out.println("strings " + Arrays.toString(strings));
    } else {
      StringBuilder line = new StringBuilder("output " + name);
      for (long size : ((TensorInfo) value.getInfo()).getShape()) {
        line.append(' ').append(size);
      }
      System.out.println(line);
      Files.write(folder.resolve(name + ".out"), ((OnnxTensor) value).getByteBuffer().array());
    }
  }
}
