"""Runs one workload on one engine, in a process of its own that is stopped between requests."""

import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.engines import ENGINES, Settings
from bench.workloads import PROBES, WORKLOADS, Results


def resident_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


class Runner:
    """What happens in the process."""

    def __init__(self, engine: str, workload: str) -> None:
        self.workload = (WORKLOADS | PROBES)[workload]
        self.open_model = ENGINES[engine]()
        self.restart(seed=0)
        self.baseline = resident_mib("VmRSS")

    def start(
        self, path: Path, threads: int, settings: Settings | None = None
    ) -> tuple[float, Results]:
        """Returns the seconds that loading and the first run take, and the first results."""
        start = time.perf_counter()
        self.run = self.open_model(path, threads, settings or {})
        self.time_runs(1)
        return time.perf_counter() - start, self.results

    def restart(self, seed: int) -> None:
        self.feeds = self.workload.feeds(seed)
        self.feed = next(self.feeds)

    def time_runs(self, count: int) -> list[float]:
        times = []
        for _ in range(count):
            self.results: Results = ()
            start = time.perf_counter()
            self.results = self.run(self.feed)
            times.append(time.perf_counter() - start)
            self.feed = self.feeds.send(self.results)
        return times

    def peak(self) -> float:
        """In MiB above what the process held after its imports, as is the next."""
        return resident_mib("VmHWM") - self.baseline

    def resident(self) -> float:
        return resident_mib("VmRSS") - self.baseline

    def read_from_disk(self) -> float:
        """In MiB."""
        return resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512 / 2**20

    def close_session(self) -> None:
        del self.run, self.results

    def finish(self) -> tuple[float, Results]:
        """Returns the peak of memory in MiB, and the results for inputs not seen before."""
        memory = self.peak()
        self.restart(seed=1)
        self.time_runs(self.workload.checked_runs)
        return memory, self.results


class EngineError(Exception):
    pass


class Worker:
    """A Runner's process, pinned to as many cores as it has threads.

    Engines spin while they wait for work, and would take those cores from whichever has its turn.
    So the process runs only while it answers a request.
    """

    def __init__(
        self, engine: str, workload: str, threads: int, environment: Mapping[str, str]
    ) -> None:
        cores = sorted(os.sched_getaffinity(0))[-threads:]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", engine, workload],
            env={**os.environ, **environment, "OPENBLAS_NUM_THREADS": "1"},  # Or NumPy's spin.
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls one of the Runner's methods."""
        self.process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self.process.stdin)
            self.process.stdin.flush()
            error, answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            raise EngineError(f"its process ended with status {self.process.wait()}") from None
        self.process.send_signal(signal.SIGSTOP)
        if error:
            raise EngineError(error)
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def serve(engine: str, workload: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What an engine prints is no answer.
    runner = Runner(engine, workload)
    with suppress(EOFError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            try:
                # Earlier protocols copy an array, which would count towards the peak.
                pickle.dump((None, getattr(runner, method)(*arguments)), answers, protocol=5)
            except Exception as error:
                pickle.dump((repr(error), None), answers)
            answers.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
