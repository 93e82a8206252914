"""A split model whose stages run on the nodes of a Ray cluster."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from kerf._arrays import Feed
from kerf._commands import Report
from kerf._error import Error, whole_number
from kerf._model import NodeArg, Stages, to_node_args
from kerf._options import Providers, RunOptions, SessionOptions
from kerf._paths import PathLike
from kerf.ray._cluster import connect
from kerf.ray._crew import Crew
from kerf.ray._files import PipelineFiles
from kerf.ray._flight import Flight
from kerf.ray._hiring import Job
from kerf.ray._settings import (
    PerStage,
    Resources,
    Setup,
    for_each_stage,
    providers_for_each_stage,
    settings_of,
)
from kerf.ray._stream import Stream

_IN_FLIGHT_PER_WORKER = 3
"""One that runs, one that travels, and one to cover the driver's delays."""


class Pipeline:
    """One Ray actor for each replica of each stage. Any number of threads may run it at once."""

    def __init__(
        self,
        path: PathLike | Stages,
        options: PerStage[SessionOptions | None] = None,
        providers: PerStage[Providers | None] = None,
        *,
        address: str | None = None,
        replicas: PerStage[int] = 1,
        resources: PerStage[Resources | None] = None,
        memory_budget: PerStage[int | str | None] = None,
        setup: PerStage[Setup | None] = None,
        timeout: float = 120,
    ) -> None:
        """Takes a split's folder, file or stages, and returns when every worker has its stage.

        The arguments about stages take one value for all, or a list with one for each. `resources`
        are what a replica reserves, by Ray's names, such as {"CPU": 2, "camera": 1}. Each worker
        calls `setup` before it opens its stage, and may wait `timeout` seconds for its place.

        Without an `address`, this uses the process's connection to Ray, or else the variable
        RAY_ADDRESS, or else starts a cluster on this machine.
        """
        if not isinstance(timeout, int | float) or not 0 < timeout < 2**31:
            raise Error(f"timeout is {timeout!r}; give a number of seconds")
        with ExitStack() as stack:
            files = PipelineFiles(path, stack)
            count = len(files.stages)
            arguments = zip(
                for_each_stage("options", options, count),
                providers_for_each_stage(providers, count),
                for_each_stage("setup", setup, count),
                for_each_stage("replicas", replicas, count),
                for_each_stage("resources", resources, count),
                for_each_stage("memory_budget", memory_budget, count),
                strict=True,
            )
            jobs = [Job(i, files.stages[i], settings_of(*each)) for i, each in enumerate(arguments)]
            files.require_trust([job.settings.options for job in jobs])
            connection = connect(address, timeout)
            stack.callback(connection.release)
            self._wiring, self._crew = files.wiring, Crew(connection, jobs, timeout)
            stack.callback(self._crew.close)
            self._usual_in_flight = _IN_FLIGHT_PER_WORKER * len(self._crew.workers)
            self._close = weakref.finalize(self, stack.pop_all().close)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named tensors, which may be any of the model's, or else its outputs."""
        feeds = self._wiring.feeds_by_stage(input_feed)
        outcome = Flight(self._crew, self._wiring.route(output_names), feeds, run_options).outcome()
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    def map(
        self,
        input_feeds: Iterable[Feed],
        output_names: Sequence[str] | None = None,
        *,
        in_flight: int = 0,
        return_errors: bool = False,
    ) -> Stream:
        """Yields what `run` would return for each feed, in order, with the stages overlapped.

        At most `in_flight` feeds have been read and not yet answered; 0 lets Kerf choose, and 1
        reads none ahead. They are copied, so the iterable may reuse its arrays. A bad input's Error
        is raised in its turn, or yielded with `return_errors`, and the stream can go on.
        """
        if isinstance(input_feeds, Mapping | str) or not isinstance(input_feeds, Iterable):
            kind = type(input_feeds).__name__
            raise Error(f"the feeds are a {kind}; give a list or a generator of dicts of arrays")
        self._crew.require_open()
        route = self._wiring.route(output_names)

        def start(feed: Feed) -> Flight | Error:
            try:
                feeds = self._wiring.feeds_by_stage(feed)
            except Error as error:
                return error.with_traceback(None)
            return Flight(self._crew, route, feeds)

        most = whole_number("in_flight", in_flight) or self._usual_in_flight
        return Stream(iter(input_feeds), start, most, bool(return_errors))

    def get_inputs(self) -> list[NodeArg]:
        """Those that a run must be given."""
        return to_node_args(list(self._wiring.inputs.values()))

    def get_outputs(self) -> list[NodeArg]:
        """In the order in which `run` returns them."""
        return to_node_args(self._wiring.outputs)

    def report(self) -> Report:
        """Each stage's workers, and its runs, seconds and bytes so far."""
        return self._crew.report()

    def close(self) -> None:
        """Ends the workers, and the cluster if Kerf started it and no other pipeline uses it."""
        self._close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
