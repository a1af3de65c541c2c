"""Gluon layouts, from their text."""

import ast
import importlib
from collections.abc import Callable
from typing import Any

from ..support.errors import BuildError, choose_from, shorten

_LANGUAGE = "triton.experimental.gluon.language"
_VENDOR_MODULES = ("amd", "nvidia.blackwell")


def make(text: str, constant: Callable[[str], object]) -> object:
    """`constant` reads the arguments that are not layouts or lists."""

    def read(node: ast.expr) -> Any:
        match node:
            case ast.Call(ast.Name(name), positional, keywords):
                kind, arguments = _layout_class(name), [*map(read, positional)]
                named = {str(keyword.arg): read(keyword.value) for keyword in keywords}
                try:
                    return kind(*arguments, **named)
                except (TypeError, ValueError, AssertionError) as error:
                    raise BuildError(
                        f"Gluon refuses '{shorten(text)}': {str(error) or 'its arguments disagree'}.",
                        f"Write it as gl.{name} is called in Python.",
                    ) from None
            case ast.List(items):
                return [*map(read, items)]
        return constant(ast.unparse(node))

    return read(ast.parse(text, mode="eval").body)


def _layout_class(name: str) -> Any:
    known: dict[str, object] = {}
    for module in (_LANGUAGE, *(f"{_LANGUAGE}.{vendor}" for vendor in _VENDOR_MODULES)):
        known |= {n: v for n, v in vars(importlib.import_module(module)).items() if n.endswith("Layout")}
        if name in known:
            return known[name]
    raise BuildError(f"Gluon has no layout '{name}'.", choose_from(name, sorted(known), "Layouts"))
