"""What runs on a node: one replica of one stage.

Kerf's errors are returned and not raised, so whatever Ray raises means that something was lost.
"""

import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ray

from kerf import _core
from kerf._arrays import by_name, to_python, to_tensors
from kerf._error import Error
from kerf._options import Providers, RunOptions, SessionOptions, to_stop_options
from kerf._session import open_session
from kerf.ray._files import Chunk, Entry
from kerf.ray._inbox import Inbox, manifest_in, name_of
from kerf.ray._settings import Setup

CONTROL = "control"
"""The concurrency group of the calls that must not wait for a run."""

_INLINED_BYTES = 100 << 10
"""Ray hands a smaller result to the caller, and a larger one straight to whoever reads it."""
_MOST_REMEMBERED_STOPS = 4096


@dataclass(frozen=True)
class Place:
    node: str
    address: str
    pid: int
    version: str


@dataclass(frozen=True)
class Order:
    entry: Entry
    options: SessionOptions
    providers: Providers | None
    setup: Setup | None


@dataclass(frozen=True)
class Opened:
    providers: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Receipt:
    seconds: float
    bytes_received: int
    bytes_sent: int


def _bytes_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return sum(map(_bytes_of, value.flat)) if value.dtype == object else value.nbytes
    if isinstance(value, str):
        return len(value.encode(errors="surrogatepass"))
    if isinstance(value, Mapping):
        return sum(_bytes_of(key) + _bytes_of(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(map(_bytes_of, value))
    return 0 if value is None else 8


def _tensor_bytes(tensors: Mapping[str, Any]) -> int:
    return sum(map(_bytes_of, tensors.values()))


def _kept_folder(order: Order) -> Path | None:
    """The weight cache knows a model by its file, which must therefore stay."""
    if order.options.cache_dir:
        with suppress(OSError):
            stages = Path(order.options.cache_dir, "stages")
            stages.mkdir(parents=True, exist_ok=True)
            if os.access(stages, os.W_OK):
                return stages / name_of(order.entry)
    return None


def _cannot_store(error: OSError) -> Error:
    message = f"cannot store the stage's files ({error})"
    return Error(f"{message}; make room, or set TMPDIR for `ray start`", "file")


class StageActor:
    def __init__(self) -> None:
        self._inbox: Inbox | None = None
        self._session: _core.Session | None = None
        self._busy = threading.Lock()
        self._running: tuple[int, RunOptions] = (-1, RunOptions())
        self._stopped: deque[int] = deque(maxlen=_MOST_REMEMBERED_STOPS)
        self._is_closed = False

    @ray.method(concurrency_group=CONTROL)
    def place(self) -> Place:
        node = ray.get_runtime_context().get_node_id()
        address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        return Place(node, address, os.getpid(), _core.version())

    def prepare(self, order: Order) -> Opened | Error | None:
        """Opens the stage if the node has kept it. None asks for its files."""
        self._order, self._kept = order, _kept_folder(order)
        try:
            if order.setup:
                order.setup()
        except Exception as error:
            return Error(f"the setup function failed: {error!r}")
        if self._kept and self._kept.exists():
            outcome = self._open_from(self._kept)
            if self._kept.exists():
                return outcome
        try:
            self._inbox = Inbox(order.entry, self._kept.parent if self._kept else None)
        except OSError as error:
            return _cannot_store(error)
        return None

    def receive(self, chunk: Chunk) -> Error | None:
        with self._busy:
            try:
                if self._inbox:
                    self._inbox.write(chunk)
            except OSError as error:
                return _cannot_store(error)
            except Error as error:
                return error
            return None

    def open(self) -> Opened | Error:
        """Temporary files are gone when this returns, so that a kill leaves none."""
        with self._busy:
            if self._inbox is None:
                return Error("the pipeline is closed", "cancelled")
            try:
                if self._kept:
                    self._inbox.keep_as(self._kept)
                return self._open_from(self._kept or self._inbox.folder)
            except OSError as error:
                return _cannot_store(error)
            finally:
                self._remove_inbox()

    def run(
        self,
        ticket: int,
        time_limit: float | None,
        names: list[list[str]],
        relayed: list[bool],
        *parcels: Any,
    ) -> tuple[Any, ...]:
        """Returns a Receipt or an Error, and then a parcel for each list of names.

        A parcel is a dict of tensors, a reference to one, or None after an earlier stage's Error.
        """
        nothing = [None] * len(names)
        if any(parcel is None for parcel in parcels):
            return None, *nothing
        inputs: dict[str, Any] = {}
        for parcel in parcels:
            inputs |= ray.get(parcel) if isinstance(parcel, ray.ObjectRef) else parcel
        start = time.perf_counter()
        try:
            tensors = self._compute(ticket, time_limit, inputs, {n for ns in names for n in ns})
        except Error as error:
            return error, *nothing
        receipt = Receipt(time.perf_counter() - start, *map(_tensor_bytes, (inputs, tensors)))
        results = [{name: tensors[name] for name in group} for group in names]
        return receipt, *(
            ray.put(parcel) if is_relayed and _tensor_bytes(parcel) < _INLINED_BYTES else parcel
            for parcel, is_relayed in zip(results, relayed, strict=True)
        )

    @ray.method(concurrency_group=CONTROL)
    def stop(self, ticket: int) -> None:
        """Ends that run, whether it is under way or still to come."""
        self._stopped.append(ticket)
        running, options = self._running
        if running == ticket:
            options.terminate = True

    @ray.method(concurrency_group=CONTROL)
    def close(self) -> None:
        """The session writes its profile, if it has one, as it goes."""
        self._is_closed = True
        self._running[1].terminate = True
        with self._busy:
            self._remove_inbox()
            self._session = None

    def _open_from(self, folder: Path) -> Opened | Error:
        """Removes the folder if its files are at fault."""
        order = self._order
        try:
            session = open_session(manifest_in(folder, order.entry), order.options, order.providers)
        except Error as error:
            if error.code in ("file", "mismatch", "invalid_model"):
                shutil.rmtree(folder, ignore_errors=True)
            reason = str(error).removeprefix(f"cannot open '{manifest_in(folder, order.entry)}': ")
            return Error(reason, error.code)
        self._session = session
        self._inputs = by_name(session.model().inputs())
        self._usual = [info.name for info in session.model().stages()[0].outputs()]
        return Opened(session.providers(), session.warnings())

    def _compute(
        self, ticket: int, time_limit: float | None, inputs: dict[str, Any], wanted: set[str]
    ) -> dict[str, Any]:
        # In the stage's own order, if these are its outputs, so that its usual program serves.
        names = self._usual if wanted == set(self._usual) else sorted(wanted)
        options = RunOptions(time_limit=time_limit)
        self._running = ticket, options
        with self._busy:
            if self._session is None or self._is_closed or ticket in self._stopped:
                raise Error("the run was cancelled", "cancelled")
            tensors = to_tensors(inputs, self._inputs)
            results = self._session.run(tensors, names, *to_stop_options(options))
        return dict(zip(names, map(to_python, results), strict=True))

    def _remove_inbox(self) -> None:
        if self._inbox:
            self._inbox.remove()
            self._inbox = None
