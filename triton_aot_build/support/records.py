"""Dataclasses to JSON and back, checked against their type annotations."""

import dataclasses
import json
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from .errors import BuildError, shorten

T = TypeVar("T")

_JSON_KINDS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


class LaterFormat(ValueError):
    """A file that a later release wrote."""


class _Mismatch(ValueError):
    """JSON of the wrong shape. `place` is a path such as `.kernels[0].name`."""

    def __init__(self, fault: str, place: str = "") -> None:
        super().__init__(f"{place.removeprefix('.')}: {fault}" if place else fault)
        self.fault, self.place = fault, place

    def inside(self, step: str | int) -> "_Mismatch":
        return _Mismatch(self.fault, (f"[{step}]" if isinstance(step, int) else f".{step}") + self.place)


class StoredAsText:
    """A value that JSON holds as its `str`, and that is parsed again as it is read."""

    @staticmethod
    def from_text(text: str) -> object:
        raise NotImplementedError


def dumps(record: object, indent: int | None = None) -> str:
    return json.dumps(record, default=_fields_of, indent=indent)


def loads(kind: type[T], text: str | bytes) -> T:
    """Reads JSON as a value of the given type. Raises ValueError if `text` is not JSON of that shape."""
    return from_json(kind, json.loads(text))


def from_json(kind: type[T], value: object) -> T:
    result: T = _reader(typing.cast(Any, kind))(value)
    return result


def check_version(data: object, version: int) -> None:
    """Raises ValueError unless `data`, a stored file's JSON, has that `format_version`."""
    if "format_version" not in _expect(dict, data):
        raise ValueError("it has no format_version")
    found = typing.cast(dict[str, object], data)["format_version"]
    if found == version:
        return
    if type(found) is not int:
        raise ValueError(f"its format_version is {_quoted(found)}, and must be a whole number, such as {version}")
    if found > version:
        raise LaterFormat(f"its format_version is {found}, from a later release; this one reads {version}")
    raise ValueError(f"its format_version is {found}, and this release reads {version}")


def _fields_of(record: Any) -> object:
    if isinstance(record, StoredAsText):
        return str(record)
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise _Mismatch(f"expected {_JSON_KINDS.get(kind, kind.__name__)}, found {_quoted(value)}")
    return value


def _one_of(allowed: tuple[object, ...], value: object) -> object:
    if value not in allowed:
        raise _Mismatch(f"expected one of {', '.join(map(str, allowed))}, found {_quoted(value)}")
    return value


def _from_text(kind: type[StoredAsText], value: object) -> object:
    try:
        return kind.from_text(_expect(str, value))
    except BuildError as error:
        raise _Mismatch(error.cause.removesuffix(".")) from None


def _quoted(value: object) -> str:
    if isinstance(value, list | dict):
        return _JSON_KINDS[type(value)]
    return shorten(json.dumps(value), 40)


def _read_at(step: str | int, read: Callable[[Any], Any], value: object) -> Any:
    try:
        return read(value)
    except _Mismatch as mismatch:
        raise mismatch.inside(step) from None


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return lambda value: _one_of(arguments, value)
    if origin is types.UnionType and type(None) not in arguments:  # the members share one way of being read
        return _reader(arguments[0])
    if origin is None and issubclass(kind, StoredAsText):
        return lambda value: _from_text(kind, value)
    if origin is types.UnionType:  # `X | None`
        present = _reader(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin in (tuple, list):
        item = _reader(arguments[0])
        return lambda value: origin(_read_at(index, item, entry) for index, entry in enumerate(_expect(list, value)))
    if origin is dict:
        item = _reader(arguments[1])
        return lambda value: {key: _read_at(key, item, entry) for key, entry in _expect(dict, value).items()}
    if dataclasses.is_dataclass(kind):
        return _record_reader(kind)
    return lambda value: _expect(kind, value)


def _record_reader(kind: Any) -> Callable[[Any], Any]:
    readers = {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}
    required = [
        field.name
        for field in dataclasses.fields(kind)
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    ]

    def read(value: Any) -> Any:
        fields = {}
        for name, entry in _expect(dict, value).items():
            if name not in readers:
                raise _Mismatch(f"unknown field '{name}' (the fields are {', '.join(readers)})")
            fields[name] = _read_at(name, readers[name], entry)
        for name in required:
            if name not in fields:
                raise _Mismatch(f"the field '{name}' is missing")
        return kind(**fields)

    return read
