"""Checks that no two C++ files of one folder have a local name in common.

Release builds compile each folder as one file, where two such names would clash, or else overload
each other unnoticed.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The kernels are compiled one by one.
FOLDERS = sorted({file.parent for file in ROOT.glob("src/**/*.cc")} - {ROOT / "src/kernels"})
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.DOTALL | re.MULTILINE)
# clang-format starts a declaration at the margin, and indents all that is inside it. Aliases may
# repeat, since the compiler refuses those that differ.
DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|enum|concept) (\w+)[ ;]"
    r"|(?!template|static_assert|using|namespace)[\w\[][^=(\n]*?(?<![:\w])(\w+)(?:\(| =|\{))",
    re.MULTILINE,
)


def local_names(file: Path) -> set[str]:
    blocks = UNNAMED_NAMESPACE.findall(file.read_text())
    return {kind or other for block in blocks for kind, other in DECLARATION.findall(block)}


def main() -> int:
    clashes = 0
    for folder in FOLDERS:
        owners = defaultdict(list)
        for file in sorted(folder.glob("*.cc")):
            for name in local_names(file):
                owners[name].append(file.name)
        for name, files in sorted(owners.items()):
            if len(files) > 1:
                print(f"{folder.relative_to(ROOT)}: {name} is in {' and '.join(files)}; rename one")
                clashes += 1
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
