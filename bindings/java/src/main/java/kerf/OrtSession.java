package kerf;

import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** A model or a pipeline, compiled to run. Any number of threads may run it at once. */
public final class OrtSession implements AutoCloseable {
  private static final Map<String, OnnxValue> NOTHING_PINNED = Collections.emptyMap();

  private final Handle handle;
  private final Map<String, NodeInfo> inputInfo;
  private final Map<String, NodeInfo> outputInfo;
  private final List<String> providers;
  private final List<String> warnings;
  private final OnnxModelMetadata metadata;

  OrtSession(long address) throws OrtException {
    handle = new Handle(address, "session", null);
    try {
      Message message = new Message(Native.describeSession(address));
      inputInfo = byName(message.nodes());
      outputInfo = byName(message.nodes());
      providers = message.texts();
      warnings = message.texts();
      metadata = new OnnxModelMetadata(message);
    } catch (OrtException | RuntimeException | Error error) {
      handle.close();
      throw error;
    }
  }

  private static Map<String, NodeInfo> byName(List<NodeInfo> nodes) {
    Map<String, NodeInfo> map = new LinkedHashMap<>();
    for (NodeInfo node : nodes) {
      map.put(node.getName(), node);
    }
    return Collections.unmodifiableMap(map);
  }

  private <T> T ifOpen(T value) {
    handle.requireOpen();
    return value;
  }

  public long getNumInputs() {
    return getInputNames().size();
  }

  public long getNumOutputs() {
    return getOutputNames().size();
  }

  public Set<String> getInputNames() {
    return ifOpen(inputInfo).keySet();
  }

  public Set<String> getOutputNames() {
    return ifOpen(outputInfo).keySet();
  }

  /** Those that a run must be given, in the model's order. */
  public Map<String, NodeInfo> getInputInfo() throws OrtException {
    return ifOpen(inputInfo);
  }

  public Map<String, NodeInfo> getOutputInfo() throws OrtException {
    return ifOpen(outputInfo);
  }

  public OnnxModelMetadata getMetadata() throws OrtException {
    return ifOpen(metadata);
  }

  /** The providers in use, in order of preference. */
  public List<String> getProviders() {
    return ifOpen(providers);
  }

  /** What could not be done as the options asked. */
  public List<String> getWarnings() {
    return ifOpen(warnings);
  }

  /** Computes all the outputs. */
  public Result run(Map<String, ? extends OnnxValue> inputs) throws OrtException {
    return run(inputs, getOutputNames());
  }

  public Result run(Map<String, ? extends OnnxValue> inputs, RunOptions options)
      throws OrtException {
    return run(inputs, getOutputNames(), options);
  }

  /** Computes the named values, which may be any of the model's, in the order of the set. */
  public Result run(Map<String, ? extends OnnxValue> inputs, Set<String> outputs)
      throws OrtException {
    return run(inputs, outputs, NOTHING_PINNED, null);
  }

  public Result run(
      Map<String, ? extends OnnxValue> inputs, Set<String> outputs, RunOptions options)
      throws OrtException {
    return run(inputs, outputs, NOTHING_PINNED, options);
  }

  public Result run(
      Map<String, ? extends OnnxValue> inputs, Map<String, ? extends OnnxValue> pinned)
      throws OrtException {
    return run(inputs, Collections.emptySet(), pinned, null);
  }

  public Result run(
      Map<String, ? extends OnnxValue> inputs,
      Set<String> outputs,
      Map<String, ? extends OnnxValue> pinned)
      throws OrtException {
    return run(inputs, outputs, pinned, null);
  }

  /**
   * Also copies some results into `pinned` tensors, which must have their types and shapes. Those
   * come first in the result, and are not closed with it. `options` may be null.
   */
  public Result run(
      Map<String, ? extends OnnxValue> inputs,
      Set<String> outputs,
      Map<String, ? extends OnnxValue> pinned,
      RunOptions options)
      throws OrtException {
    Map<String, OnnxValue> given = new LinkedHashMap<>(inputs);
    Map<String, OnnxValue> targets = new LinkedHashMap<>(pinned);
    Set<String> names = new LinkedHashSet<>(targets.keySet());
    names.addAll(outputs);
    if (names.isEmpty() || names.size() != targets.size() + outputs.size()) {
      throw OrtException.invalid("request or pin at least one output, and each only once");
    }
    try (Lease lease = new Lease()) {
      long[] targetAddresses = lease.holdAll(targets.values());
      long[] results =
          Native.run(
              lease.hold(handle),
              Utf8.encodeAll(given.keySet()),
              lease.holdAll(given.values()),
              Utf8.encodeAll(names),
              RunOptions.cancellationOf(options, lease),
              RunOptions.nanosecondsOf(options));
      return new Result(new ArrayList<>(names), results, targets, targetAddresses);
    }
  }

  /** Stops profiling, writes the trace, and returns its path, or "" if profiling is not on. */
  public String endProfiling() throws OrtException {
    try (Lease lease = new Lease()) {
      return Utf8.decode(Native.endProfiling(lease.hold(handle)));
    }
  }

  /** Runs that have begun go on to their end. */
  @Override
  public void close() throws OrtException {
    handle.close();
  }

  @Override
  public String toString() {
    return "OrtSession from " + inputInfo.values() + " to " + outputInfo.values();
  }

  /** The values that a run gave. Closing it closes them, but for pinned ones. */
  public static final class Result
      implements AutoCloseable, Iterable<Map.Entry<String, OnnxValue>> {
    private final List<String> names;
    private final List<OnnxValue> values = new ArrayList<>();
    private int pinnedCount;
    private volatile boolean closed;

    /** Takes over the native results, even if it throws. */
    private Result(
        List<String> names, long[] results, Map<String, OnnxValue> pinned, long[] targets)
        throws OrtException {
      this.names = names;
      int adopted = 0;
      try {
        while (adopted < results.length) {
          values.add(NativeValue.adopt(results[adopted++]));
        }
        for (int i = 0; i < targets.length; i++) {
          OnnxValue target = pinned.get(names.get(i));
          if (!(target instanceof OnnxTensor)) {
            throw OrtException.invalid("only tensors can be pinned; request '%s'", names.get(i));
          }
          ((OnnxTensor) target).requireRoomFor(names.get(i), values.get(i));
        }
        for (int i = 0; i < targets.length; i++, pinnedCount++) {
          Elements.of(targets[i]).put(Elements.of(results[i]));
          values.set(i, pinned.get(names.get(i))).close();
        }
      } catch (OrtException | RuntimeException | Error error) {
        while (adopted < results.length) {
          Native.release(results[adopted++]);
        }
        close();
        throw error;
      }
    }

    private List<OnnxValue> openValues() {
      if (closed) {
        throw Handle.closedError("result");
      }
      return values;
    }

    public int size() {
      return values.size();
    }

    public OnnxValue get(int index) {
      return openValues().get(index);
    }

    public Optional<OnnxValue> get(String name) {
      List<OnnxValue> open = openValues();
      return names.contains(name) ? Optional.of(open.get(names.indexOf(name))) : Optional.empty();
    }

    /** Whether that value is closed with the result. */
    public boolean isResultOwner(int index) {
      return index >= pinnedCount;
    }

    @Override
    public Iterator<Map.Entry<String, OnnxValue>> iterator() {
      List<Map.Entry<String, OnnxValue>> entries = new ArrayList<>();
      for (OnnxValue value : openValues()) {
        entries.add(new AbstractMap.SimpleImmutableEntry<>(names.get(entries.size()), value));
      }
      return Collections.unmodifiableList(entries).iterator();
    }

    @Override
    public void close() {
      closed = true;
      OnnxValue.close(values.subList(pinnedCount, values.size()));
    }
  }

  /** Ends the calls that are given it early. Their sessions stay usable. Threads may share it. */
  public static final class RunOptions implements AutoCloseable {
    private final Handle cancellation;
    private volatile long nanoseconds;

    public RunOptions() throws OrtException {
      cancellation = new Handle(Native.createCancellation(), "RunOptions", null);
    }

    static long cancellationOf(RunOptions options, Lease lease) {
      return options == null ? 0 : lease.hold(options.cancellation);
    }

    static long nanosecondsOf(RunOptions options) {
      return options == null ? 0 : options.nanoseconds;
    }

    /** While it is true, present and later calls throw with the reason CANCELLED. */
    public void setTerminate(boolean terminates) throws OrtException {
      try (Lease lease = new Lease()) {
        Native.setCancelled(lease.hold(cancellation), terminates);
      }
    }

    /** How long each later call may take. 0 sets no limit. */
    public void setTimeLimit(long duration, TimeUnit unit) throws OrtException {
      cancellation.requireOpen();
      if (duration < 0) {
        throw OrtException.invalid("the time limit is %d; give 0 for none", duration);
      }
      nanoseconds = unit.toNanos(duration);
    }

    /** It has no effect, since a run logs nothing. */
    public void setLogLevel(OrtLoggingLevel level) throws OrtException {
      cancellation.requireOpen();
    }

    /** It has no effect, since a run logs nothing. */
    public void setRunTag(String tag) throws OrtException {
      cancellation.requireOpen();
    }

    @Override
    public void close() {
      cancellation.close();
    }
  }

  /** How to open a session. The methods that ONNX Runtime lacks come last. */
  public static final class SessionOptions implements AutoCloseable {
    /** The three highest are the same to Kerf. */
    public enum OptLevel {
      NO_OPT,
      BASIC_OPT,
      EXTENDED_OPT,
      LAYOUT_OPT,
      ALL_OPT
    }

    /** Whether independent branches of the model run at the same time. */
    public enum ExecutionMode {
      SEQUENTIAL,
      PARALLEL
    }

    private final Options options = new Options();
    private final Map<String, String> configEntries = new LinkedHashMap<>();
    private ExecutionMode mode = ExecutionMode.SEQUENTIAL;
    private int interOpThreads;
    private boolean closed;

    /** Null stands for the environment's. */
    OrtLoggingLevel loggingLevel;

    private Options open() {
      if (closed) {
        throw Handle.closedError("SessionOptions");
      }
      return options;
    }

    synchronized byte[][] encode() throws OrtException {
      open().set("branch_threads", mode == ExecutionMode.PARALLEL ? interOpThreads : 1);
      return options.encode();
    }

    public void setOptimizationLevel(OptLevel level) throws OrtException {
      String[] names = {"none", "basic", "all"};
      open().set("optimization", names[Math.min(level.ordinal(), names.length - 1)]);
    }

    /** The threads of one run, the caller's included. The default, 0, stands for every core. */
    public void setIntraOpNumThreads(int threads) throws OrtException {
      open().set("threads", threads);
    }

    /** The threads of the parallel mode. */
    public void setInterOpNumThreads(int threads) throws OrtException {
      open();
      interOpThreads = threads;
    }

    public void setExecutionMode(ExecutionMode executionMode) throws OrtException {
      open();
      mode = executionMode;
    }

    /** Saves the simplified model there, as standard ONNX. */
    public void setOptimizedModelFilePath(String path) throws OrtException {
      open().set("optimized_model_filepath", Utf8.encodePath(path));
    }

    /** The trace's path is the prefix, the time, a number and ".json". */
    public void enableProfiling(String prefix) throws OrtException {
      open().set("profile_file_prefix", Utf8.encodePath(prefix));
    }

    public void disableProfiling() throws OrtException {
      open().remove("profile_file_prefix");
    }

    public void setSessionLogLevel(OrtLoggingLevel level) throws OrtException {
      open();
      loggingLevel = level;
    }

    /** It has no effect: warnings go to the environment's logger. */
    public void setLoggerId(String id) throws OrtException {
      open();
    }

    /** It has no effect: Kerf always plans a run's memory. */
    public void setMemoryPatternOptimization(boolean enabled) throws OrtException {
      open();
    }

    /** It has no effect: a run always has an arena. */
    public void setCPUArenaAllocator(boolean enabled) throws OrtException {
      open();
    }

    /** The entry is kept and has no effect, since such keys tune ONNX Runtime's insides. */
    public void addConfigEntry(String key, String value) throws OrtException {
      open();
      configEntries.put(key, value);
    }

    public Map<String, String> getConfigEntries() {
      open();
      return Collections.unmodifiableMap(configEntries);
    }

    public void addCPU(boolean usesArena) throws OrtException {
      addProvider(OrtProvider.CPU.getName());
    }

    public void addCUDA() throws OrtException {
      addProvider(OrtProvider.CUDA.getName());
    }

    public void addCUDA(int device) throws OrtException {
      addProvider(OrtProvider.CUDA.getName(), deviceOption(device));
    }

    public void addNnapi() throws OrtException {
      addProvider(OrtProvider.NNAPI.getName());
    }

    public void addCoreML() throws OrtException {
      addProvider(OrtProvider.CORE_ML.getName());
    }

    public void addXnnpack(Map<String, String> providerOptions) throws OrtException {
      addProvider(OrtProvider.XNNPACK.getName(), providerOptions);
    }

    public void addQnn(Map<String, String> providerOptions) throws OrtException {
      addProvider(OrtProvider.QNN.getName(), providerOptions);
    }

    public void addTensorrt(int device) throws OrtException {
      addProvider(OrtProvider.TENSOR_RT.getName(), deviceOption(device));
    }

    private static Map<String, String> deviceOption(int device) {
      return Collections.singletonMap("device_id", Integer.toString(device));
    }

    /**
     * In order of preference. One that is not available gives a warning, and the CPU comes last.
     */
    public void addProvider(String name) throws OrtException {
      open().add("provider", name);
    }

    /** The same with options of the provider's own. */
    public void addProvider(String name, Map<String, String> providerOptions) throws OrtException {
      addProvider(name);
      if (providerOptions != null) {
        for (Map.Entry<String, String> option : providerOptions.entrySet()) {
          open().add("provider_option", name + "." + option.getKey() + "=" + option.getValue());
        }
      }
    }

    /** Makes it an error, in place of a warning, if a provider is not available. */
    public void setStrictProviders(boolean strict) throws OrtException {
      open().set("strict_providers", strict);
    }

    /** "fp32", or "bf16" to multiply in bfloat16 where the processor can. */
    public void setPrecision(String precision) throws OrtException {
      open().set("precision", precision);
    }

    /** The most resident memory, in bytes, that the session may add. 0 sets no limit. */
    public void setMemoryBudget(long bytes) throws OrtException {
      open().set("memory_budget", bytes);
    }

    /** The folder that keeps packed weights for the next start. */
    public void setCacheDirectory(String path) throws OrtException {
      open().set("cache_dir", Utf8.encodePath(path));
    }

    /** Holds only one of a pipeline's stages in memory. Runs then take turns. */
    public void setOneStageAtATime(boolean enabled) throws OrtException {
      open().set("one_stage_at_a_time", enabled);
    }

    /** Checks a pipeline's files against the digests in its pipeline.json. */
    public void setChecksDigests(boolean enabled) throws OrtException {
      open().set("checks_digests", enabled);
    }

    /** The digest that the model's files must have. Like the next two, it needs a path. */
    public void setSha256(String digest) throws OrtException {
      open().set("sha256", digest);
    }

    /** An Ed25519 public key in PEM form, whose private key must have signed the model's seal. */
    public void setPublicKey(String pem) throws OrtException {
      open().set("public_key", pem);
    }

    /** The passphrase of an encrypted model. */
    public void setSecret(String passphrase) throws OrtException {
      open().set("secret", passphrase);
    }

    /** The contents of its key file. */
    public void setSecret(byte[] key) throws OrtException {
      open().set("secret", key);
    }

    /** Sessions that were opened with it stay as they are. */
    @Override
    public void close() {
      closed = true;
    }
  }
}
