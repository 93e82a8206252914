package kerf;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A list of tensors or of maps. */
public final class OnnxSequence extends NativeValue {
  private final SequenceInfo info;
  private final OnnxValue[] items;

  OnnxSequence(Handle handle, SequenceInfo info) {
    super(handle);
    this.info = info;
    this.items = new OnnxValue[info.length];
  }

  /** Copies the items, which are of one type. */
  public static OnnxSequence createSequence(
      OrtEnvironment environment, List<? extends OnnxValue> items) throws OrtException {
    try (Lease lease = new Lease()) {
      return (OnnxSequence) adopt(Native.createSequence(lease.holdAll(items)));
    }
  }

  @Override
  public OnnxValueType getType() {
    return OnnxValueType.ONNX_TYPE_SEQUENCE;
  }

  /** The items, which are closed with the sequence. */
  @Override
  public synchronized List<? extends OnnxValue> getValue() throws OrtException {
    handle.requireOpen();
    List<OnnxValue> list = new ArrayList<>();
    for (int i = 0; i < items.length; i++) {
      if (items[i] == null || items[i].isClosed()) {
        items[i] = item(i);
      }
      list.add(items[i]);
    }
    return Collections.unmodifiableList(list);
  }

  @Override
  public SequenceInfo getInfo() {
    return info;
  }

  @Override
  public synchronized void close() {
    for (OnnxValue item : items) {
      if (item != null) {
        item.close();
      }
    }
    super.close();
  }
}
