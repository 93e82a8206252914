"""A stream of inputs, as a generator of its results."""

import atexit
import inspect
import weakref
from collections.abc import Generator, Iterator
from typing import Any

from kerf import _core
from kerf._arrays import to_python

Results = Generator[list[Any], None, None]

_open_streams: weakref.WeakSet[Results] = weakref.WeakSet()


def results_of(
    session: _core.Session,
    inputs: Iterator[dict[str, _core.Tensor]],
    names: list[str],
    concurrent_runs: int,
) -> Results:
    def next_inputs() -> dict[str, _core.Tensor] | None:
        return next(inputs, None)

    def generate() -> Results:
        stream = _core.run_stream(session, next_inputs, names, concurrent_runs)
        try:
            while (results := stream.next()) is not None:
                yield [to_python(result) for result in results]
        finally:
            stream.close()

    generator = generate()
    _open_streams.add(generator)
    return generator


@atexit.register
def _close_streams() -> None:
    """Later in the interpreter's exit, a run with a custom operator could never finish."""
    for generator in list(_open_streams):
        if inspect.getgeneratorstate(generator) == inspect.GEN_SUSPENDED:
            generator.close()
