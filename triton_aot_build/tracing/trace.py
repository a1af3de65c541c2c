"""What one run of a function did, with its numbers still symbolic. It is pickled, so it holds no torch object."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeAlias, TypeVar

import sympy

from ..model.facts import Facts
from ..model.program import BufferKind
from ..spec.signature import Entry, Fixed
from .conditions import ALWAYS
from .symbols import Expr

T = TypeVar("T")

COUNT = "count"  # the type of a size in one of our kernels: a constant if it is one, and else i64


@dataclass(frozen=True)
class Buffer:
    kind: BufferKind  # what the function makes is a temporary until it is chosen as a result
    name: str
    size: Expr = sympy.S.Zero  # in bytes, of a temporary


@dataclass(frozen=True)
class View:
    buffer: Buffer
    dtype: str
    offset: Expr  # in bytes, as is the span
    span: Expr


@dataclass(frozen=True)
class Number:
    expr: Expr
    dtype: str = ""  # empty where it is typed as the JIT types it
    is_specialised: bool = True


@dataclass(frozen=True)
class TensorMap:
    base: View
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...]
    nan_padding: bool


Value: TypeAlias = Fixed | Number | View | TensorMap


@dataclass(frozen=True)
class Call:
    """One way in which the JIT could be called at a launch."""

    config: int
    form: tuple[tuple[str, Entry], ...]  # each parameter's tuples, and its descriptors' block shapes
    arguments: tuple[tuple[str, Value], ...]  # each leaf of the form
    options: tuple[tuple[str, str], ...]
    grid: tuple[Expr, ...]


@dataclass(frozen=True)
class Step:
    """A launch."""

    kernel: str  # a key of `Trace.kernels`
    place: str
    calls: tuple[tuple[Call, str], ...]  # each with its condition
    configs: tuple[str, ...] = ("",)
    tune_key: tuple[Expr, ...] = ()
    reset_to_zero: tuple[str, ...] = ()
    restore_value: tuple[str, ...] = ()
    operator: str = ""  # the torch operator, if the kernel is one of ours. Those write only through `out`
    condition: str = ALWAYS
    config_name: str = ""
    is_hook: bool = False  # of the next step that is not one
    cached: tuple[str, ...] = ()  # the arguments that are tensors which the Python keeps between calls

    def views(self) -> Iterator[tuple[str, View]]:
        """They are the same in every call."""
        for name, value in self.calls[0][0].arguments:
            if isinstance(value, View | TensorMap):
                yield name, value if isinstance(value, View) else value.base


@dataclass(frozen=True)
class Returned:
    """A tensor that the function returned, in a buffer that it fills. The last steps may have copied it there."""

    buffer: Buffer
    dtype: str
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...]
    is_new: bool  # else the Python returned an argument, or a view of one


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...] = ()
    returned: tuple[Returned | str | None, ...] = ()  # flattened. A string names the type of what is not a tensor
    error: str = ""
    kernels: dict[str, Facts] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def rewritten(value: T, kind: Any, change: Callable[[Any], Any]) -> T:
    """The same records and tuples, with each part of type `kind` passed through `change`."""
    result: Any = value
    if isinstance(value, kind):
        result = change(value)
    elif isinstance(value, tuple):
        result = tuple(rewritten(item, kind, change) for item in value)
    elif is_dataclass(value) and not isinstance(value, type) and not isinstance(value, Entry):
        result = replace(value, **{f.name: rewritten(getattr(value, f.name), kind, change) for f in fields(value)})
    return result  # type: ignore[no-any-return]
