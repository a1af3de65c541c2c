"""The objects that a file's code can change in place, and the places that hold them."""

import argparse
import inspect
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any

import triton

from ..capsule.libraries import NATIVE_PACKAGES, is_library, top_level
from ..translation import unknown
from ..translation.unknown import Reason, UnknownValue
from ..triton_api import internals

CONTAINERS = (list, dict, set, deque)


def is_users(value: object) -> bool:
    """Whether a module, a class or an instance's class is outside Python, Triton and torch."""
    if issubclass(type(value), UnknownValue):
        return False
    kind = value if issubclass(type(value), ModuleType | type) else type(value)
    module = inspect.getmodule(kind)
    return module is not None and not is_library(module) and top_level(module) not in NATIVE_PACKAGES


def is_changeable(value: object) -> bool:
    kind = type(value)
    is_kernel_or_config = internals.is_runtime_class(kind)
    return issubclass(kind, CONTAINERS) or kind.__name__ == "ndarray" or is_kernel_or_config or _is_record(value)


def _is_record(value: object) -> bool:
    kind = type(value)
    return kind in (SimpleNamespace, argparse.Namespace) or (not issubclass(kind, ModuleType) and is_users(value))


def items_of(value: Any) -> list[tuple[Any, Any]]:
    """A container's keys or positions, and its items. None of the user's code runs."""
    if issubclass(type(value), dict):
        return list(dict.items(value))
    kind: Any = next((kind for kind in (list, tuple, deque) if issubclass(type(value), kind)), None)
    return list(enumerate(kind.__iter__(value))) if kind else []


def make_unknown(values: Iterable[object], scopes: Iterable[dict[str, Any]], reason: Reason) -> None:
    """Marks `values`, and takes them out of all that `scopes` lead to, so that no later statement reads them."""
    places = _places(scopes)
    pending = list(values)
    while pending:
        unknown.invalidate(value := pending.pop(), reason)
        for holder, key in places.pop(id(value), ()):
            if type(holder) in (dict, list):
                holder[key] = UnknownValue(reason)
            elif issubclass(type(holder), type):
                type.__setattr__(holder, key, UnknownValue(reason))
            else:
                pending.append(holder)


def _places(scopes: Iterable[dict[str, Any]]) -> dict[int, list[tuple[Any, Any]]]:
    """For the id of each object that `scopes` lead to, what holds it and under which key."""
    places: dict[int, list[tuple[Any, Any]]] = defaultdict(list)
    pending: list[Any] = list({id(scope): scope for scope in scopes}.values())
    while pending:
        for holder, key, part in _parts(pending.pop()):
            if type(part) not in (int, float, str):
                if id(part) not in places:
                    pending.append(part)
                places[id(part)].append((holder, key))
    return places


def _parts(value: Any) -> list[tuple[Any, Any, Any]]:
    parts = [(value, key, item) for key, item in items_of(value)]
    is_config = issubclass(type(value), triton.Config)
    if is_config or _is_record(value):
        with suppress(AttributeError):  # it has only slots
            is_class = issubclass(type(value), type)
            attributes = vars(value) if is_class else object.__getattribute__(value, "__dict__")
            holder = value if is_class or is_config else attributes  # a config is known whole or not at all
            parts += [(holder, name, item) for name, item in attributes.items()]
    return parts
