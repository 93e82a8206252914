"""A pipeline's workers: whose turn it is, replacing the dead, and what each stage has done."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError

from kerf._error import Error
from kerf.ray._actor import Receipt
from kerf.ray._cluster import Connection
from kerf.ray._hiring import Hiring, Job, Worker, WorkerLostError, dismiss, last_line

_MOST_STARTS = 3
_MOST_REPAIRS = 8
"""In a row, so that workers that die of themselves end in an error."""


@dataclass
class _Stage:
    job: Job
    workers: list[Worker] = field(default_factory=list)
    turns: int = 0
    runs: int = 0
    seconds: float = 0
    bytes_received: int = 0
    bytes_sent: int = 0
    file_bytes: int = 0
    restarts: int = 0


def _answers(worker: Worker) -> bool:
    try:
        ray.get(worker.actor.place.remote())
    except RayError:
        return False
    return True


class Crew:
    """Any thread may use it, within `at_work`."""

    def __init__(self, connection: Connection, jobs: Sequence[Job], timeout: float) -> None:
        self._connection = connection
        self._stages = [_Stage(job) for job in jobs]
        self._hiring = Hiring(timeout, self.require_open)
        self._repairing = threading.Lock()
        self._state = threading.Condition()
        self._users: list[int] = []
        self._is_closed = False
        self._reruns = 0
        self._hire([job for job in jobs for _ in range(job.settings.replicas)])

    @property
    def workers(self) -> list[Worker]:
        with self._state:
            return [worker for stage in self._stages for worker in stage.workers]

    def require_open(self) -> None:
        if self._is_closed:
            raise Error("the pipeline is closed; open another", "cancelled")

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Keeps the connection to Ray from being closed meanwhile."""
        with self._state:
            self.require_open()
            if not self._connection.is_live():
                message = "the pipeline's connection to Ray has ended, or is another process's"
                raise Error(f"{message}; open another pipeline", "cancelled")
            self._users.append(threading.get_ident())
        try:
            yield
        except RayError as error:
            raise Error(f"Ray failed: {last_line(error)}", "internal") from error
        finally:
            with self._state:
                self._users.remove(threading.get_ident())
                self._state.notify_all()

    def next_worker(self, index: int) -> Worker:
        """The replicas take turns. Raises if the stage has none, and can get none."""
        stage = self._stages[index]
        while True:
            with self._state:
                self.require_open()
                if stage.workers:
                    stage.turns += 1
                    return stage.workers[stage.turns % len(stage.workers)]
            with self._repairing:
                self._refill(stage)

    def repair(self) -> set[int]:
        """Replaces dead workers, also those that die meanwhile, and returns their stages."""
        repaired: set[int] = set()
        with self._repairing:
            for _ in range(_MOST_REPAIRS):
                if not (indices := self._remove_dead()):
                    break
                for index in sorted(indices):
                    self._refill(self._stages[index])
                repaired |= indices
        return repaired

    def record(self, index: int, receipt: Receipt) -> None:
        with self._state:
            stage = self._stages[index]
            stage.runs += 1
            stage.seconds += receipt.seconds
            stage.bytes_received += receipt.bytes_received
            stage.bytes_sent += receipt.bytes_sent

    def record_rerun(self) -> None:
        with self._state:
            self._reruns += 1

    def report(self) -> dict[str, Any]:
        with self._state:
            return {"stages": [_report_of(stage) for stage in self._stages], "reruns": self._reruns}

    def close(self) -> None:
        """Other threads' runs end with an Error."""
        with self._state:
            self._is_closed = True
        if self._connection.is_live():
            dismiss(self.workers)
            with self._state:
                self._state.wait_for(lambda: set(self._users) <= {threading.get_ident()})

    def _remove_dead(self) -> set[int]:
        self.require_open()
        dead = [worker for worker in self.workers if not _answers(worker)]
        with self._state:
            self.require_open()
            for worker in dead:
                self._stages[worker.job.stage].workers.remove(worker)
                ray.kill(worker.actor)  # It may only be out of reach.
        return {worker.job.stage for worker in dead}

    def _hire(self, jobs: Sequence[Job]) -> None:
        for attempt in range(1, _MOST_STARTS + 1):
            try:
                hired = self._hiring.hire(jobs, self.workers)
                break
            except WorkerLostError as error:
                if attempt == _MOST_STARTS:
                    raise Error(str(error), error.code) from error.__cause__
        with self._state:
            if not self._is_closed:
                for worker in hired:
                    self._stages[worker.job.stage].workers.append(worker)
                    self._stages[worker.job.stage].file_bytes += worker.file_bytes
                return
        dismiss(hired)
        self.require_open()

    def _refill(self, stage: _Stage) -> None:
        """A stage that still has a replica goes on without those that cannot be started."""
        failure = None
        for count in range(stage.job.settings.replicas - len(stage.workers), 0, -1):
            try:
                self._hire([stage.job] * count)
                stage.restarts += count
                break
            except Error as error:
                self.require_open()
                failure = error
        if failure and not stage.workers:
            raise failure
        if failure:
            message = f"stage {stage.job.stage + 1} goes on with fewer replicas: {failure}"
            warnings.warn(message, stacklevel=1)


def _report_of(stage: _Stage) -> dict[str, Any]:
    figures = "runs", "seconds", "bytes_received", "bytes_sent", "file_bytes", "restarts"
    workers = [
        {
            "node": worker.place.node,
            "address": worker.place.address,
            "pid": worker.place.pid,
            "threads": worker.threads,
            "providers": list(worker.providers),
        }
        for worker in stage.workers
    ]
    totals = {name: getattr(stage, name) for name in figures}
    return {"file": stage.job.files.entry["file"], **totals, "workers": workers}
