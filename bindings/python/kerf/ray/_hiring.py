"""Starting workers: a place for each, then its stage's files, then its session."""

import itertools
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from kerf import _core
from kerf._error import Error
from kerf.ray import _placement
from kerf.ray._actor import Opened, Order, Place
from kerf.ray._files import StageFiles
from kerf.ray._settings import Settings, options_for_worker

_CHUNKS_UNDER_WAY = 3
_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_TO_CLOSE = 10


@dataclass(frozen=True)
class Job:
    stage: int
    files: StageFiles
    settings: Settings


@dataclass(eq=False)
class Worker:
    job: Job
    actor: Any
    place: Place
    threads: int = 0
    providers: Sequence[str] = ()
    file_bytes: int = 0


class WorkerLostError(Error):
    """A worker died as it started. Another may do better."""


def last_line(error: BaseException) -> str:
    """Ray's messages end with their cause."""
    return _core.printable(str(error).strip().rpartition("\n")[2].strip())


def dismiss(workers: Sequence[Worker]) -> None:
    """Lets them remove their files and write their profiles, unless they are stuck."""
    closings = [worker.actor.close.remote() for worker in workers]
    try:
        if closings:
            ray.wait(closings, num_returns=len(closings), timeout=_SECONDS_TO_CLOSE)
    finally:
        for worker in workers:
            ray.kill(worker.actor)


class Hiring:
    def __init__(self, timeout: float, require_open: Callable[[], None]) -> None:
        """`require_open` is called during long waits, and raises to end them."""
        self._timeout, self._require_open = timeout, require_open

    def hire(self, jobs: Sequence[Job], colleagues: Sequence[Worker]) -> list[Worker]:
        """Starts a worker for each job, or else none. The colleagues are those already at work."""
        workers: list[Worker] = []
        try:
            self._place(jobs, colleagues, workers)
            self._load(workers, [*colleagues, *workers])
        except BaseException:
            dismiss(workers)
            raise
        return workers

    def _place(
        self, jobs: Sequence[Job], colleagues: Sequence[Worker], placed: list[Worker]
    ) -> None:
        def rank(job: Job) -> tuple[int, float, float]:
            return _placement.choosiness(job.settings.demand)

        everyone = [*(worker.job for worker in colleagues), *jobs]
        demands = [(job.stage, job.settings.demand) for job in everyone]
        _placement.require_room(demands)
        for _, wave in itertools.groupby(sorted(jobs, key=rank, reverse=True), rank):
            waiting: deque[tuple[Job, Any]] = deque()
            try:
                waiting.extend((job, _placement.launch(job.settings.demand)) for job in wave)
                while waiting:
                    placed.append(Worker(*waiting[0], self._await_place(*waiting[0], demands)))
                    waiting.popleft()
            finally:
                for _, actor in waiting:
                    ray.kill(actor)

    def _await_place(self, job: Job, actor: Any, demands: _placement.Demands) -> Place:
        demand, deadline = job.settings.demand, time.monotonic() + self._timeout
        answer = actor.place.remote()
        while (left := deadline - time.monotonic()) > 0:
            try:
                place: Place = ray.get(answer, timeout=min(left, _SECONDS_BETWEEN_CHECKS))
            except GetTimeoutError:
                self._require_open()
                _placement.require_room(demands)  # A node may have gone.
                continue
            except RayError as error:
                raise WorkerLostError(
                    f"the worker of stage {job.stage + 1} did not start ({last_line(error)}); "
                    "every node needs Kerf, in the Python that runs `ray start`",
                    "internal",
                ) from error
            if place.version == _core.version():
                return place
            raise Error(
                f"the node {place.address} has Kerf {place.version}, and this one has "
                f"{_core.version()}; install the same version on both",
                "unsupported",
            )
        reason = f"no node had that free within the timeout of {self._timeout:g} s"
        raise _placement.cannot_place(job.stage, demand, reason)

    def _load(self, workers: Sequence[Worker], everyone: Sequence[Worker]) -> None:
        """One worker opens its stage while the next receives."""
        cores = {node: offer.get("CPU", 0) for node, offer in _placement.offers().items()}
        answers = []
        for worker in workers:
            settings = worker.job.settings
            options = options_for_worker(settings.options, _share_of(worker, everyone, cores))
            worker.threads = options.intra_op_num_threads
            order = Order(worker.job.files.entry, options, settings.providers, settings.setup)
            answers.append(_prepare(worker, order))
        for index, worker in enumerate(workers):
            if self._get(worker, answers[index]) is None:
                self._send_files(worker)
                answers[index] = worker.actor.open.remote()
        for worker, answer in zip(workers, answers, strict=True):
            opened: Opened = self._get(worker, answer)
            worker.providers = opened.providers
            for warning in opened.warnings:
                warnings.warn(f"stage {worker.job.stage + 1}: {warning}", stacklevel=1)

    def _send_files(self, worker: Worker) -> None:
        under_way: deque[Any] = deque()
        try:
            for chunk in worker.job.files.chunks():
                under_way.append(worker.actor.receive.remote(chunk))
                worker.file_bytes += len(chunk.data)
                if len(under_way) == _CHUNKS_UNDER_WAY:
                    self._get(worker, under_way.popleft())
        except OSError as error:
            message = f"cannot read the files of stage {worker.job.stage + 1} ({error})"
            raise Error(f"{message}; open the pipeline again", "file") from None
        for answer in under_way:
            self._get(worker, answer)

    def _get(self, worker: Worker, answer: Any) -> Any:
        where = f"stage {worker.job.stage + 1}, on {worker.place.address}"
        try:
            while True:
                self._require_open()
                with suppress(GetTimeoutError):
                    value = ray.get(answer, timeout=_SECONDS_BETWEEN_CHECKS)
                    break
        except RayError as error:
            message = f"{where}: the worker failed while it loaded ({last_line(error)})"
            remedy = "if it ran out of memory, give it a memory budget"
            raise WorkerLostError(f"{message}; {remedy}", "internal") from error
        if isinstance(value, Error):
            raise Error(f"{where}: {value}", value.code)
        return value


def _prepare(worker: Worker, order: Order) -> Any:
    try:
        return worker.actor.prepare.remote(order)
    except TypeError as error:
        reason = _core.printable(str(error.__cause__ or error).partition("\n")[0])
        message = f"the setup function or the options cannot be sent to a node ({reason})"
        raise Error(f"{message}; they must be picklable") from None


def _share_of(worker: Worker, everyone: Sequence[Worker], cores: dict[str, float]) -> int:
    """The workers on a node that name no threads divide the cores that the others leave."""
    neighbours = [other for other in everyone if other.place.node == worker.place.node]
    named = [other.job.settings.options.intra_op_num_threads for other in neighbours]
    return max(1, int(cores.get(worker.place.node, 1) - sum(named)) // max(1, named.count(0)))
