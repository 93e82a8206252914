"""Runs clang-tidy on the C++ files of a finished Ninja build.

A file that passes is remembered in $KERF_CACHE by everything that could change the verdict, so it
is not checked again, in this checkout or in another.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_dependencies(build: Path) -> dict[str, list[Path]]:
    """For each object file, its source and every header that the compiler read for it."""
    dependencies = {}
    for block in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        title, *files = block.splitlines()
        dependencies[title.split(":")[0]] = [build / file.strip() for file in files]
    return dependencies


def main(build: Path) -> int:
    passed = Path(os.environ["KERF_CACHE"]) / "clang-tidy"
    passed.mkdir(parents=True, exist_ok=True)
    version = output_of("clang-tidy", "--version")
    dependencies = read_dependencies(build)

    def check(entry: dict[str, str]) -> bool:
        source = Path(entry["file"])
        words = entry["command"].split()
        settings = [folder / ".clang-tidy" for folder in source.parents]
        files = [*filter(Path.exists, settings), *dependencies[words[words.index("-o") + 1]]]
        key = [version, entry["command"].replace(str(ROOT), ""), *map(digest_of, files)]
        mark = passed / hashlib.sha256("\n".join(key).encode()).hexdigest()
        if mark.exists():
            return True
        command = ["clang-tidy", "--quiet", "-p", str(build), str(source)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 0:
            mark.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    entries = json.loads((build / "compile_commands.json").read_text())
    ours = [entry for entry in entries if not Path(entry["file"]).is_relative_to(ROOT / "build")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(check, ours))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
