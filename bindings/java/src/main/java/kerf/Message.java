package kerf;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kerf.TensorInfo.OnnxTensorType;

/** Reads what jni/message.h writes. */
final class Message {
  private final ByteBuffer bytes;

  Message(byte[] bytes) {
    this.bytes = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  long number() {
    return bytes.getLong();
  }

  int count() {
    return (int) number();
  }

  String text() {
    byte[] text = new byte[count()];
    bytes.get(text);
    return Utf8.decode(text);
  }

  List<String> texts() {
    List<String> texts = new ArrayList<>();
    for (int left = count(); left > 0; left--) {
      texts.add(text());
    }
    return Collections.unmodifiableList(texts);
  }

  Map<String, String> entries() {
    Map<String, String> entries = new LinkedHashMap<>();
    for (int left = count(); left > 0; left--) {
      entries.put(text(), text());
    }
    return Collections.unmodifiableMap(entries);
  }

  List<NodeInfo> nodes() {
    List<NodeInfo> nodes = new ArrayList<>();
    for (int left = count(); left > 0; left--) {
      nodes.add(new NodeInfo(text(), info()));
    }
    return nodes;
  }

  private ValueInfo info() {
    int type = count();
    boolean hasShape = number() != 0;
    long[] shape = new long[count()];
    String[] names = new String[shape.length];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = number();
      names[axis] = text();
    }
    List<NodeInfo> parts = nodes();
    if (type == NativeValue.SEQUENCE) {
      return new SequenceInfo(-1, part(parts, 0));
    }
    if (type == NativeValue.MAP) {
      return new MapInfo(-1, part(parts, 0), part(parts, 1));
    }
    return new TensorInfo(OnnxTensorType.of(type), shape, names, hasShape);
  }

  private static ValueInfo part(List<NodeInfo> parts, int index) {
    return index < parts.size() ? parts.get(index).getInfo() : null;
  }
}
