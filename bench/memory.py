"""The memory suite: peaks, start-up, budgets and leaks, beside ONNX Runtime on two threads.

Every figure comes from a fresh process. Memory is its resident size less what it held after its
imports, and time starts there too. Files are in the page cache, unless a column says cold.
"""

import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import large_model, models
from bench.engines import Settings
from bench.measure import relative_error, take_turns
from bench.tables import print_table
from bench.worker import EngineError, Worker
from bench.workloads import PROBES, SUITES, WORKLOADS, Results

THREADS = min(2, len(os.sched_getaffinity(0)))
BUDGETS_MIB = {"bert_base": 48, "resnet50": 32, "efficientnet_b4": 64, "yolov5s": 48}
LARGE_BUDGET_MIB = 128
MODELS = [*SUITES["headline"], "large"]


@dataclass(frozen=True)
class Start:
    milliseconds: float
    """For loading and the first run."""
    peak: float
    """In MiB, through a few more runs."""
    results: Results


@contextmanager
def process(engine: str, workload: str) -> Iterator[Worker]:
    with closing(Worker(engine, workload, THREADS, {})) as worker:
        yield worker


def start(engine: str, name: str, path: Path, settings: Settings, rounds: int = 1) -> Start:
    times, peaks = [], []
    for _ in range(rounds):
        with process(engine, name) as worker:
            seconds, results = worker.ask("start", path, THREADS, settings)
            worker.ask("time_runs", 2)
            times.append(seconds * 1e3)
            peaks.append(worker.ask("peak"))
    return Start(statistics.median(times), statistics.median(peaks), results)


def save_tuned(name: str, path: Path, folder: Path) -> Path:
    """ONNX Runtime's optimized model with external data, which it maps in place of reading."""
    tuned = folder / "tuned.onnx"
    settings = {
        "optimized_model_filepath": str(tuned),
        "log_severity_level": 3,
        "session.optimized_model_external_initializers_file_name": "tuned.data",
        "session.optimized_model_external_initializers_min_size_in_bytes": "1024",
    }
    start("onnxruntime", name, path, settings)
    return tuned


def evict(files: Iterable[Path]) -> None:
    """Takes the files out of the page cache, but for the pages that a process has mapped."""
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Suite:
    def __init__(self, rounds: int, seconds: float) -> None:
        self.rounds, self.seconds = rounds, seconds
        self.peaks: dict[str, dict[str, float]] = {}
        self.startups: dict[str, dict[str, float]] = {}
        self.predictions: dict[str, dict[str, float]] = {}
        self.budgets: dict[str, dict[str, float]] = {}
        self.cold: dict[str, dict[str, float]] = {}
        self.large: dict[str, dict[str, float]] = {}
        self.residues: dict[str, dict[str, float]] = {}
        self.errors: dict[str, float] = {}

    def check(self, name: str, expected: Results, actual: Results) -> None:
        by_column = name in WORKLOADS and WORKLOADS[name].by_column
        errors = [relative_error(*pair, by_column) for pair in zip(expected, actual, strict=True)]
        self.errors[name] = max(self.errors.get(name, 0), *errors)

    def measure_model(self, name: str, path: Path, folder: Path) -> None:
        import kerf

        tuned = save_tuned(name, path, folder)  # It also brings the model into the page cache.
        cached = {"cache_dir": str(folder / "cache")}
        start("kerf", name, path, cached)
        os.sync()  # Or the disk's work on those files would fall into the times.
        starts = {
            "Kerf": start("kerf", name, path, {}, self.rounds),
            "Kerf, cached": start("kerf", name, path, cached, self.rounds),
            "ORT": start("onnxruntime", name, path, {}, self.rounds),
            "ORT, tuned": start(
                "onnxruntime", name, tuned, {"graph_optimization_level": 0}, self.rounds
            ),
        }
        for setup in "Kerf", "Kerf, cached":
            self.check(name, starts["ORT"].results, starts[setup].results)
        self.peaks[name] = {setup: figures.peak for setup, figures in starts.items()}
        self.startups[name] = {setup: figures.milliseconds for setup, figures in starts.items()}

        shapes = {key: array.shape for key, array in next(WORKLOADS[name].feeds(0)).items()}
        memory = kerf.info(path, shapes=shapes, options=kerf.SessionOptions(THREADS))["memory"]
        self.predictions[name] = {
            "Smallest budget": memory["smallest_budget_bytes"] / 2**20,
            "Predicted": memory["predicted_peak_bytes"] / 2**20,
            "Measured": starts["Kerf"].peak,
        }
        if name in BUDGETS_MIB:
            self.measure_budget(name, path, folder / "budgeted")

    def measure_budget(self, name: str, path: Path, cache: Path) -> None:
        settings = {"cache_dir": str(cache), "memory_budget": BUDGETS_MIB[name] << 20}
        filling = start("kerf", name, path, settings)
        os.sync()
        with process("kerf", name) as ours, process("onnxruntime", name) as theirs:
            _, expected = theirs.ask("start", path, THREADS)
            self.check(name, expected, ours.ask("start", path, THREADS, settings)[1])
            times = take_turns({"Kerf": ours, "ORT": theirs}, WORKLOADS[name], self.seconds)
            self.budgets[name] = {
                "Budget, MiB": BUDGETS_MIB[name],
                "Peak, MiB": ours.ask("peak"),
                "Peak while the cache is filled": filling.peak,
                "Kerf, ms": times["Kerf"] * 1e3,
                "ORT with no limit, ms": times["ORT"] * 1e3,
            }

        files = [path, *(file for file in cache.rglob("*") if file.is_file())]
        evict(files)
        with process("kerf", name) as worker:
            first, _ = worker.ask("start", path, THREADS, settings)
            read = worker.ask("read_from_disk")
            evict(files)
            (later,) = worker.ask("time_runs", 1)
            self.cold[name] = {
                "Load and first run, ms": first * 1e3,
                "Read from disk, MiB": read,
                "A later run, ms": later * 1e3,
                "Read for it, MiB": worker.ask("read_from_disk") - read,
                "Peak, MiB": worker.ask("peak"),
            }

    def measure_large(self, folder: Path) -> None:
        if shutil.disk_usage(folder).free < 4 << 30:
            sys.exit(f"the large model needs 4 GiB in {folder.parent}; set KERF_CACHE elsewhere")
        path = folder / "large.onnx"
        expected = large_model.generate(path, next(PROBES["large"].feeds(0))["input"])
        os.sync()
        with process("kerf", "large") as worker:
            settings = {"memory_budget": LARGE_BUDGET_MIB << 20}
            first, results = worker.ask("start", path, THREADS, settings)
            self.check("large", [expected], results)
            self.large["large"] = {
                "Budget, MiB": LARGE_BUDGET_MIB,
                "Load and first run, ms": first * 1e3,
                "A later run, ms": worker.ask("time_runs", 1)[0] * 1e3,
                "Peak, MiB": worker.ask("peak"),
            }

    def measure_residue(self, title: str, workload: str, path: Path, runs: int) -> None:
        with process("kerf", workload) as worker:
            worker.ask("start", path, THREADS)
            row = {"After one": worker.ask("resident")}
            for column, count in ("After a quarter", runs // 4), ("After all", runs - runs // 4):
                worker.ask("time_runs", count)
                row[column] = worker.ask("resident")
            worker.ask("close_session")
            self.residues[title] = {**row, "Closed": worker.ask("resident")}

    def measure(self, name: str, path: Path | None, folder: Path) -> None:
        if path is None:
            return self.measure_large(folder)
        self.measure_model(name, path, folder)
        if name == "mobilenet_v3":
            self.measure_residue(f"{name}, 10,000 runs", name, path, 10_000)
        if name == "minilm":
            self.measure_residue(f"{name}, 200 shapes", "many_shapes", path, 200)

    def print_tables(self) -> None:
        print_table(
            "Peak memory with no budget, in MiB",
            self.peaks,
            {"Kerf / ORT": ("Kerf", "ORT"), "Kerf / tuned": ("Kerf", "ORT, tuned")},
        )
        print_table(
            "Load and first run, in ms",
            self.startups,
            {"ORT / Kerf": ("ORT", "Kerf"), "ORT / cached": ("ORT", "Kerf, cached")},
        )
        print_table(
            "Under a budget, with a warm cache",
            self.budgets,
            {"Kerf / ORT": ("Kerf, ms", "ORT with no limit, ms")},
        )
        print_table("The same, with the files cold before each run", self.cold, {})
        print_table("A model of 3 GiB, with no cache", self.large, {})
        print_table(
            "What `kerf info` predicts, in MiB",
            self.predictions,
            {"Predicted / measured": ("Predicted", "Measured")},
        )
        print_table("Resident memory over time, in MiB", self.residues, {})


def run_suite(names: Sequence[str], rounds: int, seconds: float, tolerance: float) -> bool:
    """Returns whether every model ran, within the tolerance and within its budget."""
    paths = models.fetch(name for name in names if name != "large")
    models.cache_folder().mkdir(parents=True, exist_ok=True)
    suite, faults = Suite(rounds, seconds), []
    for name in names:
        print(f"{name}...", file=sys.stderr)
        # The usual temporary folder may be in memory, where no file is ever cold.
        with tempfile.TemporaryDirectory(dir=models.cache_folder()) as folder:
            try:
                suite.measure(name, paths.get(name), Path(folder))
            except EngineError as error:
                faults.append(f"{name} failed: {error}")
    suite.print_tables()
    for name, row in (suite.budgets | suite.large).items():
        if max(value for key, value in row.items() if key.startswith("Peak")) > row["Budget, MiB"]:
            faults.append(f"{name} is over its budget")
    faults += [f"{name} is off by {e:.1e}" for name, e in suite.errors.items() if e > tolerance]
    print(f"\nKerf's largest error: {max(suite.errors.values(), default=0):.1e}", *faults, sep="\n")
    return not faults
