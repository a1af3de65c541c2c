"""Finds the field names of a parameter that is a NamedTuple, which the kernel reads it by."""

import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..spec.signature import Fixed, Tuple
from ..spec.text import MAX_DEPTH


def named_tuple_form(function: Any, parameter: str, values: Iterable[object]) -> Tuple | None:
    """An entry with None for each item that is not itself a NamedTuple. The annotation decides, or else `values`."""
    annotated = _form(function.__annotations__.get(parameter), function.__globals__, depth=0)
    return annotated or next(filter(None, map(_form_of_value, values)), None)


def _form_of_value(value: object) -> Tuple | None:
    if not isinstance(value, tuple) or not value:
        return None
    items = tuple(map(_form_of_value, value))
    fields = getattr(value, "_fields", ())
    return Tuple(tuple(item or Fixed("None") for item in items), fields) if fields or any(items) else None


def _form(annotation: Any, names: dict[str, Any], depth: int) -> Tuple | None:
    kind = getattr(annotation, "__forward_arg__", annotation) if depth else annotation
    if type(kind) is str:
        with suppress(Exception):  # it may name what only a type checker imports
            kind = eval(kind, dict(names))
    if not (inspect.isclass(kind) and issubclass(kind, tuple) and hasattr(kind, "_fields")) or depth > MAX_DEPTH:
        return None
    annotations, home = inspect.get_annotations(kind), sys.modules.get(kind.__module__)
    items = (_form(annotations.get(field), vars(home) if home else names, depth + 1) for field in kind._fields)
    return Tuple(tuple(item or Fixed("None") for item in items), kind._fields)
