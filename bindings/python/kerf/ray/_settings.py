"""What the caller asks for each stage."""

import copy
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from kerf._error import Error, whole_number
from kerf._options import Providers, SessionOptions, to_byte_count, to_core_options

T = TypeVar("T")
PerStage: TypeAlias = T | Sequence[T]
"""One value for all the stages, or a list that has one for each."""
Resources: TypeAlias = Mapping[str, float]
Setup: TypeAlias = Callable[[], object]

_TOKEN_CPUS = 0.01
"""What a stage reserves if it names no cores. It keeps the stage off nodes that offer none."""


@dataclass(frozen=True)
class Settings:
    options: SessionOptions
    """With no threads, a worker takes its share of its node's cores."""
    providers: Providers | None
    setup: Setup | None
    replicas: int
    demand: dict[str, float]
    """The Ray resources of each replica."""


def for_each_stage(name: str, value: Any, stages: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * stages
    if len(value) != stages:
        raise Error(
            f"{name} has {len(value)} entries for {stages} stages; give one for each, or a single "
            "value for all"
        )
    return list(value)


def providers_for_each_stage(providers: Any, stages: int) -> list[Any]:
    """One stage's providers are a list already."""
    is_nested = isinstance(providers, list | tuple) and any(isinstance(p, list) for p in providers)
    return for_each_stage("providers", providers, stages) if is_nested else [providers] * stages


def _checked_resources(resources: Any) -> dict[str, float]:
    if not isinstance(resources, Mapping) or not all(
        isinstance(name, str) and isinstance(amount, numbers.Real) and 0 <= float(amount) < math.inf
        for name, amount in resources.items()
    ):
        raise Error(f"resources is {resources!r}; give amounts by name, as in {{'CPU': 2}}")
    return {name: float(amount) for name, amount in resources.items()}


def settings_of(
    options: SessionOptions | None,
    providers: Providers | None,
    setup: Setup | None,
    replicas: int,
    resources: Resources | None,
    memory_budget: int | str | None,
) -> Settings:
    """Checks one stage's arguments, so that a mistake shows before anything has started."""
    to_core_options(options, providers)
    if setup is not None and not callable(setup):
        raise Error(f"setup is {setup!r}; give a function without arguments")
    if whole_number("replicas", replicas) == 0:
        raise Error("replicas is 0; give each stage 1 or more")
    options = copy.copy(options) or SessionOptions()
    if memory_budget is not None:
        options.memory_budget = memory_budget
    given = _checked_resources({} if resources is None else resources)
    options.intra_op_num_threads = options.intra_op_num_threads or math.ceil(given.get("CPU", 0))
    implied = {
        "CPU": options.intra_op_num_threads or _TOKEN_CPUS,
        "memory": to_byte_count("memory_budget", options.memory_budget),
    }
    demand = {name: amount for name, amount in (implied | given).items() if amount > 0}
    return Settings(options, providers, setup, int(replicas), demand)


def options_for_worker(options: SessionOptions, spare_threads: int) -> SessionOptions:
    """The driver has checked the seal, which a node does not get. The node checks the digests."""
    options = copy.copy(options)
    options.intra_op_num_threads = options.intra_op_num_threads or spare_threads
    options.sha256 = options.public_key = None
    options.check_digests = True
    return options
