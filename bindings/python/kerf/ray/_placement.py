"""Asking Ray for a place for a worker, and telling when there can be none."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import ray

from kerf._error import Error
from kerf.ray._actor import CONTROL, StageActor
from kerf.ray._settings import Resources

_ROUNDING = 1e-6

Demands = Sequence[tuple[int, Resources]]
"""The stage and the resources of each worker."""


def _describe(resources: Resources) -> str:
    return repr({name: int(n) if n == int(n) else round(n, 4) for name, n in resources.items()})


def offers() -> dict[str, Resources]:
    """All the resources of each live node, whether they are in use or not."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}


def _room_for(demand: Resources, offer: Resources) -> float:
    """How many such workers an idle node could hold."""
    shares = (offer.get(name, 0) / amount for name, amount in demand.items())
    return min((math.floor(share + _ROUNDING) for share in shares), default=math.inf)


def cannot_place(stage: int, demand: Resources, reason: str) -> Error:
    return Error(
        f"cannot place stage {stage + 1}, which needs {_describe(demand)}: {reason}; ask for "
        "less, or add a node with `ray start`"
    )


def require_room(workers: Demands) -> None:
    """Refuses them if even an idle cluster could not hold them all."""
    nodes = list(offers().values())
    spare: Counter[str] = Counter()
    for offer in nodes:
        spare.update(offer)
    for index, (stage, demand) in enumerate(workers):
        spare.subtract(demand)
        alike = sum(other == demand for _, other in workers[: index + 1])
        room = sum(_room_for(demand, offer) for offer in nodes)
        if room >= alike and all(spare[name] > -_ROUNDING for name in demand):
            continue
        reason = "the pipeline's other workers leave too little" if room else "no node has that"
        amounts = ", ".join(_describe({n: offer.get(n, 0) for n in demand}) for offer in nodes)
        raise cannot_place(stage, demand, f"{reason} (the nodes have {amounts})")


def choosiness(demand: Resources) -> tuple[int, float, float]:
    """Workers that fit fewer nodes are placed first, lest others take those nodes."""
    special = demand.keys() - {"CPU", "memory"}
    return len(special), demand.get("memory", 0), demand.get("CPU", 0)


def launch(demand: Resources) -> Any:
    """Returns an actor at once, which starts when Ray has found room for it."""
    others = dict(demand)
    options: dict[str, Any] = {
        "num_cpus": others.pop("CPU", 0),
        "num_gpus": others.pop("GPU", 0),
        "memory": math.ceil(others.pop("memory", 0)) or None,
        "resources": others,
        "scheduling_strategy": "SPREAD",
        # An input whose tensors are late, or lost, does not hold up those behind it.
        "allow_out_of_order_execution": True,
        "concurrency_groups": {CONTROL: 1},
    }
    try:
        return ray.remote(**options)(StageActor).remote()
    except ValueError as error:
        raise Error(f"Ray refuses the resources {_describe(demand)}: {error}") from None
