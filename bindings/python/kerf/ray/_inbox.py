"""Where a node puts the files of its stage."""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from os.path import normpath
from pathlib import Path

from kerf.ray._files import Chunk, Entry, require_inside

_PREFIX = "kerf-ray-"


def _manifest_of(entry: Entry) -> bytes:
    """The stage as a pipeline of its own, so that the library checks its digests as it opens it."""
    names = {key: entry[key] for key in ("inputs", "outputs")}
    return json.dumps({"format": 1, **names, "stages": [entry]}, sort_keys=True).encode()


def name_of(entry: Entry) -> str:
    """It is another for any other stage, and so cannot be that of one of the stage's files."""
    return hashlib.sha256(_manifest_of(entry)).hexdigest()


def manifest_in(folder: Path, entry: Entry) -> Path:
    return folder / f"{name_of(entry)}.json"


def _remove_abandoned(parent: Path) -> None:
    """Those of workers that were killed while they received. Empty ones may await their lock."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if any(folder.glob("*.json")):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)


class Inbox:
    """A new private folder, which is locked for as long as its process needs it."""

    def __init__(self, entry: Entry, parent: Path | None) -> None:
        """Without a parent, it is among the temporary files."""
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        self._lock = os.open(self.folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        _remove_abandoned(self.folder.parent)
        manifest_in(self.folder, entry).write_bytes(_manifest_of(entry))

    def write(self, chunk: Chunk) -> None:
        require_inside(chunk.file)
        path = self.folder / normpath(chunk.file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(chunk.offset)
            file.write(chunk.data)

    def keep_as(self, folder: Path) -> None:
        """Leaves that folder as it is if another worker has been quicker."""
        try:
            self.folder.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise

    def remove(self) -> None:
        """A session that has the files mapped keeps them."""
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)
