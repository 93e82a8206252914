package kerf;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Keeps native objects alive during a call, even if another thread closes them. */
final class Lease implements AutoCloseable {
  private final List<Handle> held = new ArrayList<>();

  /** Returns the object's address, or throws if it is closed. */
  long hold(Handle handle) {
    long address = handle.acquire();
    held.add(handle);
    return address;
  }

  long[] holdAll(Collection<? extends OnnxValue> values) throws OrtException {
    List<OnnxValue> list = new ArrayList<>(values);
    long[] addresses = new long[list.size()];
    for (int i = 0; i < addresses.length; i++) {
      OnnxValue value = list.get(i);
      if (!(value instanceof NativeValue)) {
        throw OrtException.invalid("%s is no value that Kerf made; use createTensor()", value);
      }
      addresses[i] = hold(((NativeValue) value).handle);
    }
    return addresses;
  }

  @Override
  public void close() {
    for (Handle handle : held) {
      handle.release();
    }
  }
}
