"""Which code every worker has, and so can be named instead of copied."""

import os
import sys
from functools import cache
from types import ModuleType

from ..support.locations import PACKAGE_DIR, is_installed

# Mostly machine code, which cannot be copied. A worker imports these only if a capsule names them.
NATIVE_PACKAGES = ("numpy", "torch")

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


@cache
def is_library_file(file: str) -> bool:
    """Whether `file` belongs to Python, Triton or this package."""
    import triton

    if file.startswith((os.path.dirname(triton.__file__) + os.sep, f"{PACKAGE_DIR}{os.sep}", "<frozen ")):
        return True
    return file.startswith(_STANDARD_LIBRARY) and not is_installed(file)


def is_library(module: object) -> bool:
    if not isinstance(module, ModuleType):
        return False
    if file := vars(module).get("__file__"):
        return is_library_file(file) or (file.endswith(".so") and top_level(module) in sys.stdlib_module_names)
    return top_level(module) == "triton" or top_level(module) in sys.stdlib_module_names


def top_level(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


def _can_import(module: ModuleType) -> bool:
    return is_library(module) or top_level(module) in NATIVE_PACKAGES


def reference(value: object, name: str | None = None) -> tuple[str, str] | None:
    """The module and qualified name by which any worker finds `value`, if there are such."""
    name = name or getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    module_name = getattr(value, "__module__", None) or type(value).__module__
    if not isinstance(name, str) or not isinstance(module_name, str):
        return None
    module = sys.modules.get(module_name)
    if module is None or not _can_import(module):
        return None
    for path in (name, name.rpartition(".")[2]):
        found: object = module
        for part in path.split("."):
            found = getattr(found, part, None)
        if found is value:
            return module_name, path
    return None


def is_users_file(file: str) -> bool:
    native = any(f"-packages/{package}/" in file for package in NATIVE_PACKAGES)
    return not (native or file.startswith("<") or is_library_file(file))
