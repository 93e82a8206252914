"""ONNX Runtime's option classes. Its tuning options that mean nothing here are accepted."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kerf import _core
from kerf._error import Error, name_list, whole_number

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """Only the first four change what Kerf does."""

    intra_op_num_threads: int = 0
    """The threads of one run. 0 stands for every core that the process may use."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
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
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise Error(f"there is no entry {key!r}; add it with add_session_config_entry")
        return self._entries[key]


@dataclass(slots=True)
class RunOptions:
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False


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
    is_parallel = (
        whole_number("execution_mode", options.execution_mode) == ExecutionMode.ORT_PARALLEL
    )
    return _core.SessionOptions(
        whole_number("intra_op_num_threads", options.intra_op_num_threads),
        levels.get(level, _core.OptimizationLevel.ALL),
        name_list("providers", [e[0] if isinstance(e, tuple) else e for e in entries]),
        whole_number("inter_op_num_threads", options.inter_op_num_threads) if is_parallel else 1,
    )
