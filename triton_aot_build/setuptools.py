"""Triton kernels in a setuptools extension.

setuptools imports this module for every project that it builds in the environment, so it stays light.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from .spec.function import Function
from .spec.kernel import Kernel, Strings
from .spec.links import Link, add_link, links_of
from .spec.recorded import RecordedKernels

__all__ = ["link_kernels"]

E = TypeVar("E")


def link_kernels(
    extension: E,
    kernels: Kernel | Function | RecordedKernels | Iterable[Kernel | Function | RecordedKernels],
    *,
    prefix: str | None = None,
    archs: Strings = (),
    python_module: bool = False,
) -> E:
    """Has `kernels` built into `extension`, which is returned. Its sources can include `<prefix>.triton.h`.

    `prefix` defaults to the last part of the extension's name. Relative paths start at the folder of setup.py.
    With `python_module`, which `RecordedKernels` implies, the extension needs no sources: it is CMake's PYTHON_MODULE.
    """
    listed = (kernels,) if isinstance(kernels, Kernel | Function | RecordedKernels | str) else tuple(kernels)
    python_module = python_module or any(isinstance(each, RecordedKernels) for each in listed)
    if python_module:
        vars(extension)["py_limited_api"] = True
    add_link(extension, Link(listed, prefix, archs, Path.cwd(), python_module))
    return extension


def _extend_build_ext(distribution: Any) -> None:
    """Our hook in setuptools. The project's own cmdclass may not be known yet, so it is extended on first use."""
    if not any(map(links_of, distribution.ext_modules or ())):
        return
    from .integrations.setuptools.command import with_kernels

    find_class = distribution.get_command_class

    def get_command_class(command: str) -> Any:
        found = find_class(command)
        return with_kernels(found) if command == "build_ext" else found

    distribution.get_command_class = get_command_class
