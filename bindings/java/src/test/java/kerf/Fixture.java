package kerf;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.Map;
import kerf.OrtException.Reason;
import org.junit.jupiter.api.function.Executable;

/** What the tests share. */
final class Fixture {
  static final OrtEnvironment ENV = OrtEnvironment.getEnvironment();

  private Fixture() {}

  static Map<String, OnnxValue> feed(OnnxValue value) {
    return Collections.singletonMap("x", value);
  }

  static OnnxTensor row(float... values) throws OrtException {
    return OnnxTensor.createTensor(ENV, new float[][] {values});
  }

  static float[] floats(OnnxValue tensor) {
    return ((OnnxTensor) tensor).getFloatBuffer().array();
  }

  /** Closes the tensor, and returns what the model gives for it. */
  static Object runOnce(byte[] model, OnnxValue value) throws OrtException {
    try (OnnxValue input = value;
        OrtSession session = ENV.createSession(model);
        OrtSession.Result result = session.run(feed(input))) {
      return result.get(0).getValue();
    }
  }

  static void assertSquares(OrtSession session) throws OrtException {
    try (OnnxTensor input = row(1, -3);
        OrtSession.Result result = session.run(feed(input))) {
      assertArrayEquals(new float[] {4, 36}, floats(result.get(0)));
    }
  }

  static void assertContains(String text, String words) {
    assertTrue(text.contains(words), text);
  }

  static void assertFails(Reason reason, String words, Executable call) {
    OrtException error = assertThrows(OrtException.class, call);
    assertContains(error.getMessage(), words);
    assertEquals(reason, error.getReason());
  }

  static void assertRefused(String words, Executable call) {
    assertFails(Reason.INVALID_ARGUMENT, words, call);
  }
}
