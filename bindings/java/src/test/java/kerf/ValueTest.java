package kerf;

import static kerf.Fixture.ENV;
import static kerf.Fixture.assertRefused;
import static kerf.Fixture.feed;
import static kerf.Fixture.floats;
import static kerf.Fixture.row;
import static kerf.Fixture.runOnce;
import static kerf.OnnxTensor.createTensor;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kerf.TensorInfo.OnnxTensorType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ValueTest {
  private static final long[] PAIR = {2};

  /** Each with ONNX's number for its type, and its description. */
  static Stream<Arguments> arrays() {
    return Stream.of(
        Arguments.of(new float[][][] {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}, 1, "float[2, 2, 2]"),
        Arguments.of(new double[][] {{1e300}, {-2}}, 11, "double[2, 1]"),
        Arguments.of(new byte[][] {{-128, 1}, {2, 127}}, 3, "int8[2, 2]"),
        Arguments.of(new short[][] {{-300}, {300}}, 5, "int16[2, 1]"),
        Arguments.of(new int[][] {{1 << 30}, {-1}}, 6, "int32[2, 1]"),
        Arguments.of(new long[][] {{1L << 60}, {-1}}, 7, "int64[2, 1]"),
        Arguments.of(new boolean[][] {{true, false}, {false, true}}, 9, "bool[2, 2]"),
        Arguments.of(new String[][] {{"", Models.INNER}, {"a\0b", "c"}}, 8, "string[2, 2]"),
        Arguments.of(new float[2][0], 1, "float[2, 0]"),
        Arguments.of(new long[0][], 7, "int64[0, 0]"),
        Arguments.of(1.5f, 1, "float[]"),
        Arguments.of(7L, 7, "int64[]"),
        Arguments.of(true, 9, "bool[]"),
        Arguments.of("text", 8, "string[]"));
  }

  @ParameterizedTest
  @MethodSource("arrays")
  void arraysAndScalarsComeBack(Object data, int type, String description) throws OrtException {
    OnnxTensor tensor = createTensor(ENV, data);
    assertEquals(description, tensor.getInfo().toString());
    Object result = runOnce(Models.echo(Models.tensor(type)), tensor);
    assertArrayEquals(new Object[] {data}, new Object[] {result});
  }

  @Test
  void flatArraysTakeAShape() throws OrtException {
    try (OnnxTensor numbers = createTensor(ENV, new int[] {1, 2, 3, 4}, new long[] {2, 2});
        OnnxTensor strings = createTensor(ENV, new String[] {"a", "b"}, new long[] {2, 1})) {
      assertArrayEquals(new int[][] {{1, 2}, {3, 4}}, (int[][]) numbers.getValue());
      assertArrayEquals(new String[][] {{"a"}, {"b"}}, (String[][]) strings.getValue());
      assertArrayEquals(new int[] {1, 2, 3, 4}, numbers.getIntBuffer().array());
      assertNull(numbers.getFloatBuffer());
      assertNull(strings.getByteBuffer());
    }
  }

  @Test
  void stringsAreRealUtf8() throws OrtException {
    assertArrayEquals(new byte[] {0, -16, -97, -103, -126}, Utf8.encode("\0🙂"));
    assertRefused("surrogate", () -> createTensor(ENV, "🙂".substring(1)));
  }

  @Test
  void badArraysAreRefused() {
    assertRefused("sizes 2 and 1", () -> createTensor(ENV, new float[][] {{1, 2}, {3}}));
    assertRefused("ragged", () -> createTensor(ENV, new int[][][] {{{1}}, {{2, 3}}}));
    assertRefused("null", () -> createTensor(ENV, new float[][] {{1}, null}));
    assertRefused("null", () -> createTensor(ENV, new String[] {null}));
    assertRefused("null", () -> createTensor(ENV, null));
    assertRefused("Float[]", () -> createTensor(ENV, new Float[] {1f}));
    assertRefused("char[]", () -> createTensor(ENV, new char[1]));
    assertRefused("needs 2 elements", () -> createTensor(ENV, new float[3], PAIR));
    assertRefused("[-1, -2]", () -> createTensor(ENV, new float[2], new long[] {-1, -2}));
    assertRefused("no tensor", () -> createTensor(ENV, new byte[0], new long[] {1L << 62, 4}));
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void typedBuffersKeepTheirPositionAndOrder(boolean direct, boolean bigEndian)
      throws OrtException {
    ByteBuffer bytes = direct ? ByteBuffer.allocateDirect(32) : ByteBuffer.allocate(32);
    bytes.order(bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
    bytes.position(1); // The views are not aligned.

    FloatBuffer floats = bytes.asFloatBuffer().put(new float[] {9, 1, 2, 9});
    floats.position(1).limit(3);
    assertArrayEquals(new float[] {1, 2}, toFloats(createTensor(ENV, floats, PAIR)));
    assertEquals(1, floats.position());

    bytes.position(15);
    bytes.putDouble(15, 3).putDouble(23, 4);
    assertArrayEquals(
        new float[] {3, 4}, toFloats(createTensor(ENV, bytes.asDoubleBuffer(), PAIR)));
    bytes.putLong(15, 5).putLong(23, 6);
    assertArrayEquals(new float[] {5, 6}, toFloats(createTensor(ENV, bytes.asLongBuffer(), PAIR)));
    bytes.position(24);
    bytes.putInt(24, 7).putInt(28, 8);
    assertArrayEquals(new float[] {7, 8}, toFloats(createTensor(ENV, bytes.asIntBuffer(), PAIR)));
    bytes.position(28);
    bytes.putShort(28, (short) 1).putShort(30, (short) 2);
    assertArrayEquals(new float[] {1, 2}, toFloats(createTensor(ENV, bytes.asShortBuffer(), PAIR)));
    bytes.position(30);
    bytes.put(30, (byte) -1).put(31, (byte) 2);
    assertArrayEquals(new float[] {-1, 2}, toFloats(createTensor(ENV, bytes, PAIR)));
    assertArrayEquals(
        new float[] {255, 2}, toFloats(createTensor(ENV, bytes, PAIR, OnnxJavaType.UINT8)));
  }

  /** The values as the engine sees them. */
  private static float[] toFloats(OnnxTensor tensor) throws OrtException {
    return (float[]) runOnce(Models.toFloat(tensor.getInfo().onnxType.ordinal()), tensor);
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_NONE, names = ".*(UNDEFINED|STRING)")
  void everyTypeComesFromADirectBuffer(OnnxTensorType type) throws OrtException {
    ByteBuffer bytes = ByteBuffer.allocateDirect(2 * type.size).order(ByteOrder.nativeOrder());
    try (OnnxTensor tensor = createTensor(ENV, bytes, PAIR, type);
        OrtSession session = ENV.createSession(Models.echo(Models.tensor(type.ordinal())))) {
      bytes.put(type.size, (byte) 1); // It was not copied.
      try (OrtSession.Result result = session.run(feed(tensor))) {
        OnnxTensor output = (OnnxTensor) result.get(0);
        assertEquals(type, output.getInfo().onnxType);
        assertEquals(bytes, output.getByteBuffer());
      }
    }
  }

  @Test
  void badBuffersAreRefused() {
    FloatBuffer filled = FloatBuffer.allocate(2).put(1).put(2);
    assertRefused("rewind", () -> createTensor(ENV, filled, PAIR));
    ByteBuffer bytes = ByteBuffer.allocateDirect(8).order(ByteOrder.BIG_ENDIAN);
    assertRefused("nativeOrder()", () -> createTensor(ENV, bytes, PAIR, OnnxJavaType.FLOAT));
    bytes.order(ByteOrder.nativeOrder());
    assertRefused("needs 16 bytes", () -> createTensor(ENV, bytes, PAIR, OnnxJavaType.INT64));
    assertRefused("string", () -> createTensor(ENV, bytes, PAIR, OnnxJavaType.STRING));
    ByteBuffer flags = ByteBuffer.wrap(new byte[] {1, 2});
    assertRefused("0 or 1", () -> createTensor(ENV, flags, PAIR, OnnxJavaType.BOOL));
    ShortBuffer shorts = ShortBuffer.allocate(4);
    assertRefused("FLOAT", () -> createTensor(ENV, shorts, PAIR, OnnxJavaType.FLOAT));
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16"})
  void everyNarrowFloatWidensAsInTheEngine(OnnxJavaType type) throws OrtException {
    short[] bits = new short[1 << 16];
    for (int i = 0; i < bits.length; i++) {
      bits[i] = (short) i;
    }
    OnnxTensor tensor = createTensor(ENV, ShortBuffer.wrap(bits), new long[] {bits.length}, type);
    assertEquals(ShortBuffer.wrap(bits), tensor.getShortBuffer());
    assertArrayEquals((float[]) tensor.getValue(), floats(tensor));
    assertArrayEquals(floats(tensor), toFloats(tensor));
  }

  @Test
  void aClassifierGivesASequenceOfMaps() throws OrtException {
    List<? extends OnnxValue> rows;
    try (OrtSession session = ENV.createSession(Models.zipMap());
        OnnxTensor input = createTensor(ENV, new float[][] {{1, 2}, {3, 4}});
        OrtSession.Result result = session.run(feed(input))) {
      assertEquals(
          "y: sequence of map of STRING to FLOAT", session.getOutputInfo().get("y").toString());
      OnnxSequence sequence = (OnnxSequence) result.get(0);
      assertEquals(2, sequence.getInfo().length);
      assertEquals(OnnxJavaType.STRING, sequence.getInfo().mapInfo.keyType);
      sequence.getValue().get(1).close();
      rows = sequence.getValue();
      assertEquals(2, ((OnnxMap) rows.get(1)).size());
      assertEquals("{cat=3.0, dog=4.0}", rows.get(1).getValue().toString());
    }
    assertTrue(rows.get(0).isClosed());
  }

  @Test
  void sequencesMapsAndNoneAreInputsToo() throws OrtException {
    Models.Proto floats = Models.tensor(Models.FLOAT);
    try (OnnxTensor first = row(1);
        OnnxTensor second = row(2, 3);
        OnnxSequence input = OnnxSequence.createSequence(ENV, Arrays.asList(first, second));
        OrtSession session = ENV.createSession(Models.echo(Models.sequence(floats)));
        OrtSession.Result result = session.run(feed(input))) {
      assertArrayEquals(
          new float[] {2, 3}, floats(((OnnxSequence) result.get(0)).getValue().get(1)));
    }
    try (OnnxTensor keys = createTensor(ENV, new long[] {7});
        OnnxTensor values = createTensor(ENV, new float[] {0.5f})) {
      Map<Long, Float> expected = Collections.singletonMap(7L, 0.5f);
      byte[] model = Models.echo(Models.map(Models.INT64, floats));
      assertEquals(expected, runOnce(model, OnnxMap.createMap(ENV, keys, values)));
      assertRefused("differ", () -> OnnxSequence.createSequence(ENV, Arrays.asList(keys, values)));
    }
    assertNull(runOnce(Models.echo(Models.optional(floats)), OnnxNone.createNone(ENV)));
  }
}
