package kerf;

import java.lang.reflect.Array;
import java.util.LinkedHashMap;
import java.util.Map;

/** Keys with their values, such as a classifier's labels with their scores. */
public final class OnnxMap extends NativeValue {
  private final MapInfo info;

  OnnxMap(Handle handle, MapInfo info) {
    super(handle);
    this.info = info;
  }

  /** Copies the keys and the values, which have one axis of one size. */
  public static OnnxMap createMap(OrtEnvironment environment, OnnxTensor keys, OnnxTensor values)
      throws OrtException {
    try (Lease lease = new Lease()) {
      return (OnnxMap) adopt(Native.createMap(lease.hold(keys.handle), lease.hold(values.handle)));
    }
  }

  @Override
  public OnnxValueType getType() {
    return OnnxValueType.ONNX_TYPE_MAP;
  }

  public int size() {
    return info.size;
  }

  /** A copy, in which numbers are boxed. */
  @Override
  public Map<?, ?> getValue() throws OrtException {
    try (OnnxValue keyTensor = item(0);
        OnnxValue valueTensor = item(1)) {
      Object keys = keyTensor.getValue();
      Object values = valueTensor.getValue();
      Map<Object, Object> map = new LinkedHashMap<>();
      for (int i = 0; i < info.size; i++) {
        map.put(Array.get(keys, i), Array.get(values, i));
      }
      return map;
    }
  }

  @Override
  public MapInfo getInfo() {
    return info;
  }
}
