"""The libraries that an extension holds, and the project's files that they are made from."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...spec.c_names import check_library_names
from ...spec.declaration import strings
from ...spec.kinds import Declared
from ...spec.library import Library
from ...spec.links import Link, links_of
from ...spec.settings import read_settings
from ...steps.architectures import choose_archs
from ...steps.folder import Folder
from ...steps.load import load
from ...support.errors import BuildError, about, shorten
from ...support.locations import PACKAGE_DIR, is_installed


def libraries_of(extension: Any, warn: Callable[[str], None]) -> list[Library]:
    with about(f"link_kernels({extension.name})"):
        libraries = [_library(extension.name, link, warn) for link in links_of(extension)]
        prefixes = [library.prefix for library in libraries]
        if repeated := [prefix for prefix in prefixes if prefixes.count(prefix) > 1]:
            raise BuildError(
                f"it has kernels with the prefix '{repeated[0]}' already.",
                "List them all in one call, or give another prefix.",
            )
    return libraries


def project_files(library: Library, folder: Folder, root: Path, warn: Callable[[str], None]) -> list[str]:
    """The kernels' files under `root`, and all there that they import or name."""
    # An environment may well be inside the project, or the project inside one.
    homes = [each for each in (Path(sys.prefix), Path(sys.base_prefix), PACKAGE_DIR) if not root.is_relative_to(each)]
    files = []
    for path in map(Path, filter(os.path.isfile, load(library, folder).inputs)):
        inside = root in path.parents
        place = path.relative_to(root) if inside else path
        if is_installed(f"/{place}") or any(map(path.is_relative_to, homes)):
            continue
        if inside:
            files.append(place.as_posix())
        else:
            warn(
                f"link_kernels({library.target}): the sdist will lack '{path}', which is outside the project. "
                "Move it inside, link to it from there, or install it as a build requirement."
            )
    return files


def _library(name: str, link: Link, warn: Callable[[str], None]) -> Library:
    fix = "Pass a list of triton_aot_build.Kernel, Function or RecordedKernels."
    if not link.kernels:
        raise BuildError("there are no kernels.", fix)
    for kernel in link.kernels:
        if not isinstance(kernel, Declared):
            raise BuildError(f"{shorten(repr(kernel))} is not a Kernel.", fix)
        _check_types(kernel)
    prefix = name.rpartition(".")[2] if link.prefix is None else str(link.prefix)
    check_library_names(prefix, [])
    pyproject = link.root / "pyproject.toml"
    settings = read_settings({}, pyproject if pyproject.exists() else None)
    archs = choose_archs(strings(link.archs), settings, warn)
    declared = [(kernel, link.root) for kernel in link.kernels]
    return Library.holding(
        declared,
        target=name.rpartition(".")[2] if link.python_module else name,
        prefix=prefix,
        archs=archs,
        settings=settings,
        exported=False,
        python_module=link.python_module,
    )


def _check_types(kernel: Declared) -> None:
    """Refuses values of the wrong Python type. CMake can pass only text. A setup.py can pass anything."""
    kind = type(kernel).__name__
    if not isinstance(kernel.name, str):
        raise BuildError(f"a {kind}'s name is {shorten(repr(kernel.name))}.", "Give a string, and the file as source=.")
    for field, value in vars(kernel).items():
        for item in value if isinstance(value, list | tuple) and field != "grid" else [value]:
            if not isinstance(item, str | int | os.PathLike | None):
                fix = 'one string, such as "cdiv(n, BLOCK), 1"' if field == "grid" else "a string, or a list of them"
                raise BuildError(f"{kind}({kernel.name}): {field} cannot be a {type(item).__name__}.", f"Give {fix}.")
