"""Runs libFuzzer on Kerf's readers and its engine, under AddressSanitizer and UBSan.

What the fuzzers learn is kept in $KERF_CACHE/fuzz for the next run. A finding is written to
build/fuzz, beside the log. Once it is mended, move it to tests/fuzz/findings/TARGET.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import LARGEST_MODEL, SOURCES

ROOT = Path(__file__).resolve().parent.parent.parent
FUZZER = ROOT / "build/sanitize/tests/fuzz/kerf_fuzzer"
OUTPUT = ROOT / "build/fuzz"
STORE = Path(os.environ["KERF_CACHE"]) / "fuzz"


def seed_folder(target: str) -> Path:
    source = SOURCES[target]
    folder = STORE / f"seeds-{source.__name__}"
    if not folder.exists():
        seeds = list(source())
        folder.mkdir(parents=True)
        for seed in seeds:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return folder


def fuzz(target: str, seconds: int) -> bool:
    """Returns whether it ran for all that time, and found nothing."""
    corpus, log = STORE / target, OUTPUT / f"{target}.log"
    corpus.mkdir(exist_ok=True)
    command = [
        *(FUZZER, corpus, seed_folder(target), f"-artifact_prefix={OUTPUT}/{target}-"),
        *(f"-max_total_time={seconds}", f"-max_len={LARGEST_MODEL}", "-timeout=20"),
        # Rating the inputs' rarity, and looking for leaks early, would take most of the time.
        *("-entropic=0", "-detect_leaks=0", "-rss_limit_mb=6000"),
    ]
    with log.open("w") as file:
        process = subprocess.Popen(
            command, env=os.environ | {"KERF_FUZZ_TARGET": target}, stderr=file
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        print(f"{target}: a finding; see {log}", flush=True)
        return False
    runs, edges = re.findall(r"#(\d+)\sDONE\s+cov: (\d+)", log.read_text(errors="replace"))[-1]
    print(
        f"{target}: no finding in {int(runs):,} inputs, which reached {int(edges):,} edges "
        f"in {usage.ru_utime + usage.ru_stime:.0f} s of processor time",
        flush=True,
    )
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SOURCES)}")
    parser.add_argument("--minutes", type=float, default=10, help="for each target (default: 10)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at a time")
    arguments = parser.parse_args()
    targets = arguments.targets or list(SOURCES)
    if unknown := set(targets) - set(SOURCES):
        parser.error(f"there is no target {', '.join(unknown)}; choose from {', '.join(SOURCES)}")
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for target in targets:
        seed_folder(target)
    seconds = max(round(arguments.minutes * 60), 1)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(lambda target: fuzz(target, seconds), targets))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
