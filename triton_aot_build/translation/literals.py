"""Python objects as the constants of a declaration."""

from typing import Any

import triton.language as tl

from ..spec import dtypes
from ..spec.constants import Constant, Named, spell
from . import unknown


class NoLiteral(Exception):
    pass


def literal(value: Any, where: str) -> Constant:
    unknown.require_known(value, where)
    kind = type(value)
    if value is None or kind in (bool, float, str) or (kind is int and value.bit_length() <= 128):
        result: Constant = value
        return result
    if kind is tl.constexpr:
        return literal(value.value, where)
    if kind is tuple:
        return tuple(literal(item, where) for item in value)
    if kind is tl.dtype and value.codegen_name() in dtypes.BY_TRITON_NAME:
        return dtypes.BY_TRITON_NAME[value.codegen_name()]
    if kind.__module__ == "numpy" and getattr(value, "shape", None) == ():
        return literal(value.item(), where)
    raise NoLiteral


class Speller:
    """Spells values, and keeps for the capsule those that have no literal."""

    def __init__(self) -> None:
        self.named: dict[str, object] = {}

    def spell(self, name: str, value: object, where: str) -> str:
        try:
            return spell(literal(value, where))
        except NoLiteral:
            value = value.value if isinstance(value, tl.constexpr) else value
        number = 0
        while self.named.setdefault(f"{name}.{number}", value) is not value:
            number += 1
        return spell(Named(f"{name}.{number}"))
