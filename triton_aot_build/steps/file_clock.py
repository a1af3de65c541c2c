"""Telling whether the files that a step read have changed, even while it was reading them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..support.files import file_digest, write_whole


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
