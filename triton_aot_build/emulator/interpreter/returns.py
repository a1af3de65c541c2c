"""Calls a jit function, and gives what it returns the compiler's type.

From Triton 3.7, a returned constant stays one only if every `return` that is compiled gives the same. Otherwise it
becomes a tensor, which divides and promotes differently. To learn which, the function is dry-run as the compiler
reads it: through both branches of each run-time `if`, and with no effects.
"""

from collections.abc import Sequence
from typing import Any

import triton.language as tl

from ...triton_api import versions
from ..status import DriverError, unsupported
from .builder import builder
from .dry_run import dry_running
from .rewriting import count_returns, rewrite
from .semantics import assigned, plain

_ALWAYS_TENSORS = versions.returns_only_tensors()


def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    arguments, keywords = tuple(map(plain, arguments)), {name: plain(value) for name, value in keywords.items()}

    def compiled_returns() -> list[Any]:
        return list(rewrite(function.fn, dry_run=True)(*arguments, **keywords))

    if builder.is_dry_run:
        values = compiled_returns()
        return _merged(values[0], values) if values else None
    value = function.rewrite()(*arguments, **keywords)
    if _ALWAYS_TENSORS:
        return assigned(value)
    if not _holds_a_constant(value) or count_returns(function.fn) == 1:
        return value
    try:
        with dry_running():
            return _merged(value, compiled_returns())
    except DriverError:
        raise
    except Exception as error:
        what = f"a constant from '{function.fn.__name__}', whose other branches fail ({type(error).__name__}),"
        raise unsupported(what) from error


def _holds_a_constant(value: Any) -> bool:
    value = plain(value)
    if isinstance(value, tuple | tl.tuple):
        return any(map(_holds_a_constant, value))
    return isinstance(value, int | float)


def _merged(value: Any, compiled: Sequence[Any]) -> Any:
    """`compiled` has the value of every `return`."""
    constant, compiled = plain(value), [plain(other) for other in compiled]
    if len(compiled) == 1 or not _holds_a_constant(constant):
        return value
    if isinstance(constant, tuple | tl.tuple):
        items = [_merged(item, [other[at] for other in compiled]) for at, item in enumerate(constant)]
        return type(constant)(*items) if hasattr(constant, "_fields") else tuple(items)
    same = all(isinstance(other, int | float) and other == constant for other in compiled)
    return compiled[0] if same else assigned(constant)
