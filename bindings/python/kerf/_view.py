"""`kerf view`, and the page of `kerf diff`, as functions."""

import html
import sys
from pathlib import Path

from kerf import _core
from kerf._commands import Report
from kerf._display import PrintedReport
from kerf._model import PipelineSource, open_pipeline, path_or_pipeline
from kerf._paths import PathLike, to_path
from kerf._samples import Dims, Shapes, sample_options


class Page:
    """One HTML document that draws a model. A notebook shows it in place."""

    def __init__(self, handle: _core.Page) -> None:
        self._handle = handle

    @property
    def html(self) -> str:
        """The whole page, which needs no other file."""
        return self._handle.html()

    def save(self, path: PathLike) -> None:
        """Writes `html` to a file."""
        self._handle.save(to_path(path))

    def open(self) -> Path:
        """Shows it in a browser, and returns the temporary file that it is in."""
        return Path(self._handle.open())

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts allow-downloads" '
            'allow="clipboard-write" style="width: 100%; height: 640px; border: 0"></iframe>'
        )


def view(
    model: PipelineSource,
    output: PathLike | None = None,
    *,
    profile: PathLike | None = None,
    statistics: bool = True,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
) -> Page:
    """Draws a model or a pipeline, and saves the page as `output`.

    Without `output` it opens a browser, or in a notebook shows the page in place. `profile` is a
    trace whose times colour the nodes. Without `statistics`, the weights are not read.
    """
    samples = sample_options({}, shapes, dims)
    trace = "" if profile is None else to_path(profile)
    page = Page(_core.view(path_or_pipeline(model), samples, trace, bool(statistics)))
    if output is not None:
        page.save(output)
    elif "ipykernel" not in sys.modules:
        page.open()
    return page


def export_graph_diff(a: PipelineSource, b: PipelineSource, output: PathLike) -> Report:
    """Saves a page that draws `b` with its differences from `a`. Returns `kerf.diff`'s report."""
    return PrintedReport(_core.export_diff(open_pipeline(a), open_pipeline(b), to_path(output)))
