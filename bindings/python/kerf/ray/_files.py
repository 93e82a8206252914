"""A pipeline's files, as the driver reads them to send them."""

import hashlib
import itertools
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os.path import normpath
from pathlib import Path
from typing import Any

from kerf._error import Error
from kerf._integrity import verify
from kerf._model import Stages, open_pipeline
from kerf._options import SessionOptions
from kerf._paths import PathLike, is_path, to_path
from kerf.ray._routes import Wiring

_CHUNK_BYTES = 8 << 20
_TEXT_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)

Entry = dict[str, Any]
"""A stage, as pipeline.json lists it."""


@dataclass(frozen=True)
class Chunk:
    file: str
    offset: int
    data: bytes


def _listed_files(entry: Entry) -> list[Entry]:
    data = entry.get("data")
    return [entry, data] if isinstance(data, dict) and "file" in data else [entry]


class StageFiles:
    """They stay open, so that a restart finds them even if they have been replaced or deleted."""

    def __init__(self, folder: Path, entry: Entry, stack: ExitStack) -> None:
        self.entry = entry
        self._files = {}
        for listed in _listed_files(entry):
            name = listed["file"]
            if not isinstance(listed.get("sha256"), str) or not listed["sha256"]:
                message = f"the pipeline lists no sha256 for {name!r}; split the model again"
                raise Error(message, "invalid_model")
            require_inside(name)
            path = folder / normpath(name)
            # Links may lead as far as the stage's own does, as in a download cache.
            homes = folder.resolve(), (folder / entry["file"]).resolve().parent
            if not any(path.resolve().is_relative_to(home) for home in homes):
                raise _outside(name)
            if not path.is_file():
                raise FileNotFoundError(f"there is no file {name!r}")
            self._files[name] = stack.enter_context(path.open("rb"))

    def chunks(self) -> Iterator[Chunk]:
        """At least one of each file, in order. Only one thread at a time may take any."""
        for name, file in self._files.items():
            for offset in itertools.count(0, _CHUNK_BYTES):
                file.seek(offset)
                data = file.read(_CHUNK_BYTES)
                yield Chunk(name, offset, data)
                if len(data) < _CHUNK_BYTES:
                    break


def _outside(name: str) -> Error:
    message = f"the location {name!r} is outside the pipeline's folder"
    return Error(f"{message}; keep the files together, under relative names", "invalid_model")


def require_inside(name: str) -> None:
    """Refuses a name that does not stay below the folder that it is joined to."""
    path = Path(normpath(name))
    if "\0" in name or path.anchor or not path.parts or path.parts[0] == "..":
        raise _outside(name)


def _manifest_path(source: PathLike | Stages, stack: ExitStack) -> Path:
    if isinstance(source, Stages):
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="kerf-stages-"))
        return Path(source._pipeline.save(folder, ""))
    remedy = "give the folder that `kerf split` wrote, or the stages that kerf.split returns"
    if not is_path(source):
        raise Error(f"a {type(source).__name__} is no pipeline; {remedy}")
    path = Path(to_path(source))
    if path.is_dir():
        return path / "pipeline.json"
    if path.exists() and path.suffix not in (".json", ".JSON"):
        raise Error(f"{str(path)!r} is no pipeline; {remedy}")
    return path


def _stage_entries(text: bytes) -> list[Entry]:
    decoded = text.decode(json.detect_encoding(text), "surrogatepass")
    entries: list[Entry] = json.loads(_TEXT_OR_COMMENT.sub(r"\1", decoded))["stages"]
    return entries


class PipelineFiles:
    """The library opens the pipeline, which checks it and reads no weights, and lets go of it."""

    def __init__(self, source: PathLike | Stages, stack: ExitStack) -> None:
        """The files are closed, and temporary ones removed, with the stack."""
        self._path = _manifest_path(source, stack)
        self.wiring = Wiring(open_pipeline(self._path))
        try:
            self._text = self._path.read_bytes()
            entries = _stage_entries(self._text)
            self.stages = [StageFiles(self._path.parent, entry, stack) for entry in entries]
        except (OSError, ValueError) as error:
            message = f"cannot read the files of {str(self._path)!r} ({error})"
            raise Error(f"{message}; split the model again", "file") from None

    def require_trust(self, options: Sequence[SessionOptions]) -> None:
        """Checks the digests and public keys that the options name, against the whole pipeline.

        The manifest has every file's digest, so what vouches for it vouches for what nodes get.
        """
        if any(each.key is not None for each in options):
            message = "the stages reach the nodes as plain text, so a key is not accepted"
            raise Error(f"{message}; decrypt the pipeline first", "unsupported")
        demands = [(each.sha256, each.public_key) for each in options]
        for index, (sha256, key) in enumerate(demands):
            if (sha256, key) in [(None, None), *demands[:index]]:
                continue
            files = verify(self._path, sha256=sha256, key=key)["files"]
            if hashlib.sha256(self._text).hexdigest() not in [file["digest"] for file in files]:
                message = f"{str(self._path)!r} changed while it was read; open it again"
                raise Error(message, "mismatch")
