package kerf;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Small models from "x" to "y". The numbers are those of the fields in onnx.proto. */
final class Models {
  static final int FLOAT = 1;
  static final int INT64 = 7;
  static final int STRING = 8;
  static final int BOOL = 9;

  /** It has a character of four bytes, which JNI's own encoding would break. */
  static final String INNER = "größe 🙂";

  /** A protobuf message. */
  static final class Proto {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    /** The value is an Integer, a String or a Proto. */
    Proto with(int field, Object value) {
      if (value instanceof Integer) {
        return varint(field << 3).varint((Integer) value);
      }
      byte[] inner =
          value instanceof Proto
              ? ((Proto) value).bytes.toByteArray()
              : ((String) value).getBytes(StandardCharsets.UTF_8);
      varint(field << 3 | 2).varint(inner.length).bytes.write(inner, 0, inner.length);
      return this;
    }

    private Proto varint(int number) {
      bytes.write(number > 127 ? number | 128 : number);
      return number > 127 ? varint(number >> 7) : this;
    }
  }

  private Models() {}

  static Path fixture(String name) {
    return Paths.get(System.getProperty("kerf.root"), "tests", name);
  }

  private static Proto proto(int field, Object value) {
    return new Proto().with(field, value);
  }

  /** Without axes its rank is unknown. Each is a size or a name. */
  static Proto tensor(int type, Object... axes) {
    Proto shape = new Proto();
    for (Object axis : axes) {
      shape.with(1, proto(axis instanceof String ? 2 : 1, axis));
    }
    return proto(1, axes.length == 0 ? proto(1, type) : proto(1, type).with(2, shape));
  }

  static Proto sequence(Proto item) {
    return proto(4, proto(1, item));
  }

  static Proto map(int keys, Proto values) {
    return proto(5, proto(1, keys).with(2, values));
  }

  static Proto optional(Proto value) {
    return proto(9, proto(1, value));
  }

  private static Proto value(String name, Proto type) {
    return proto(1, name).with(2, type);
  }

  private static Proto node(String operator, String output, String... inputs) {
    Proto node = proto(4, operator).with(2, output);
    for (String input : inputs) {
      node.with(1, input);
    }
    return node;
  }

  private static byte[] model(Proto graph) {
    return proto(1, 10)
        .with(2, "producer")
        .with(4, "domain")
        .with(5, 300)
        .with(6, "description")
        .with(7, graph.with(2, "graph"))
        .with(8, proto(2, 21))
        .with(8, proto(1, "ai.onnx.ml").with(2, 3))
        .with(14, proto(1, "labels").with(2, INNER))
        .bytes
        .toByteArray();
  }

  /** Its output is its input, and so is named "x" too. */
  static byte[] echo(Proto type) {
    return model(proto(11, value("x", type)).with(12, value("x", type)));
  }

  /** INNER is x + x, and y is its square. */
  static byte[] square() {
    return model(
        proto(11, value("x", tensor(FLOAT, "batch", 2)))
            .with(1, node("Add", INNER, "x", "x"))
            .with(1, node("Mul", "y", INNER, INNER))
            .with(12, value("y", tensor(FLOAT, "batch", 2))));
  }

  static byte[] toFloat(int type) {
    return model(
        proto(11, value("x", tensor(type)))
            .with(1, node("Cast", "y", "x").with(5, proto(1, "to").with(20, 2).with(3, FLOAT)))
            .with(12, value("y", tensor(FLOAT))));
  }

  /** Gives a map from "cat" and "dog" for each row, as scikit-learn's classifiers do. */
  static byte[] zipMap() {
    Proto labels = proto(1, "classlabels_strings").with(20, 8).with(9, "cat").with(9, "dog");
    return model(
        proto(11, value("x", tensor(FLOAT, "batch", 2)))
            .with(1, node("ZipMap", "y", "x").with(7, "ai.onnx.ml").with(5, labels))
            .with(12, value("y", sequence(map(STRING, tensor(FLOAT))))));
  }

  /** Negates x in each of `turns` turns of a Loop. */
  static byte[] loop() {
    Proto body =
        proto(2, "body")
            .with(11, value("turn", tensor(INT64)))
            .with(11, value("go", tensor(BOOL)))
            .with(11, value("before", tensor(FLOAT)))
            .with(1, node("Identity", "again", "go"))
            .with(1, node("Neg", "after", "before"))
            .with(12, value("again", tensor(BOOL)))
            .with(12, value("after", tensor(FLOAT)));
    Proto loop =
        node("Loop", "y", "turns", "", "x").with(5, proto(1, "body").with(20, 5).with(6, body));
    return model(
        proto(11, value("x", tensor(FLOAT)))
            .with(11, value("turns", tensor(INT64)))
            .with(1, loop)
            .with(12, value("y", tensor(FLOAT))));
  }
}
