"""Telling whether the files that a step read have changed, even while it was reading them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..support.files import digest, file_digest, write_whole
from ..support.locations import is_installed, is_ours


def now(stamp: Path) -> int:
    """The time by the clock that stamps files, which lags the system's."""
    write_whole(stamp, "")
    return stamp.stat().st_ctime_ns


def changed_since(path: str, time: int) -> bool:
    try:
        return os.stat(path).st_ctime_ns >= time
    except OSError:
        return False  # a DEPENDS that the build has yet to make


def digests(paths: Iterable[str]) -> dict[str, str]:
    return {path: file_digest(path) or "" for path in sorted(paths)}


def neighbours(paths: Iterable[str], python_path: Iterable[str]) -> str:
    """A hash of the names beside the user's files. A new one may hide a module, or be what an import looked for."""
    folders = {os.path.dirname(path) for path in paths if not (is_installed(path) or is_ours(path))}
    names = []
    for folder in sorted(folders.union(python_path)):
        with suppress(OSError):
            names.append(sorted(set(os.listdir(folder)) - {"__pycache__"}))
    return digest(repr(names))
