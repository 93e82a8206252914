"""Paths, and the keys and digests that go with the files there."""

import os
from typing import Any, TypeAlias

from kerf import _core
from kerf._error import Error

PathLike: TypeAlias = str | os.PathLike[str]
Key: TypeAlias = PathLike | bytes
"""The path of a key's file, or its contents as bytes."""


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def to_path(path: Any) -> str:
    if not is_path(path) or "\0" in os.fsdecode(path):
        raise Error(f"{path!r} is no path; give a str or a pathlib.Path")
    return os.fsdecode(path)


def to_key(key: Key | None) -> str | None:
    """No message shows the argument, which may be the secret itself."""
    if key is None:
        return None
    if isinstance(key, bytes | bytearray):
        return bytes(key).decode("utf-8", "surrogateescape")
    if not is_path(key) or "\0" in os.fsdecode(key):
        raise Error("a key must be the path of its file, or its contents as bytes")
    return _core.read_key(to_path(key))


def to_digest(digest: str | None) -> str | None:
    if digest is not None and not isinstance(digest, str):
        raise Error(f"the digest is {digest!r}; give its hexadecimal digits as a str")
    return digest


def to_trust(sha256: str | None, public_key: Key | None, key: Key | None) -> _core.Trust:
    return _core.Trust(to_digest(sha256), to_key(public_key), to_key(key))
