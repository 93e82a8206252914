"""Seals, signatures and encryption. A key is the path of its file, or its contents as bytes."""

import json
from pathlib import Path

from kerf import _core
from kerf._commands import Report
from kerf._error import Error
from kerf._paths import Key, PathLike, to_digest, to_key, to_path


def seal(model: PathLike, *, key: Key | None = None) -> str:
    """Writes `<model>.sha256`, signs it if there is a private `key`, and returns the digest."""
    digest: str = json.loads(_core.seal(to_path(model), to_key(key)))["digest"]
    return digest


def verify(
    model: PathLike,
    *,
    key: Key | None = None,
    sha256: str | None = None,
    md5: str | None = None,
    public_key: Key | None = None,
) -> Report:
    """Checks the files against a digest, or their seal and its signature by `public_key`.

    `key` is another name for `public_key`.
    A difference is an Error with the code "mismatch", which names the file and both digests.
    """
    if key is not None and public_key is not None:
        raise Error("give either public_key or key, which mean the same")
    signer = to_key(public_key if key is None else key)
    text = _core.verify(to_path(model), to_digest(sha256), to_digest(md5), signer)
    report: Report = json.loads(text)
    return report


def keygen(path: PathLike, *, secret: bool = False) -> Path:
    """Writes a private key to sign with, and returns the path of its public key.

    With `secret`, it writes a key to encrypt with, and returns `path`. No file is replaced.
    """
    if not secret:
        return Path(_core.generate_signing_key(to_path(path)))
    _core.generate_secret_key(to_path(path))
    return Path(path)


def encrypt(model: PathLike, output: PathLike, *, key: Key | None = None) -> None:
    """Puts a model or a pipeline into one file. The key or passphrase defaults to KERF_KEY."""
    _core.encrypt(to_path(model), to_path(output), to_key(key))


def decrypt(model: PathLike, output: PathLike, *, key: Key | None = None) -> list[Path]:
    """Restores a model as `output`, or a pipeline in that folder, and returns the files."""
    return [Path(file) for file in _core.decrypt(to_path(model), to_path(output), to_key(key))]
