"""Puts our patches into Triton, once, for the life of the process."""

import builtins
from collections.abc import Callable
from types import MethodType, SimpleNamespace
from typing import Any

import triton.language as tl
from triton.runtime import interpreter

from . import reductions, returns, semantics
from .rewriting import SEMANTICS, rewrite

_OPERATORS = "add sub mul truediv floordiv mod and or xor lshift rshift lt le gt ge eq ne"


def install() -> None:
    dot_scaled = tl.dot_scaled  # left as the compiler's, since Triton 3.6 wants its constants wrapped
    # The interpreter would do this again for each call of a jit function, at great cost.
    interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    setattr(builtins, SEMANTICS, semantics)
    interpreter.FunctionRewriter.rewrite_ast = lambda self: rewrite(self.fn)
    interpreter.InterpretedFunction.__call__ = returns.call
    # These two make the jit methods of an aggregate work.
    interpreter.InterpretedFunction.__get__ = lambda self, owner, kind=None: (
        self if owner is None else MethodType(self, owner)
    )
    tl.core.JITCallable = (tl.core.JITCallable, interpreter.InterpretedFunction)

    for namespace in (tl, tl.core, tl.tensor):
        namespace.reduce = reductions.reduce
        namespace.associative_scan = reductions.associative_scan
    for module in (tl, tl.core):
        module.map_elementwise = reductions.map_elementwise
        module.dot_scaled = dot_scaled
        module.range = semantics.count
        module.static_print = module.static_assert = _done_by_the_compiler
    tl.dtype.to_ir = lambda self, builder: self
    tl.tensor.__index__ = lambda self: int(self.handle.data.item())
    for name in _OPERATORS.split():
        setattr(tl.constexpr, f"__{name}__", _leaving_tensors(getattr(tl.constexpr, f"__{name}__")))
    # The compiler wraps the left operand too, so Triton's classes lack these.
    for name in ("mod", "and", "or", "xor", "lshift", "rshift"):
        setattr(tl.constexpr, f"__r{name}__", _reflected(f"__{name}__"))
    tl.tuple.__radd__ = lambda self, other: (*other, *self)


def _done_by_the_compiler(*arguments: object, **keywords: object) -> None:
    pass


def _leaving_tensors(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A constant would otherwise wrap the tensor that results."""
    return lambda self, other: NotImplemented if isinstance(other, tl.tensor) else method(self, other)


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: getattr(tl.constexpr(other), name)(self)
