"""What Python's own constructs mean inside a kernel. `rewriting` routes them all through here.

Left to Python, a loop's counter would divide by flooring, and `and` would pick one of two masks.
"""

import builtins
import functools
import importlib
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import MethodType, ModuleType
from typing import Any

import numpy as np
import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.runtime.interpreter import TensorHandle
from triton.runtime.interpreter import interpreter_semantic as semantic

from ...triton_api import standin
from ..status import DriverError, Status, unsupported
from .arithmetic import values_of
from .builder import builder
from .floats import storage_type

Thunk = Callable[[], Any]

_COMPARISONS = {"LtE": "le", "GtE": "ge", "NotEq": "ne", "Is": "is_", "IsNot": "is_not"}
_KEEPS_DECLARATIONS = "pending_annotations" in CodeGenerator.__init__.__code__.co_names  # older releases forget them


class BranchOnBlock(Exception):
    """A function of scalars was tried on whole blocks, and it branches."""


@dataclass(frozen=True)
class _Lost:
    """Stands for a value that Python would keep, and compiled code does not."""

    what: str


def plain(value: Any) -> Any:
    return plain(value.value) if isinstance(value, tl.constexpr) else value


def assigned(value: Any) -> Any:
    """A number becomes a tensor when it is given a name, also inside a tuple."""
    if type(value) is tl.tensor:
        return value
    value = plain(value)
    if isinstance(value, bool | int | float):
        return semantic.to_tensor(value)
    if isinstance(value, tuple | list):
        return type(value)(*map(assigned, value)) if hasattr(value, "_fields") else tuple(map(assigned, value))
    if isinstance(value, tl.tuple) and value.type.fields is None:
        return tuple(map(assigned, value))
    return value


def annotated(value: Any, annotation: Any) -> Any:
    return plain(value) if plain(annotation) is tl.constexpr else assigned(value)


def declared(value: Any, target: str | tuple[Any, ...], annotations: dict[str, Any]) -> Any:
    """An annotation with no value holds for the next assignment alone."""
    if isinstance(target, tuple):
        return tuple(declared(item, name, annotations) for name, item in zip(target, plain(value), strict=False))
    return annotated(value, annotations.pop(target, None) if _KEEPS_DECLARATIONS else None)


def truth(value: Any) -> bool:
    value = plain(value)
    if isinstance(value, tl.condition):
        return truth(value.condition)
    if not isinstance(value, tl.tensor):
        return bool(value)
    if value.handle.data.size > 1:
        raise BranchOnBlock
    return bool(values_of(value.handle).item())


def before_if(condition: Any, variable: Thunk) -> tuple[Any, ...]:
    """Its value, if that is one which a run-time branch cannot change."""
    if isinstance(condition, tl.tensor):
        with suppress(NameError):
            if (value := variable()) is None or isinstance(value, tl.dtype | int):
                return (value,)
    return ()


def after_if(before: tuple[Any, ...], variable: Thunk, name: str) -> list[_Lost]:
    what = "reading '{}' after a run-time 'if' changed it from {}, a change that Triton drops,"
    changed = [value for value in before if type(variable()) is not type(value) or variable() != value]
    return [_Lost(what.format(name, value)) for value in changed]


def after_for(rounds: object, name: str) -> list[_Lost]:
    static = isinstance(rounds, range)
    return [] if static else [_Lost(f"reading the counter '{name}' after its loop, where Triton leaves it undefined,")]


def after_comprehension(name: str) -> list[_Lost]:
    return [_Lost(f"reading '{name}' after a comprehension, where Triton leaves it with the last item,")]


def usable(value: Any) -> Any:
    if type(value) is _Lost:
        raise DriverError(Status.NOT_SUPPORTED, unsupported(value.what).cause, "Keep the value in a tensor of its own.")
    return value


def branches(condition: Any) -> tuple[bool, ...]:
    """Those of an `if` that the compiler reads."""
    return (True, False) if isinstance(plain(condition), tl.tensor) else (truth(condition),)


def choose(condition: Any, if_true: Thunk, if_false: Thunk) -> Any:
    value = (if_true if truth(condition) else if_false)()
    return assigned(value) if isinstance(plain(condition), tl.tensor) else value


def negate(value: Any) -> Any:
    return value.__not__() if isinstance(value, tl.tensor) else not plain(value)


def connect(decisive: bool, *operands: Thunk) -> Any:
    """`or` if `decisive` is True, else `and`. Only a constant cuts it short."""
    tensors = []
    for operand in operands:
        value = plain(operand())
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == decisive:
            return value
    combine = tl.tensor.logical_or if decisive else tl.tensor.logical_and
    return functools.reduce(combine, tensors) if tensors else value


def compare(names: tuple[str, ...], *operands: Thunk) -> Any:
    once = [functools.cache(operand) for operand in operands]

    def pair(at: int) -> Any:
        function = getattr(operator, _COMPARISONS.get(names[at], names[at].lower()))
        return function(plain(once[at]()), plain(once[at + 1]()))

    return connect(False, *(functools.partial(pair, at) for at in range(len(names))))


def list_as_tuple(value: Any) -> Any:
    """A constant list equals a tuple or list that is written in the kernel."""
    return tuple(plain(value)) if isinstance(plain(value), list) else value


def count(arg1: Any, arg2: Any = None, step: Any = None, *hints: object, **named_hints: object) -> Iterator[Any]:
    """`range` and `tl.range`, whose counter is a tensor."""
    if builder.is_dry_run:  # a loop can neither return nor change a type
        return
    start, end = (0, arg1) if plain(arg2) is None else (arg1, arg2)
    bounds = [semantic.to_tensor(bound) for bound in (start, end, 1 if plain(step) is None else step)]
    dtype = functools.reduce(semantic.integer_promote_impl, [bound.dtype for bound in bounds])
    first, limit, stride = (_bound(bound, dtype) for bound in bounds)
    if stride <= 0 and isinstance(step, tl.tensor) and first != limit:
        raise unsupported(f"a loop with the run-time step {stride}, which Triton leaves undefined,")
    for number in range(first, limit, stride or 1):
        yield tl.tensor(TensorHandle(np.array([number], storage_type(dtype)), dtype), dtype)


def _bound(bound: Any, counter: Any) -> int:
    if bound.handle.data.size > 1:
        raise BranchOnBlock
    number, bits = int(bound.handle.data.item()), bound.dtype.primitive_bitwidth
    zero_extended = counter.is_int_unsigned() and counter.primitive_bitwidth > bits
    if number >= 1 << (bits - 1) and not zero_extended:
        raise unsupported(f"the {bound.dtype} loop bound {number}, which Triton reads as negative,")
    return number


def repeat(condition: Thunk) -> Iterator[None]:
    """`while`. A round that polls the same addresses as an earlier one may be waiting for another program."""
    memory, seen = builder.memory, Counter[int]()
    while not builder.is_dry_run:
        polls, changes, trail = memory.polls, memory.changes, memory.trail
        if not truth(condition()):
            return
        yield
        if memory.polls != polls:
            addresses = memory.trail - trail
            seen[addresses] += 1
            # One that also writes is more likely at work, and switching is slow.
            if seen[addresses] % (2 if memory.changes == changes else 32) == 0:
                builder.programs.wait()


def check(condition: Any, message: Any = "") -> None:
    if builder.options.debug:
        tl.device_assert(condition, message)


def attribute(owner: Any, name: str) -> Any:
    if type(owner) is tl.tensor:
        return getattr(owner, name)
    if isinstance(owner, ModuleType):
        return getattr(_for_target(owner), name)
    if name == "value" and not hasattr(owner, name):  # constants are not wrapped here
        return owner
    return getattr(owner if name in ("value", "type") else plain(owner), name)


def callee(function: Any) -> Any:
    function = plain(function)
    if getattr(function, "__module__", None) == "builtins":
        return _BUILTINS.get(function) or functools.partial(_call_plain, function)
    if getattr(function, "__module__", None) == "triton.language.extra.libdevice":
        function = attribute(importlib.import_module(function.__module__), function.__name__)
    if tl.core.is_builtin(function) or (type(function) is MethodType and _takes_semantic(function.__func__)):
        return functools.partial(_call_builtin, function)
    return function


def refuse(what: str) -> None:
    raise unsupported(what)


def _for_target(module: ModuleType) -> ModuleType:
    if module.__name__ != "triton.language.extra.libdevice":
        return module
    return importlib.import_module(f"triton.language.extra.{standin.active().arch.vendor}.libdevice")


def _call_plain(function: Any, *arguments: Any, **keywords: Any) -> Any:
    return function(*map(plain, arguments), **keywords)


def _call_builtin(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """One that the interpreter does not know: from libdevice, an aggregate, or the user's own."""

    def wrapped(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tl.tuple([wrapped(item) for item in value])
        return value if isinstance(value, tl.core.base_value) else tl.constexpr(value)

    keywords = {name: wrapped(value) for name, value in keywords.items()}
    if isinstance(function, type) or _takes_semantic(getattr(function, "__func__", function)):
        keywords["_semantic"] = semantic
    return function(*map(wrapped, arguments), **keywords)


@functools.cache
def _takes_semantic(function: Any) -> bool:
    return inspect.isfunction(function) and "_semantic" in inspect.signature(function).parameters


def _extreme(of_constants: Any, name: str, *operands: Any, **keywords: Any) -> Any:
    values = [plain(operand) for operand in operands]
    if not any(isinstance(value, tl.tensor) for value in values):
        return of_constants(*values)
    return functools.reduce(functools.partial(getattr(tl, name), **keywords), values)


def _is_instance(value: Any, kind: Any) -> bool:
    if kind is tl.tuple:
        return isinstance(value, tuple | list | tl.tuple)
    return isinstance(plain(value), plain(kind))


_BUILTINS: dict[object, Callable[..., Any]] = {
    builtins.range: count,
    builtins.min: functools.partial(_extreme, min, "minimum"),
    builtins.max: functools.partial(_extreme, max, "maximum"),
    builtins.print: lambda *arguments, **keywords: tl.device_print(*arguments, **keywords),
    builtins.isinstance: _is_instance,
}
