"""How models and reports look at a prompt and in a notebook. Names from a model stay text."""

import html
import json
from collections.abc import Iterable, Sequence
from typing import Any

from kerf import _core

MOST_ROWS = 30
"""Of a table that describes a model, which may have thousands of weights."""


def format_type(dtype: str, shape: Sequence[int | str | None] | None) -> str:
    """Such as "float32[batch, 3, ?]"."""
    sizes = ["..."] if shape is None else ["?" if size is None else str(size) for size in shape]
    return f"{dtype}[{', '.join(sizes)}]"


def _cells(tag: str, cells: Iterable[object]) -> str:
    texts = (html.escape(_core.printable(str(cell))) for cell in cells)
    return "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts)


def html_table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The first rows under a heading, or nothing if there are none."""
    if not rows:
        return ""
    shown = list(rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        shown.append([f"and {len(rows) - MOST_ROWS} more"])
    lines = [_cells("th", heading), *(_cells("td", row) for row in shown)]
    # The class keeps MathJax from reading dollar signs in names.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'
    )


class PrintedReport(dict[str, Any]):
    """The dict that a command prints with `--json`. It shows itself as the command does without."""

    def __init__(self, rendered: tuple[str, str]) -> None:
        super().__init__(json.loads(rendered[0]))
        self._text = rendered[1].rstrip("\n")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"
