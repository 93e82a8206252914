"""One input on its way through the stages."""

import copy
import itertools
import logging
import time
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from kerf._error import Error
from kerf._options import RunOptions, to_stop_options
from kerf.ray._actor import Receipt
from kerf.ray._crew import Crew
from kerf.ray._hiring import Worker, last_line
from kerf.ray._routes import Address, Route

_MOST_RERUNS = 3
_SECONDS_BETWEEN_CHECKS = 0.05
"""Of `RunOptions.terminate`. Without such options, nothing is polled."""

_tickets = itertools.count()


def _is_news(record: logging.LogRecord) -> bool:
    """Ray calls each unread parcel of a failed run an unhandled error, though the run is redone."""
    message = record.getMessage()
    return not (message.startswith("Unhandled error") and "StageActor.run()" in message)


logging.getLogger("ray._private.worker").addFilter(_is_news)


class Flight:
    """All its calls are made at once, one for each stage, and Ray passes on what they return.

    Only the latest calls count, so an input that is run again still has one result.
    """

    def __init__(
        self,
        crew: Crew,
        route: Route,
        feeds: list[dict[str, Any]],
        options: RunOptions | None = None,
    ) -> None:
        """Starts the run. There is a feed for each of the pipeline's stages."""
        self._crew, self._route, self._feeds = crew, route, feeds
        self._switch, self._time_limit = to_stop_options(options)
        self._start_time = time.monotonic()
        self._workers: list[Worker] = []
        with crew.at_work():
            self._require_wanted()
            self._start()

    def has_landed(self) -> bool:
        with self._crew.at_work():
            return bool(ray.wait(self._receipts[-1:], timeout=0, fetch_local=False)[0])

    def outcome(self) -> list[Any] | Error:
        """Waits for the results, or for this input's own Error. One that ends all is raised."""
        with self._crew.at_work():
            try:
                return self._land()
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """Spares the workers what they have not done yet."""
        with suppress(Error), self._crew.at_work():
            for worker in self._workers:
                worker.actor.stop.remote(self._ticket)

    def _start(self) -> None:
        self._ticket = next(_tickets)
        self._workers = [self._crew.next_worker(visit.stage) for visit in self._route.visits]
        self._receipts = []
        parcels: dict[Address, Any] = {}
        for visit, worker in zip(self._route.visits, self._workers, strict=True):
            receipt, *given = worker.actor.run.options(num_returns=1 + len(visit.parcels)).remote(
                self._ticket,
                self._time_limit,
                visit.parcels,
                visit.relayed,
                self._feeds[visit.stage],
                *(parcels[address] for address in visit.sources),
            )
            self._receipts.append(receipt)
            parcels |= {(visit.stage, place): parcel for place, parcel in enumerate(given)}
        # The others are let go of here, so Ray frees each after its last reader.
        self._results = [parcels[address] for address in self._route.results]

    def _land(self) -> list[Any] | Error:
        """It is run again while no later input is, so one that kills workers takes no other."""
        dead: set[int] = set()
        reruns = 0
        while True:
            try:
                return self._collect()
            except RayError as error:
                self.stop()
                dead.update(self._crew.repair())
                if reruns == _MOST_RERUNS:
                    return _given_up(sorted(dead), error)
            self._require_wanted()
            reruns += 1
            self._crew.record_rerun()
            self._start()

    def _collect(self) -> list[Any] | Error:
        answers = self._get([*self._receipts, *self._results])
        self._crew.require_open()
        receipts, parcels = answers[: len(self._receipts)], answers[len(self._receipts) :]
        failures = []
        for visit, receipt in zip(self._route.visits, receipts, strict=True):
            if isinstance(receipt, Receipt):
                self._crew.record(visit.stage, receipt)
            elif isinstance(receipt, Error):
                context = f"stage {visit.stage + 1}: " if len(self._feeds) > 1 else ""
                failures.append(Error(f"{context}{receipt}", receipt.code))
        if failures:
            return failures[0]
        tensors: dict[str, Any] = {}
        for parcel in parcels:
            tensors |= self._get([parcel])[0] if isinstance(parcel, ray.ObjectRef) else parcel
        # What Ray returns is read-only, and would pin its store.
        return [copy.deepcopy(tensors[name]) for name in self._route.names]

    def _get(self, references: list[Any]) -> list[Any]:
        timeout = _SECONDS_BETWEEN_CHECKS if self._switch else None
        while True:
            with suppress(GetTimeoutError):
                return ray.get(references, timeout=timeout)
            self._require_wanted()

    def _require_wanted(self) -> None:
        if self._switch and self._switch.is_cancelled():
            raise Error("the run was cancelled", "cancelled")
        limit = self._time_limit
        if limit is not None and time.monotonic() - self._start_time > limit:
            raise Error(f"the run reached its time limit of {limit:g} s", "cancelled")


def _given_up(dead: list[int], error: RayError) -> Error:
    stages = " and ".join(str(stage + 1) for stage in dead)
    cause = f"the worker of stage {stages} died" if dead else "Ray failed"
    return Error(
        f"this input was run {_MOST_RERUNS + 1} times, and each time {cause} ({last_line(error)}); "
        "if it takes more memory than a node has, give the stages memory budgets",
        "internal",
    )
