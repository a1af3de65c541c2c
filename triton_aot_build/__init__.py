"""Build Triton kernels into C libraries. Importing this package never imports Triton."""

import importlib
from typing import TYPE_CHECKING

from .support.locations import cmake_dir
from .support.version import VERSION

if TYPE_CHECKING:
    from .spec.function import Function
    from .spec.kernel import Kernel
    from .spec.recorded import RecordedKernels

__all__ = ["Function", "Kernel", "RecordedKernels", "__version__", "cmake_dir"]
__version__ = VERSION

# Imported on first use, since a build starts many processes that need none of them.
_MODULES = {"Function": ".spec.function", "Kernel": ".spec.kernel", "RecordedKernels": ".spec.recorded"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
