"""The values that a heuristic computes with: ordinary objects, and terms that stand for run-time values."""

import ast
import inspect
from collections.abc import Callable, ItemsView, Sequence, ValuesView
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..model.torch_types import TORCH_NAMES
from ..spec import dtypes
from ..spec.dtypes import DType
from ..support.errors import did_you_mean
from .literals import NoLiteral, literal
from .unknown import UnknownValue

_TORCH_ALIASES = {"half": "fp16", "float": "fp32", "double": "fp64", "short": "i16", "int": "i32", "long": "i64"}
_TORCH_TYPES = {torch_name: name for name, torch_name in TORCH_NAMES.items()} | _TORCH_ALIASES


class Untranslatable(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Term:
    node: ast.expr


class Real:
    """A run-time float, which can be translated only once it is rounded."""


@dataclass(frozen=True)
class Quotient(Real):
    dividend: object
    divisor: object


@dataclass(frozen=True)
class Logarithm(Real):
    """Perhaps scaled or shifted by constants, so that `function` never falls as `argument` grows."""

    argument: Term
    function: Callable[[int], float]


@dataclass(frozen=True)
class WholeFloat(Real):
    """What `numpy.ceil` or `math.pow(2, n)` gives: exactly `integer`, but of another type."""

    integer: object


@dataclass(frozen=True)
class Arguments:
    """The dictionary that the JIT gives a heuristic."""

    defaults: dict[str, object]  # of every parameter
    earlier: set[str]
    later: set[str]

    def item(self, name: object) -> Term:
        if not isinstance(name, str):
            raise Untranslatable("it computes an argument's name")
        if name not in self.defaults and name not in self.earlier and not name.startswith("num_"):
            near = did_you_mean(name, self.defaults).strip()
            raise Untranslatable(f"it reads '{name}', which is not a parameter{f'. {near}' if near else ''}")
        return Term(ast.Name(name))

    def has(self, name: object) -> bool:
        if name in self.earlier or name in self.later:
            return name in self.earlier
        if name in self.defaults and self.defaults[str(name)] is inspect.Parameter.empty:
            return True
        if name in self.defaults or not isinstance(name, str) or name.startswith("num_"):
            raise Untranslatable(f"it depends on whether the Python caller passes '{name}'")
        return False

    def get(self, name: object, fallback: object = None) -> object:
        if isinstance(name, str) and name in self.defaults and name not in self.later:
            default = self.defaults[name]
            if type(default) is type(fallback) and default == fallback:  # the same, passed or not
                return self.item(name)
        return self.item(name) if self.has(name) else fallback


def is_known(value: object) -> bool:
    """Whether `value` is an ordinary object, with nothing in it that waits for the call."""
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    if isinstance(value, tuple | list | ValuesView | ItemsView):
        return all(map(is_known, value))
    return not isinstance(value, Term | Real | Arguments)


def torch_type(value: object) -> DType | None:
    is_real = type(value).__module__ == "torch" and type(value).__name__ == "dtype"
    is_mocked = isinstance(value, UnknownValue) and isinstance(value, ModuleType)
    name = str(value) if is_real else vars(value)["__name__"] if is_mocked else ""
    if name.startswith("torch.") and name[6:] in _TORCH_TYPES:
        return dtypes.BY_NAME[_TORCH_TYPES[name[6:]]]
    return None


def syntax(value: Any) -> ast.expr:
    if isinstance(value, Term):
        return value.node
    if isinstance(value, Quotient):
        raise Untranslatable("it divides with '/', which gives a float")
    if isinstance(value, Real):
        raise Untranslatable("it uses a logarithm or a power as a float, without int()")
    try:
        constant = torch_type(value) or literal(value, "it")
    except NoLiteral:
        what = "all the arguments at once" if isinstance(value, Arguments) else f"a {type(value).__name__}"
        raise Untranslatable(f"it uses {what}, which C cannot") from None
    if isinstance(constant, tuple):
        raise Untranslatable("it uses a tuple as a value")
    return ast.parse(
        repr(constant).replace("inf", "1e999") if type(constant) is float else repr(constant), mode="eval"
    ).body


def called(function: str, *arguments: object) -> Term:
    return Term(ast.Call(ast.Name(function), [syntax(argument) for argument in arguments], []))


FAILURE = called("fail")  # the result where Python raises


def conditional(test: Term | bool, if_true: Any, if_false: Any) -> object:
    if if_true is if_false or not isinstance(test, Term):
        return if_true if test else if_false
    if_true, if_false = _shaped_like(if_false, if_true), _shaped_like(if_true, if_false)
    if type(if_true) is dict and type(if_false) is dict and [*if_true] == [*if_false]:
        return {key: conditional(test, if_true[key], if_false[key]) for key in if_true}
    if type(if_true) is tuple and type(if_false) is tuple and len(if_true) == len(if_false):
        return tuple(conditional(test, *pair) for pair in zip(if_true, if_false, strict=True))
    return Term(ast.IfExp(test.node, syntax(if_true), syntax(if_false)))


def _shaped_like(other: Any, value: object) -> object:
    """Spreads a failure over the items of the other branch's collection."""
    if value is FAILURE and type(other) in (tuple, dict):
        return dict.fromkeys(other, value) if type(other) is dict else (value,) * len(other)
    return value


def first_of(candidates: Sequence[tuple[Term | bool, object]], otherwise: object = FAILURE) -> object:
    """The first value whose test holds."""
    for test, value in reversed(candidates):
        otherwise = conditional(test, value, otherwise)
    return otherwise


def element_size(dtype: Term) -> object:
    size: object = 1
    for candidate in (8, 4, 2):
        kinds = ", ".join(repr(kind) for kind in dtypes.ALL if kind.size == candidate)
        test = ast.Compare(dtype.node, [ast.In()], [ast.parse(f"({kinds})", mode="eval").body])
        size = conditional(Term(test), candidate, size)
    return size
