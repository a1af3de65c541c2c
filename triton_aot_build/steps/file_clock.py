"""Telling whether the files that a step read have changed, even while it was reading them."""

import os
import sys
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
    """A hash of the names beside the user's files, and of those that are installed.

    A new one may hide a module, be what an import looked for, or tell of another version of a package.
    """
    own = {os.path.dirname(path) for path in paths if not (is_installed(path) or is_ours(path))}
    own |= {*map(_above_packages, own), *python_path}
    own |= set(map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))))
    names = {}
    for folder in sorted(own.union(entry for entry in sys.path if is_installed(entry + os.sep))):
        with suppress(OSError):
            found = set(os.listdir(folder)) - {"__pycache__"}
            names[folder] = sorted(name for name in found if not (folder in own and _is_build_tree(folder, name)))
    return digest(repr(names))


def _above_packages(folder: str) -> str:
    above = (each for each in (Path(folder), *Path(folder).parents) if not os.path.exists(each / "__init__.py"))
    return str(next(above, folder))


def _is_build_tree(folder: str, name: str) -> bool:
    return os.path.isdir(f"{folder}/{name}/CMakeFiles") and not os.path.exists(f"{folder}/{name}/__init__.py")
