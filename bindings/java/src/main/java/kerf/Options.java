package kerf;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Options by the names that the C API has for them. The library judges their values. */
final class Options {
  private final Map<String, List<byte[]>> values = new LinkedHashMap<>();

  void remove(String name) {
    values.remove(name);
  }

  /** An array of bytes is passed as it is, and anything else as text. */
  void add(String name, Object value) throws OrtException {
    if (value == null) {
      throw OrtException.invalid("the option '%s' is null; give it a value", name);
    }
    byte[] bytes = value instanceof byte[] ? ((byte[]) value).clone() : Utf8.encode("" + value);
    if (!values.containsKey(name)) {
      values.put(name, new ArrayList<>());
    }
    values.get(name).add(bytes);
  }

  void addUnlessNull(String name, Object value) throws OrtException {
    if (value != null) {
      add(name, value);
    }
  }

  void set(String name, Object value) throws OrtException {
    add(name, value);
    List<byte[]> all = values.get(name);
    all.subList(0, all.size() - 1).clear();
  }

  byte[][] encode() throws OrtException {
    List<byte[]> encoded = new ArrayList<>();
    for (Map.Entry<String, List<byte[]>> option : values.entrySet()) {
      for (byte[] value : option.getValue()) {
        encoded.add(Utf8.encode(option.getKey()));
        encoded.add(value);
      }
    }
    return encoded.toArray(new byte[0][]);
  }
}
