"""Capturing a class by what it holds now, since running its body again might give other values."""

import dataclasses
import enum
import functools
import inspect
import sys
import types
from typing import TYPE_CHECKING, Any, Literal

from ..triton_api import versions
from . import libraries
from .schema import ClassEntry, DataclassParts

if TYPE_CHECKING:
    from .capture import Capture

_HEAP_TYPE = 1 << 9
_DUNDER_DATA = ("__slots__", *versions.CLASS_MARKERS)
_MADE_BY_PYTHON = (types.MemberDescriptorType, types.GetSetDescriptorType, types.BuiltinFunctionType)
_FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")
_DATACLASS_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")


def capture_class(walk: "Capture", kind: Any) -> list[Any]:
    index, entry, new = walk.entry("class", kind)
    if not new:
        return ["object", index]
    if not kind.__flags__ & _HEAP_TYPE:
        raise walk.cannot_copy(kind, f"{kind.__name__} has no Python source")
    if file := getattr(sys.modules.get(kind.__module__), "__file__", None):
        walk.files.add(file)
    entry |= {"module": kind.__module__, "name": kind.__name__, "qualname": kind.__qualname__}
    # Annotations of other classes are left out: they name types, such as torch's, that nothing reads.
    annotations: dict[str, object] = dict.fromkeys(inspect.get_annotations(kind), object)
    generated = {"_abc_impl", "_is_protocol"}
    if versions.is_aggregate(kind):
        aggregate = kind
        kind, annotations = versions.aggregate_parts(aggregate)
        added = {n: v for n, v in _own_members(aggregate).items() if v is not getattr(kind, n, None)}
        entry["aggregate"] = walk.values({n: v for n, v in added.items() if not n.endswith("__")})
        entry["aggregate"].pop(versions.AGGREGATE_HASH_MEMBER, None)
    entry["metaclass"] = walk.value(type(kind))
    entry["bases"] = walk.value(kind.__bases__)
    entry["annotations"] = walk.value(annotations)
    if issubclass(kind, enum.Enum):
        entry["enum"] = walk.values({name: member.value for name, member in kind.__members__.items()})
        entry["enum_state"] = {name: walk.values(_public(vars(m))) for name, m in kind.__members__.items()}
        generated |= {*kind.__members__, *(n for n in vars(kind) if _is_enum_internal(n))}
    elif issubclass(kind, tuple) and "_fields" in vars(kind):
        entry["namedtuple"] = walk.value((kind._fields, tuple(kind._field_defaults.values())))
        generated |= {*kind._fields, "_fields", "_field_defaults"}
    elif "__dataclass_fields__" in vars(kind):
        entry["dataclass"] = _dataclass(walk, kind)
        generated |= {*entry["dataclass"]["fields"], "__slots__"}
    _members(walk, entry, kind, {n: v for n, v in _own_members(kind).items() if n not in generated})
    return ["object", index]


def _public(attributes: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in attributes.items() if not name.endswith("_")}


def _is_enum_internal(name: str) -> bool:
    return name == "__new__" or name == "__init__" or (name[0] == name[-1] == "_" and name[1] != "_")


def _dataclass(walk: "Capture", kind: Any) -> DataclassParts:
    options = {name: getattr(kind.__dataclass_params__, name) for name in _DATACLASS_OPTIONS}
    fields = {}
    for field in dataclasses.fields(kind):
        if field.name in inspect.get_annotations(kind):
            given = {name: getattr(field, name) for name in _FIELD_OPTIONS}
            fields[field.name] = walk.values({n: v for n, v in given.items() if v is not dataclasses.MISSING})
    return {"options": options | {"slots": "__slots__" in vars(kind)}, "fields": fields}


def _own_members(kind: type) -> dict[str, Any]:
    """A class's members, without what Python or a decorator that we apply again puts there."""
    members = {}
    for name, member in vars(kind).items():
        function = _function_in(member)
        if function is not None:
            file = inspect.unwrap(function).__code__.co_filename
            is_dunder_or_internal = name.startswith("_") or name == "type"
            if file == "<string>" or (libraries.is_library_file(file) and is_dunder_or_internal):
                continue
        elif (
            (isinstance(member, _MADE_BY_PYTHON) and name.startswith("__"))
            or isinstance(member, _MADE_BY_PYTHON[:2])
            or (name.startswith("__") and not callable(member) and name not in _DUNDER_DATA)
        ):
            continue
        members[name] = member
    return members


def _function_in(member: object) -> types.FunctionType | None:
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    elif isinstance(member, functools.cached_property):
        member = member.func
    return member if isinstance(member, types.FunctionType) else None


def _members(walk: "Capture", entry: ClassEntry, kind: type, members: dict[str, Any]) -> None:
    """Captures a class's members, less the methods that no captured code names: those often need torch."""
    triton_calls_them = "aggregate" in entry or any(b.__module__.startswith("triton.") for b in kind.__mro__)
    entry |= {"methods": {}, "data": {}}

    def take(group: Literal["methods", "data"], name: str) -> None:
        with walk.reading(f"'{kind.__name__}.{name}'"):
            entry[group][name] = walk.value(members[name])

    for name, member in members.items():
        if _function_in(member) and not name.startswith("_") and not triton_calls_them:
            entry["methods"][name] = ["left out", f"{kind.__name__}.{name}"]
            walk.when_mentioned(name, functools.partial(take, "methods", name))
        else:
            is_method = name.startswith("__") or _function_in(member) or hasattr(member, "cache_key")
            take("methods" if is_method else "data", name)
