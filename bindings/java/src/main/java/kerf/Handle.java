package kerf;

/** Owns a native object, and frees it once it is closed and no {@link Lease} holds it. */
final class Handle {
  private final long address;
  private final String name;
  private int leases;
  private boolean closed;

  /** The buffer that the object reads, which must not be collected before it. */
  private Object borrowed;

  Handle(long address, String name, Object borrowed) {
    this.address = address;
    this.name = name;
    this.borrowed = borrowed;
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized void requireOpen() {
    if (closed) {
      throw closedError(name);
    }
  }

  static IllegalStateException closedError(String name) {
    return new IllegalStateException("the " + name + " is closed; use it before you close it");
  }

  synchronized long acquire() {
    requireOpen();
    leases++;
    return address;
  }

  synchronized void release() {
    leases--;
    freeIfUnused();
  }

  synchronized void close() {
    if (!closed) {
      closed = true;
      freeIfUnused();
    }
  }

  private void freeIfUnused() {
    if (closed && leases == 0) {
      Native.release(address);
      borrowed = null;
    }
  }
}
