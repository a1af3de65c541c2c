"""Readies a library's folder for a build: from the cache if it is a new folder, else by loading and checking."""

from collections.abc import Callable
from pathlib import Path

from ..spec.library import Library
from . import cached_configure
from .folder import Folder


def configure(
    library: Library, folder: Folder, warn: Callable[[str], None], shared: Path | None = None, may_import: bool = True
) -> None:
    if not folder.loaded.exists() and cached_configure.restore(library, folder, warn):
        return
    from .check import check  # slow

    warnings: list[str] = []

    def note(warning: str) -> None:
        warnings.append(warning)
        warn(warning)

    files = check(library, folder, note, shared, may_import)
    folder.write(files)
    cached_configure.keep(library, folder, files, warnings)
