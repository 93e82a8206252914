"""Times the viewer: writing a page, drawing it in Chromium, and opening all its groups.

Run it as `./dev bench view [MODEL...]`. Each figure is the median of fresh browser contexts.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

import kerf
from bench import models
from bench.browser import WINDOW, chromium, load
from bench.long_graphs import write_large_graph
from bench.tables import print_heading, print_row

MODELS = ["yolov5s", "minilm", "bert_base"]

OPEN_ALL = """async () => {
  const start = performance.now();
  document.querySelector("[aria-label='Open all groups']").click();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""


def measure(browser: Browser, model: Path, file: Path) -> tuple[float, float, float]:
    start = time.perf_counter()
    kerf.view(model, file)
    written = time.perf_counter() - start
    with browser.new_context(viewport=WINDOW) as context:
        page = context.new_page()
        return written, load(page, file), page.evaluate(OPEN_ALL)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench view", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names of models, or files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    fetched = models.fetch(name for name in arguments.models if not Path(name).is_file())
    paths = {Path(name).stem: fetched.get(name, Path(name)) for name in arguments.models}

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, is_regular in ("repeated blocks", True), ("random graph", False):
            paths[name] = write_large_graph(Path(folder, name), 10_000, is_regular=is_regular)
        file = Path(folder, "page.html")
        columns = ["Nodes", "Page, KiB", "Written, s", "Drawn, s", "All opened, s"]
        print_heading(f"The viewer in Chromium {browser.version}", columns)
        for name, path in paths.items():
            rounds = [measure(browser, path, file) for _ in range(arguments.rounds)]
            times = [f"{statistics.median(column):.2f}" for column in zip(*rounds, strict=True)]
            print_row(
                [name, str(len(kerf.load(path).nodes)), str(file.stat().st_size >> 10), *times]
            )


if __name__ == "__main__":
    main()
