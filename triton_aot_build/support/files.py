"""Writing files whole, and naming them by content."""

import hashlib
import os
from pathlib import Path


def digest(data: bytes | str) -> str:
    return hashlib.sha256(_as_bytes(data)).hexdigest()


def file_digest(path: str | Path) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read."""
    sha = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                sha.update(block)
    except OSError:
        return None
    return sha.hexdigest()


def write_whole(path: Path, data: bytes | str) -> None:
    """Writes a file atomically.

    Readers see the old content or the new, even if this process is killed or the disk fills.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(_as_bytes(data))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_if_changed(path: Path, data: bytes | str) -> None:
    """Writes a file unless it already has that content, so that an equal file keeps its time stamp."""
    if file_digest(path) != digest(data):
        write_whole(path, data)


def _as_bytes(data: bytes | str) -> bytes:
    return data.encode(errors="surrogateescape") if isinstance(data, str) else data
