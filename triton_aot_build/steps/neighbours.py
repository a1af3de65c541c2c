"""The names in the folders where an import looks.

A new one may hide a module, be what an import looked for in vain, or tell of another version of a package.
"""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..execution.environment import shell_python_path
from ..support.files import digest
from ..support.locations import is_installed, is_ours
from . import file_clock

_MODULE_OR_DISTRIBUTION = re.compile(
    r"/\w+\.(py|pyc|([^/]*\.)?so)$|-packages/[^/]*\.egg-info$|\.(dist-info|egg|egg-link|pth)$"
)
# An editable install keeps its names when it is pointed at another checkout.
_LEADS_ELSEWHERE = re.compile(r".*\.(pth|egg-link)|.*editable.*\.py")


class Neighbours:
    """Of the files that an import read, as they are now."""

    def __init__(self, paths: Iterable[str], python_path: Iterable[str]) -> None:
        files = [Path(path) for path in paths if not is_ours(path)]
        self._imported = {"__init__", *(part for file in files for part in (*file.parent.parts[1:], _stem(file.name)))}
        own = {str(file.parent) for file in files if not is_installed(str(file))}
        installed = [entry for entry in sys.path if is_installed(entry + os.sep)]
        self._names: dict[str, list[str]] = {}
        for folder in sorted({*own, *map(_above_packages, own), *python_path, *shell_python_path(), *installed}):
            self._list(folder)
        self._redirections = file_clock.digests(
            f"{folder}/{name}"
            for folder in installed
            for name in self._names.get(folder, ())
            if _LEADS_ELSEWHERE.fullmatch(name)
        )

    def digest(self, loading_began: int | None = None) -> str:
        """Of all the names. It is empty, and so matches no other, if the import may have missed one of them."""
        if loading_began is not None:
            for path in self._modules():
                could_matter = _stem(os.path.basename(path)) in self._imported or path.endswith((".dist-info", ".pth"))
                if could_matter and file_clock.changed_since(path, loading_began):
                    return ""
        return digest(repr((self._names, self._redirections)))

    def digest_of_modules(self) -> str:
        """Of only the names that an import statement could find."""
        return digest(repr((self._modules(), self._redirections)))

    def _modules(self) -> list[str]:
        paths = (f"{folder}/{name}" for folder, names in self._names.items() for name in names)
        return list(filter(_MODULE_OR_DISTRIBUTION.search, paths))

    def _list(self, folder: str, above: tuple[str, ...] = ()) -> None:
        """With the subfolders that are named like something imported, as a package may come to be in any of them."""
        if folder not in self._names and (real := os.path.realpath(folder)) not in above:
            with suppress(OSError):
                found = sorted(set(os.listdir(folder)) - {"__pycache__"})
                self._names[folder] = [name for name in found if not _is_build_tree(f"{folder}/{name}")]
                for name in sorted(self._imported.intersection(self._names[folder])):
                    self._list(f"{folder}/{name}", (*above, real))


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _above_packages(folder: str) -> str:
    above = (each for each in (Path(folder), *Path(folder).parents) if not os.path.exists(each / "__init__.py"))
    return str(next(above, folder))


def _is_build_tree(path: str) -> bool:
    return not is_installed(path) and os.path.isdir(f"{path}/CMakeFiles") and not os.path.exists(f"{path}/__init__.py")
