"""Allocates a function's result in an array library other than torch. Python modules embed this file as text."""

import contextlib
import sys
from typing import Any


def new_array(like: Any, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """A dense array on the device of `like`. The caller checks that it has these strides."""
    library = _library_of(like)
    element = getattr(library, "bool_" if dtype == "bool" and hasattr(library, "bool_") else dtype, dtype)
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    extents = tuple(shape[axis] for axis in order)
    if isinstance(like.device, contextlib.AbstractContextManager):  # CuPy allocates on the current device
        with like.device:
            array = library.empty(extents, dtype=element)
    else:
        array = library.empty(extents, dtype=element, device=like.device)
    if order == sorted(order):
        return array
    permute = getattr(library, "permute_dims", None) or library.transpose
    return permute(array, tuple(map(order.index, range(len(shape)))))


def _library_of(array: Any) -> Any:
    if hasattr(array, "__array_namespace__"):
        library = array.__array_namespace__()
    else:
        library = sys.modules.get(type(array).__module__.partition(".")[0])
    if not (hasattr(library, "empty") and hasattr(array, "device")):
        raise TypeError(
            f"Results are allocated by the library of the first array, and {type(array)} does not lead to one. "
            "Pass an array of torch or CuPy, or one that follows the array API standard."
        )
    return library
