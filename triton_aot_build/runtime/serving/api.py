"""`aot_serve`, `aot_statistics` and `aot_stop_serving`. Triton is imported only once it is known to be usable."""

import ctypes
import importlib
import sys
import threading
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .catalog import Module
    from .patches import Patches

_TRITONS = ("3.6", "3.7", "3.8", "3.9")
_POLICIES = ("jit", "warn", "error")

_lock = threading.RLock()
_patches: "Patches | None" = None
_modules: "dict[object, Module]" = {}


def serve(extension: Any, native: Any, on_miss: str) -> bool:
    global _patches
    if on_miss not in _POLICIES:
        raise ValueError(f"on_miss is {on_miss!r}; it must be 'jit', 'warn' or 'error'.")
    if obstacle := _obstacle(native):
        warnings.warn(f"{extension.__name__} serves nothing: {obstacle}.", RuntimeWarning, stacklevel=2)
        return False
    from .catalog import Module
    from .patches import Patches

    with _lock:
        _patches = _patches or Patches(native)
        module = _modules.get(extension)
        if module is None or module not in _patches.modules:
            module = _modules[extension] = Module(extension.__name__, extension.Error, native, native.catalog())
        module.on_miss = on_miss
        _patches.serve(list(dict.fromkeys([*_patches.modules, module])))
    return True


def stop_serving(extension: Any) -> None:
    with _lock:
        if _patches and _modules.get(extension) in _patches.modules:
            _patches.serve([module for module in _patches.modules if module is not _modules[extension]])


def statistics(extension: Any) -> dict[str, dict[str, object]]:
    counted = list(_modules[extension].statistics.items()) if extension in _modules else []
    return {
        kernel: {"served": served, "missed": each.missed, "reasons": list(each.reasons)}
        for kernel, each in sorted(counted)
        if (served := int.from_bytes(each.served, sys.byteorder)) or each.missed
    }


def _obstacle(native: Any) -> str:
    if native.vendor != "CUDA":
        return "serving is for NVIDIA cards, and it was built for AMD"
    try:
        ctypes.CDLL("libcuda.so.1")  # the driver is not started, so the process may still fork
    except OSError as error:
        return f"NVIDIA's driver is not installed ({error})"
    try:
        version = importlib.import_module("triton").__version__
    except ImportError as error:
        return f"Triton cannot be imported ({error})"
    if ".".join(version.split(".")[:2]) not in _TRITONS:
        return f"it knows Triton {_TRITONS[0]} to {_TRITONS[-1]}, and this is {version}"
    try:
        importlib.import_module(".patches", __package__)
    except (ImportError, AttributeError) as error:
        return f"this Triton {version} is not laid out as the official one is ({error})"
    return ""
