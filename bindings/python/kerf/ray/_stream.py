"""A stream of inputs, as an iterator over its results."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from kerf._arrays import Feed
from kerf._error import Error
from kerf.ray._flight import Flight


class Stream:
    """What `Pipeline.map` returns. Unlike a generator, it goes on after raising an input's Error.

    Dropping it closes it.
    """

    def __init__(
        self,
        feeds: Iterator[Feed],
        start: Callable[[Feed], Flight | Error],
        in_flight: int,
        returns_errors: bool,
    ) -> None:
        self._feeds: Iterator[Feed] | None = feeds
        self._start, self._in_flight, self._returns_errors = start, in_flight, returns_errors
        self._pending: deque[Flight | Error] = deque()
        self._ending: Exception | None = None

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Any:
        try:
            outcome = self._next_outcome()
        except BaseException:
            self.close()
            raise
        if isinstance(outcome, Error) and not self._returns_errors:
            try:
                raise outcome
            finally:
                del outcome  # Or a cycle would keep a dropped stream running.
        return outcome

    def close(self) -> None:
        """Stops the runs in flight, and reads no more feeds."""
        self._feeds = self._ending = None
        while self._pending:
            if isinstance(flight := self._pending.pop(), Flight):
                flight.stop()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _next_outcome(self) -> list[Any] | Error:
        self._read_feed()
        # A slow source, such as a camera, must not hold back a result that is there.
        while self._has_room() and not self._is_first_ready():
            self._read_feed()
        if not self._pending:
            raise self._ending or StopIteration
        first = self._pending.popleft()
        return first if isinstance(first, Error) else first.outcome()

    def _has_room(self) -> bool:
        return self._feeds is not None and len(self._pending) < self._in_flight

    def _is_first_ready(self) -> bool:
        return isinstance(self._pending[0], Error) or self._pending[0].has_landed()

    def _read_feed(self) -> None:
        """An error that ends the stream waits for its turn."""
        if self._feeds is None:
            return
        try:
            self._pending.append(self._start(next(self._feeds)))
        except StopIteration:
            self._feeds = None
        except Exception as error:
            self._feeds, self._ending = None, error
