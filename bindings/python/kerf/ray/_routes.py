"""Which stages a run visits, and which tensors travel from each to which."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from kerf import _core
from kerf._arrays import Feed, by_name, to_python, to_tensor, to_tensors
from kerf._error import Error, name_list
from kerf._model import Model
from kerf._options import SessionOptions
from kerf._session import open_session

_DRIVER = -1
_MOST_KEPT_ROUTES = 64

Address = tuple[int, int]
"""Of a parcel: the stage that makes it, and its place among that stage's parcels."""


@dataclass(frozen=True)
class Visit:
    stage: int
    sources: list[Address]
    parcels: list[list[str]]
    """The names of what it gives. Those that have the same readers travel together."""
    relayed: list[bool]
    """For each parcel, whether another stage reads it."""


@dataclass(frozen=True)
class Route:
    names: list[str]
    visits: list[Visit]
    results: list[Address]


class Wiring:
    """The names of a pipeline's tensors, without its graphs and its weights."""

    def __init__(self, pipeline: _core.Pipeline) -> None:
        self.inputs = by_name(pipeline.inputs())
        self.outputs = pipeline.outputs()
        stages = pipeline.stages()
        self._takes = [[info.name for info in stage.inputs()] for stage in stages]
        self._gives = [[info.name for info in stage.outputs()] for stage in stages]
        self._weights = [{info.name for info in stage.initializers()} for stage in stages]
        self._homes: dict[str, int] = {}
        for index, stage in enumerate(stages):
            computed = [name for node in stage.nodes() for name in node.outputs if name]
            for name in *self._takes[index], *sorted(self._weights[index]), *computed:
                self._homes.setdefault(name, index)
            self._homes |= dict.fromkeys(self._gives[index], index)
        self._routes: dict[tuple[str, ...], Route] = {}

    def route(self, output_names: Sequence[str] | None) -> Route:
        names = name_list("output_names", output_names) if output_names else []
        if (route := self._routes.get(tuple(names))) is None:
            if len(self._routes) >= _MOST_KEPT_ROUTES:
                self._routes.clear()
            route = self._plan(names or [info.name for info in self.outputs])
            self._routes[tuple(names)] = route
        return route

    def feeds_by_stage(self, feed: Feed) -> list[dict[str, Any]]:
        """A copy of what each stage takes of the feed, which may also override weights."""
        tensors = to_tensors(feed, self.inputs)
        others = tensors.keys() - self.inputs.keys()
        if self.inputs.keys() - tensors.keys() or others.difference(*self._weights):
            self._refuse(tensors, [info.name for info in self.outputs])
        values = {name: copy.deepcopy(to_python(tensor)) for name, tensor in tensors.items()}
        return [
            {name: values[name] for name in (*takes, *others & weights) if name in values}
            for takes, weights in zip(self._takes, self._weights, strict=True)
        ]

    def _plan(self, names: list[str]) -> Route:
        if not self._homes.keys() >= set(names):
            self._refuse(dict.fromkeys(self.inputs, _core.Tensor.none()), names)
        readers: list[dict[str, set[int]]] = [defaultdict(set) for _ in self._takes]
        for name in names:
            readers[self._homes[name]][name].add(_DRIVER)
        for stage in reversed(range(len(readers))):
            for name in self._takes[stage] if readers[stage] else []:
                if name not in self.inputs:
                    giver = max(i for i in range(stage) if name in self._gives[i])
                    readers[giver][name].add(stage)

        visits = []
        sources: dict[int, list[Address]] = defaultdict(list)
        for stage, wanted in enumerate(readers):
            parcels: dict[frozenset[int], list[str]] = defaultdict(list)
            for name, its_readers in wanted.items():
                parcels[frozenset(its_readers)].append(name)
            for place, parcel_readers in enumerate(parcels):
                for reader in parcel_readers:
                    sources[reader].append((stage, place))
            if parcels:
                relayed = [parcel_readers != {_DRIVER} for parcel_readers in parcels]
                visits.append(Visit(stage, sources[stage], list(parcels.values()), relayed))
        return Route(names, visits, sources[_DRIVER])

    @cached_property
    def _stand_in(self) -> _core.Session | None:
        """A session that has the pipeline's names and nothing else, if its inputs allow that."""
        try:
            editor = _core.ModelEditor(17)
            for name, info in self.inputs.items():
                editor.add_input(name, info)
            for name in self._homes:
                if name not in self.inputs:
                    editor.set_initializer(name, to_tensor(np.float32(0)))
            for info in self.outputs:
                editor.add_output(info.name, None)
            return open_session(Model(editor.build()), SessionOptions(intra_op_num_threads=1))
        except Error:
            return None

    def _refuse(self, tensors: dict[str, _core.Tensor], names: list[str]) -> NoReturn:
        """Raises what a session would for these names, with its suggestions."""
        if self._stand_in:
            self._stand_in.run(tensors, names)
        raise Error(
            f"the model cannot compute {names} from {list(tensors)}; its inputs are "
            f"{list(self.inputs)}, and its outputs {[info.name for info in self.outputs]}",
            "invalid_input",
        )
