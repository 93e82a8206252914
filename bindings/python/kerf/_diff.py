"""`kerf diff` as a function."""

from kerf import _core
from kerf._commands import Report
from kerf._display import PrintedReport
from kerf._model import PipelineSource, open_pipeline


def diff(a: PipelineSource, b: PipelineSource) -> Report:
    """The nodes, attributes, shapes and weights that are added, removed or changed from `a` to `b`.

    Nothing is run, and nodes are matched by structure where their names differ. Look at the
    report's "identical", "same_structure" and "same_weights", or print it.
    """
    return PrintedReport(_core.diff(open_pipeline(a), open_pipeline(b)))
