"""Readies a library's folder for a build: from the cache if it is a new folder, else by loading and checking."""

from collections.abc import Callable
from pathlib import Path

from ..spec.library import Library
from . import cached_configure
from .folder import Folder


def configure(
    library: Library, folder: Folder, warn: Callable[[str], None], shared: Path | None = None, may_import: bool = True
) -> str:
    """Returns a sentence on what part the cache had in it."""
    is_new = not folder.variables.exists()  # a cleaned folder must keep the variables that it was configured with
    if is_new and cached_configure.restore(library, folder, warn):
        return "The import was taken from the cache."
    from .check import check  # slow

    warnings: list[str] = []

    def note(warning: str) -> None:
        warnings.append(warning)
        warn(warning)

    files = check(library, folder, note, shared, may_import)
    folder.write(files)
    if obstacle := cached_configure.keep(library, folder, files, warnings):
        return f"The import is not kept for new build folders, since {obstacle}."
    return "The import is kept in the cache for new build folders."
