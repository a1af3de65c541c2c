"""Stand-ins, in the user's modules, for the parts of Python that would not keep a symbolic number symbolic.

`int(n)` and `len(x)` must return a real int, `min` would branch, `isinstance(n, int)` would be false, and a clock or a
random number would become a constant. A module gets the stand-ins as its code is first entered, until the run ends.
"""

import ast
import builtins
import functools
import linecache
import math
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any
from unittest.mock import patch

import torch
import triton
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._pytree import tree_leaves

from ..capsule.libraries import is_users_file
from ..translation import unknown
from . import symbols
from .memory import Address
from .numbers import SYMBOLIC, Numbers, expr_of
from .refusal import is_users, refuse

_PLAIN_TYPES = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool, FakeTensor: torch.Tensor}
_BUILTINS = ("int", "float", "min", "max", "len", "isinstance", "type")
_REAL_FUNCTIONS = {
    math.sqrt: symbols.RealSqrt,
    math.exp: symbols.RealExp,
    math.log: symbols.RealLog,
    math.log2: symbols.RealLog2,
}
_CHANGING: list[Any] = [
    *(getattr(time, name + unit) for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
    *(getattr(random, name) for name in ("random", "randint", "randrange", "getrandbits", "uniform", "choice")),
    *(os.getpid, os.urandom, torch.seed, torch.initial_seed),
    *(torch.cuda.is_current_stream_capturing, torch.cuda.mem_get_info, torch.cuda.memory_allocated),
]
_MESSAGE_WORDS = ("print", "log", "warn", "debug", "info", "assert", "check", "require", "nvtx", "record_function")
_ABSENT = object()


class _StandIn:
    """Acts as the original does, except when it is called."""

    def __init__(self, original: Any, call: Callable[..., Any]) -> None:
        self.original, self._call = original, call

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __or__(self, other: Any) -> Any:
        return self.original | _original(other)

    def __ror__(self, other: Any) -> Any:
        return other | self.original

    def __getitem__(self, item: Any) -> Any:
        return self.original[item]


def _original(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_original, value))
    return value.original if type(value) is _StandIn else value


def _isinstance(value: Any, kinds: Any) -> bool:
    return isinstance(_PLAIN_TYPES[type(value)]() if isinstance(value, SYMBOLIC) else value, _original(kinds))


def _call_unknown(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """It might store into a tensor, as a mocked extension or a compiled kernel would."""
    for each in tree_leaves((arguments, keywords)):
        if isinstance(each, torch.Tensor | Address) or isinstance(getattr(each, "base", None), torch.Tensor):
            function._give_up()
    return function._derive()


def _without_autocast(original: Any) -> Callable[..., None]:
    """Our fake tensors are on the CPU, where torch would not cast them."""

    def create(self: Any, device_type: str, dtype: Any = None, enabled: bool = True, *more: Any, **named: Any) -> None:
        if enabled:
            refuse("it turns autocast on.", "Convert the tensors with .to(dtype) instead.")
        original(self, device_type, dtype, enabled, *more, **named)

    return create


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, torch.Tensor) and value.dim() else len(value)


def _type(*arguments: Any) -> Any:
    kind = type(*arguments)
    return _PLAIN_TYPES.get(kind, kind)


def _converting(plain: Any, symbolic: Any) -> Callable[..., Any]:
    def convert(*arguments: Any, **keywords: Any) -> Any:
        is_symbolic = len(arguments) == 1 and isinstance(arguments[0], torch.SymInt | torch.SymFloat)
        return symbolic(arguments[0]) if is_symbolic else plain(*arguments, **keywords)

    return convert


def _extreme(plain: Any, name: str) -> Callable[..., Any]:
    def choose(*arguments: Any, **keywords: Any) -> Any:
        values = list(arguments[0] if len(arguments) == 1 else arguments)
        are_integers = all(type(each) in (int, torch.SymInt) for each in values)
        if are_integers and not keywords and (symbolic := [each for each in values if type(each) is torch.SymInt]):
            expr = getattr(torch.utils._sympy.functions, name)(*map(expr_of, values))
            return symbolic[0].node.shape_env.wrap(expr)
        return plain(values, **keywords)

    return choose


def _bypassing(cached: Any, restore: Callable[[Any], Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        flat = tree_leaves([tuple(each) if type(each) is torch.Size else each for each in (*arguments, keywords)])
        function = cached.__wrapped__ if any(isinstance(each, SYMBOLIC) for each in flat) else cached
        return restore(function(*arguments, **keywords))

    return call


def _changing(function: Any) -> Callable[..., Any]:
    what = f"{function.__name__}(), which differs from one call to the next"
    return lambda *arguments, **keywords: unknown.UnknownValue(unknown.Reason(what, "Pass the value as an argument."))


class Substitutes:
    def __init__(self, numbers: Numbers, watch: Callable[[FrameType], Any]) -> None:
        """`watch` gives the trace function for each frame of the user's."""
        self._numbers, self._watch = numbers, watch
        self.files: set[str] = set()  # whose code has run
        self._seen: set[int] = set()
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []
        calls = {
            int: _converting(int, torch.sym_int),
            float: _converting(float, torch.sym_float),
            min: _extreme(min, "Min"),
            max: _extreme(max, "Max"),
            isinstance: _isinstance,
            type: _type,
            len: _len,
            **{plain: self._real_function(plain, kind) for plain, kind in _REAL_FUNCTIONS.items()},
            **{function: _changing(function) for function in _CHANGING},
        }
        self._stand_ins: dict[int, Any] = {id(each): _StandIn(each, call) for each, call in calls.items()}
        for module in (math, time, random):
            copy = self._stand_ins[id(module)] = ModuleType(module.__name__)
            vars(copy).update({name: self._stand_ins.get(id(each), each) for name, each in vars(module).items()})

    def _real_function(self, plain: Any, kind: Any) -> Callable[..., Any]:
        return _converting(plain, lambda number: self._numbers.real_function(kind, number))

    @contextmanager
    def installed(self) -> Iterator[None]:
        plain = triton.next_power_of_2.fn
        as_one_function = _converting(plain, lambda number: self._numbers.wrap(symbols.NextPowerOf2(expr_of(number))))
        self._replace(vars(triton.next_power_of_2), "fn", as_one_function)
        for module in (os, torch, torch.cuda):
            for name, value in list(vars(module).items()):
                if id(value) in map(id, _CHANGING):
                    self._replace(vars(module), name, _for_users(value, self._stand_ins[id(value)]))
        address_of_a_storage = _for_users(torch.UntypedStorage.data_ptr, Address.refuse)  # a fake one's is 0
        sys.settrace(self._entering)
        try:
            with (
                patch.object(unknown.UnknownValue, "__call__", _call_unknown),
                patch.object(torch.UntypedStorage, "data_ptr", address_of_a_storage),
                patch.object(torch.autocast, "__init__", _without_autocast(torch.autocast.__init__)),
            ):
                yield
        finally:
            sys.settrace(None)
            for scope, name, value in reversed(self._replaced):
                if value is _ABSENT:
                    del scope[name]
                else:
                    scope[name] = value

    def _entering(self, frame: FrameType, event: str, argument: object) -> Any:
        if id(frame.f_globals) not in self._seen and frame.f_code.co_name != "<module>":
            self._seen.add(id(frame.f_globals))
            if is_users(frame):
                self.files.add(frame.f_code.co_filename)
                self._prepare(frame.f_globals)
                for name in builtins_only_called(frame.f_code.co_filename) - frame.f_globals.keys():
                    self._replace(frame.f_globals, name, self._stand_ins[id(getattr(builtins, name))])
        return self._watch(frame) if frame.f_code.co_filename in self.files else None

    def _prepare(self, scope: dict[str, Any], *, with_imported: bool = True) -> None:
        for name, value in list(scope.items()):
            if type(value) is ModuleType and with_imported and _is_users_module(value):
                self._prepare(vars(value), with_imported=False)
            elif id(value) in self._stand_ins and not isinstance(value, type):
                self._replace(scope, name, self._stand_ins[id(value)])
            elif type(value) is functools._lru_cache_wrapper:
                self._replace(scope, name, _StandIn(value, _bypassing(value, self._at_run_time)))
            elif type(value) is unknown.SmCount:
                self._replace(scope, name, self._at_run_time(value))

    def _at_run_time(self, value: Any) -> Any:
        """The SM count, which was unknown when the module read it."""
        return self._numbers.wrap(symbols.NUM_SMS) if type(value) is unknown.SmCount else value

    def _replace(self, scope: dict[str, Any], name: str, value: object) -> None:
        self._replaced.append((scope, name, scope.get(name, _ABSENT)))
        scope[name] = value


def _for_users(original: Any, stand_in: Any) -> Callable[..., Any]:
    return lambda *args, **keywords: (stand_in if is_users(sys._getframe(1)) else original)(*args, **keywords)


def _is_users_module(module: ModuleType) -> bool:
    file = vars(module).get("__file__") or "<"
    return is_users_file(file) and module.__name__.partition(".")[0] not in ("sympy", "mpmath")


@functools.cache
def syntax_of(file: str) -> ast.AST:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # generated code may give itself any file name
        return ast.Module([], [])


@functools.cache
def builtins_only_called(file: str) -> frozenset[str]:
    """Those that a stand-in can replace: the file never uses them as values, as in `type(n) is int`."""
    harmless: set[ast.AST] = set()
    uses = []
    for node in ast.walk(syntax_of(file)):
        if isinstance(node, ast.Name):
            uses += [node] if node.id in _BUILTINS and isinstance(node.ctx, ast.Load) else []
        elif isinstance(node, ast.Call):
            harmless.add(node.func)
            if isinstance(node.func, ast.Name) and node.func.id == "isinstance" and len(node.args) == 2:
                harmless.update(ast.walk(node.args[1]))
        elif annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            harmless.update(ast.walk(annotation))
    return frozenset(_BUILTINS) - {node.id for node in uses if node not in harmless}


def is_in_a_message(place: str, launching: set[str]) -> bool:
    """Whether that line only prints, logs, checks or labels. It does more if its call is one of `launching`."""
    file, _, line = place.rpartition(":")
    for node in ast.walk(syntax_of(file)):
        match node:
            case ast.Expr(ast.Call(function) as call) | ast.withitem(ast.Call(function) as call):
                if int(line) in (lines := range(call.lineno, (call.end_lineno or 0) + 1)):
                    launches = any(f"{file}:{each}" in launching for each in lines)
                    return not launches and any(word in ast.unparse(function).lower() for word in _MESSAGE_WORDS)
    return False
