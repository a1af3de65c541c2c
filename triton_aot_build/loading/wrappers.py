"""Finding the jit function inside its decorators."""

import functools
import inspect
from types import FunctionType, ModuleType
from typing import Any

from triton.runtime import Autotuner, Heuristics, JITFunction

from ..capsule.sources import closure_of
from ..translation.unknown import UnknownValue

_USUAL_ATTRIBUTES = ("fn", "__wrapped__", "kernel", "jit_function", "func")
_MOST_LAYERS = 16


def layers_of(value: object, depth: int = _MOST_LAYERS) -> list[Any] | None:
    """`value` and each thing that it wraps, down to a JITFunction; None if there is none, or several."""
    if isinstance(value, JITFunction):
        return [value]
    if depth == 0 or isinstance(value, ModuleType | type | UnknownValue):
        return None
    held = _held_by(value)
    for name in _USUAL_ATTRIBUTES:
        if name in held and (inner := layers_of(held[name], depth - 1)):
            return [value, *inner]
    kernels = {id(v): v for v in held.values() if isinstance(v, JITFunction | Autotuner | Heuristics)}
    if len(kernels) == 1 and (inner := layers_of(kernels.popitem()[1], depth - 1)):
        return [value, *inner]
    return None


def _held_by(value: object) -> dict[str, object]:
    held = dict((inspect.getattr_static(value, "__dict__", None) and getattr(value, "__dict__", {})) or {})
    for name in getattr(type(value), "__slots__", ()):
        held[name] = getattr(value, name, None)
    if isinstance(value, functools.partial):
        held["func"] = value.func
    elif isinstance(value, FunctionType):
        held = closure_of(value) | held
    return held


def notice_about(layer: Any) -> str | None:
    """What the user should know of a layer whose own Python the library will not run."""
    for known in (JITFunction, Autotuner, Heuristics):
        if isinstance(layer, known) and "run" not in vars(layer):
            added = type(layer).__mro__[: type(layer).__mro__.index(known)]
            if not any("run" in vars(kind) or "__getitem__" in vars(kind) for kind in added):
                return None
    named = layer if isinstance(layer, FunctionType) else type(layer)
    name = layer.__code__.co_name if isinstance(layer, FunctionType) else f"{named.__module__}.{named.__name__}"
    return (
        f"the kernel is wrapped in {name}, whose own Python does not run in the library. "
        "If it changes arguments or configs, the declaration or the caller must do the same."
    )
