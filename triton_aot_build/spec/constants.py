"""Compile-time constants, and their one spelling as text."""

import ast
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from ..support.errors import BuildError, did_you_mean, shorten
from . import dtypes
from .dtypes import DType
from .text import parse_python

LANGUAGE_MODULES = ("tl", "gl", "ttgl", "triton.language")


@dataclass(frozen=True)
class Named:
    """`@name`: a Python object that has no literal, such as a jit function. The capsule holds it."""

    name: str

    def __repr__(self) -> str:
        return f"@{self.name}"


@dataclass(frozen=True)
class Layout:
    """A Gluon layout, such as `BlockedLayout([1], [32], [4], [0])`: calls and literals only."""

    text: str

    def __repr__(self) -> str:
        return self.text


Constant: TypeAlias = "bool | int | float | str | DType | Named | Layout | tuple[Constant, ...] | None"


def spell(value: Constant) -> str:
    """The text that `parse_constant` reads back. Equal text means the same constant."""
    return repr(value)


@lru_cache(maxsize=4096)
def parse_constant(text: str) -> Constant:
    if re.fullmatch(r"@\w+(\.\w+)*", text):
        return Named(text[1:])
    if re.fullmatch(r"[-+]?0\d{1,30}", text):  # triton.tools reads these, though Python does not
        return int(text)
    return constant_from_ast(parse_python(text))


def constant_from_ast(node: ast.expr) -> Constant:
    match node:
        case ast.Constant(None | bool() | int() | float() | str() as value):
            if isinstance(value, int) and value.bit_length() > 128:
                raise BuildError("an integer has more than 128 bits.", "Use a smaller one.")
            return value
        case ast.Name(name) if name.lower() in ("inf", "infinity", "nan"):
            return math.nan if name.lower() == "nan" else math.inf
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            number = constant_from_ast(operand)
            if isinstance(number, int | float):
                return -number if isinstance(sign, ast.USub) else number
        case ast.Tuple(items) | ast.List(items):
            return tuple(constant_from_ast(item) for item in items)
        case ast.Attribute(module, name) if ast.unparse(module) in LANGUAGE_MODULES:
            if name not in dtypes.BY_TRITON_NAME:
                fix = did_you_mean(f"tl.{name}", map(repr, dtypes.ALL)) + "Types are written like tl.float16."
                raise BuildError(f"'{ast.unparse(node)}' is not a Triton type.", fix)
            return dtypes.BY_TRITON_NAME[name]
        case ast.Call():
            return Layout(_layout_text(node))
    raise _not_a_constant(node)


def _layout_text(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("gl" | "ttgl"), name), positional, keywords):
            if re.fullmatch(r"[A-Za-z]\w*Layout", name) and all(keyword.arg for keyword in keywords):
                named = [f"{keyword.arg}={_layout_text(keyword.value)}" for keyword in keywords]
                return f"{name}({', '.join([*map(_layout_text, positional), *named])})"
            raise _not_a_constant(node)
        case ast.Call():
            raise _not_a_constant(node)
        case ast.List(items) | ast.Tuple(items):
            return f"[{', '.join(map(_layout_text, items))}]"
    return spell(constant_from_ast(node))


def _not_a_constant(node: ast.expr) -> BuildError:
    text = shorten(ast.unparse(node))
    near = did_you_mean(text, ["True", "False", "None"])
    return BuildError(
        f"'{text}' is not a constant.",
        f"{near}Constants look like 1024, -1, 0.5, True, None, 'relu' (with its quotes) or tl.float16.",
    )
