"""Takes the time and the peak memory of commands, as whole processes."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# A process's peak starts from its parent's memory, so a small one runs each command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: float
    """The whole process's resident memory, in MiB."""
    fastest: float
    """Of several rounds, whose median is `seconds`."""


def launch(command: Command) -> Cost:
    """A command may give its own time, as a last line of "seconds" and a number."""
    printed = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *command], text=True)
    *earlier, last = printed.splitlines()
    seconds, peak = map(float, last.split())
    if earlier and earlier[-1].startswith("seconds "):
        seconds = float(earlier[-1].split()[1])
    return Cost(seconds, peak, seconds)


def costs(commands: Mapping[str, Command], output: Path, rounds: int) -> dict[str, Cost]:
    """The commands take turns. Each finds no `output`, and a disk that has nothing left to do."""
    samples: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            os.sync()
            samples[name].append(launch(command))
            shutil.rmtree(output, ignore_errors=True)
    return {
        name: Cost(
            statistics.median(c.seconds for c in runs),
            max(c.peak for c in runs),
            min(c.seconds for c in runs),
        )
        for name, runs in samples.items()
    }
