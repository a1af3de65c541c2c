"""Dataclasses to JSON and back, checked against their type annotations."""

import dataclasses
import json
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def dumps(record: object, indent: int | None = None) -> str:
    return json.dumps(record, default=_fields_of, indent=indent)


def loads(kind: type[T], text: str | bytes) -> T:
    """Raises ValueError if `text` is not JSON of that shape."""
    return from_json(kind, json.loads(text))


def from_json(kind: type[T], value: object) -> T:
    result: T = _reader(typing.cast(Any, kind))(value)
    return result


def _fields_of(record: Any) -> dict[str, object]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:  # only `X | None`
        present = _reader(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin in (tuple, list):
        item = _reader(arguments[0])
        return lambda value: origin(map(item, _expect(list, value)))
    if origin is dict:
        item = _reader(arguments[1])
        return lambda value: {key: item(entry) for key, entry in _expect(dict, value).items()}
    if dataclasses.is_dataclass(kind):
        return _record_reader(kind)
    return lambda value: _expect(kind, value)


def _record_reader(kind: Any) -> Callable[[Any], Any]:
    readers = {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}

    def read(value: Any) -> Any:
        fields = {}
        for name, entry in _expect(dict, value).items():
            if name not in readers:
                raise ValueError(f"unknown field '{name}'")
            try:
                fields[name] = readers[name](entry)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        try:
            return kind(**fields)
        except TypeError as error:
            raise ValueError(str(error).partition("() ")[2]) from None

    return read
