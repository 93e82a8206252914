"""ONNX Runtime's option classes. Its tuning options that mean nothing here are accepted."""

import enum
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kerf import _core
from kerf._error import Error, name_list, whole_number
from kerf._paths import Key, PathLike, is_path, to_path, to_trust
from kerf._vendors import with_onnxruntime_library

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


class GraphOptimizationLevel(enum.IntEnum):
    """Basic folds constants, and every level above it also fuses layers."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Whether independent branches of a model may run at the same time."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """Those without a description are accepted, and change nothing."""

    intra_op_num_threads: int = 0
    """The threads of one run. 0 stands for every core that the process may use."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    """How far the graph is rewritten."""
    inter_op_num_threads: int = 0
    """In parallel mode, a run has the larger of the two numbers of threads."""
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    """In parallel mode, independent branches of the model run at the same time."""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""

    memory_budget: int | str | None = None
    """The most memory that the session may add to the process: bytes, or a text such as "64MB"."""
    cache_dir: PathLike | None = None
    """The folder that keeps packed weights for the next start."""
    enable_profiling: bool = False
    """Records the loading and the runs, until `end_profiling` writes them as a Chrome trace."""
    profile_file_prefix: PathLike = "kerf_profile"
    """The start of the trace's path. The time, a number and ".json" follow."""
    profile_file: PathLike | None = None
    """The trace's whole path, in place of that."""
    optimized_model_filepath: PathLike | None = ""
    """Where to save the simplified model, as standard ONNX."""
    one_stage_at_a_time: bool = False
    """Holds only one of a pipeline's stages in memory. Runs then take turns."""
    check_digests: bool = False
    """Checks a pipeline's files against the digests in its pipeline.json, as it is opened."""
    sha256: str | None = None
    """The digest that the model's files must have."""
    public_key: Key | None = field(default=None, repr=False)
    """The key that must have signed the model's seal: its file's path, or its contents as bytes."""
    key: Key | None = field(default=None, repr=False)
    """An encrypted model's key or passphrase, likewise. The default is the variable KERF_KEY."""
    precision: str = "fp32"
    """With "bf16", layers multiply in bfloat16 where the processor can, and sum in float32."""
    strict_providers: bool = False
    """Makes it an error, in place of a warning, if a provider is not available."""

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """The entry is kept and has no effect, since such keys tune ONNX Runtime's insides."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """Returns what was added under the key."""
        if key not in self._entries:
            raise Error(f"there is no entry {key!r}; add it with add_session_config_entry")
        return self._entries[key]


class _Switch(_core.Cancellation):
    def __reduce__(self) -> tuple[Any, ...]:
        """Options can be copied and pickled. A deep copy has a switch of its own, which is off."""
        return _Switch, ()


@dataclass(slots=True)
class RunOptions:
    """A run that these stop raises an Error with the code "cancelled"."""

    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    time_limit: float | None = None
    """The seconds that each run may take."""

    _switch: _Switch = field(default_factory=_Switch, init=False, repr=False, compare=False)

    @property
    def terminate(self) -> bool:
        """Set it from any thread to end the runs that have these options, until it is cleared."""
        return self._switch.is_cancelled()

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._switch.cancel()
        else:
            self._switch.reset()


def to_stop_options(options: RunOptions | None) -> tuple[_core.Cancellation | None, float | None]:
    """Anything else, such as ONNX Runtime's own class, is accepted and stops nothing."""
    if not isinstance(options, RunOptions):
        return None, None
    if options.time_limit is None:
        return options._switch, None
    if not isinstance(options.time_limit, numbers.Real):
        raise Error(f"time_limit is {options.time_limit!r}; give a number of seconds")
    return options._switch, float(options.time_limit)


def to_byte_count(name: str, size: object) -> int:
    """The argument, which is bytes or a text such as "64MB", in bytes. None stands for 0."""
    if isinstance(size, str):
        return _core.parse_size(size)
    if size is None:
        return 0
    is_number = isinstance(size, numbers.Real) and not isinstance(size, bool)
    count = float(size) if is_number else -1  # type: ignore[arg-type]
    if count != 0 and not 1 <= count < 2**63:
        raise Error(f"{name} is {size!r}; give a number of bytes, or a size such as '64MB'")
    return int(count)


def _optional_path(name: str, path: PathLike | None) -> str:
    if path is not None and not is_path(path):
        raise Error(f"{name} is {path!r}; give a path")
    return to_path(path) if path else ""


def with_options(
    providers: Providers | None, options: Sequence[Mapping[str, Any]] | None
) -> Providers | None:
    """Pairs each provider with its options, if those are listed apart."""
    if not options or not providers:
        return providers
    entries = [providers] if isinstance(providers, str) else providers
    if isinstance(options, Mapping) or len(options) != len(entries):
        raise Error("provider_options must be a list that has one dict for each provider")
    return [(e, own) if isinstance(e, str) else e for e, own in zip(entries, options, strict=True)]


def _option_texts(provider: str, options: object) -> dict[str, str]:
    if not isinstance(options, Mapping):
        raise Error(f"the options of the provider {provider!r} are {options!r}; give a dict")
    return {
        str(key): ",".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
        for key, value in options.items()
    }


def to_core_options(
    options: SessionOptions | None, providers: Providers | None = None
) -> _core.SessionOptions:
    options = SessionOptions() if options is None else options
    if not isinstance(options, SessionOptions):
        raise Error(f"the options are a {type(options).__name__}; give a kerf.SessionOptions")
    levels = {
        GraphOptimizationLevel.ORT_DISABLE_ALL.value: _core.OptimizationLevel.NONE,
        GraphOptimizationLevel.ORT_ENABLE_BASIC.value: _core.OptimizationLevel.BASIC,
    }
    level = whole_number("graph_optimization_level", options.graph_optimization_level)
    entries = [providers] if isinstance(providers, str) else providers or []
    names = name_list("providers", [e[0] if isinstance(e, tuple) else e for e in entries])
    is_parallel = (
        whole_number("execution_mode", options.execution_mode) == ExecutionMode.ORT_PARALLEL
    )
    return _core.SessionOptions(
        whole_number("intra_op_num_threads", options.intra_op_num_threads),
        levels.get(level, _core.OptimizationLevel.ALL),
        names,
        whole_number("inter_op_num_threads", options.inter_op_num_threads) if is_parallel else 1,
        to_byte_count("memory_budget", options.memory_budget),
        _optional_path("cache_dir", options.cache_dir),
        bool(options.enable_profiling),
        _optional_path("profile_file_prefix", options.profile_file_prefix),
        _optional_path("profile_file", options.profile_file),
        _optional_path("optimized_model_filepath", options.optimized_model_filepath),
        bool(options.one_stage_at_a_time),
        bool(options.check_digests),
        to_trust(options.sha256, options.public_key, options.key),
        _core.parse_precision(str(options.precision)),
        with_onnxruntime_library(
            names,
            {e[0]: _option_texts(e[0], e[-1] or {}) for e in entries if isinstance(e, tuple)},
        ),
        bool(options.strict_providers),
    )
