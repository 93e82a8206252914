package kerf;

import java.nio.charset.StandardCharsets;
import java.util.Collection;

/** Text as the library takes it. JNI's own encoding differs for zeros and for emoji. */
final class Utf8 {
  private Utf8() {}

  /** Bytes that are no UTF-8 become U+FFFD. */
  static String decode(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static byte[] encode(String text) throws OrtException {
    if (text == null) {
      throw OrtException.invalid("a string is null; give a text");
    }
    for (int i = 0; i < text.length(); i += Character.charCount(text.codePointAt(i))) {
      // getBytes() would write a question mark.
      if (Character.getType(text.codePointAt(i)) == Character.SURROGATE) {
        throw OrtException.invalid(
            "a string has half a surrogate pair at %d; cut strings between whole characters", i);
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static byte[][] encodeAll(Collection<String> texts) throws OrtException {
    String[] list = texts.toArray(new String[0]);
    byte[][] encoded = new byte[list.length][];
    for (int i = 0; i < list.length; i++) {
      encoded[i] = encode(list[i]);
    }
    return encoded;
  }

  static byte[] encodePath(String path) throws OrtException {
    byte[] bytes = encode(path);
    if (path.indexOf('\0') >= 0) {
      throw OrtException.invalid("a path has a zero character, which no file's name has");
    }
    return bytes;
  }
}
