"""Types a launch's arguments as the JIT would, with the promises that the trace proves."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy

from ..model.facts import Facts, Parameter
from ..model.program import Candidate
from ..planning.scalars import as_the_jit_passes
from ..spec import dtypes
from ..spec.constants import spell
from ..spec.hints import ANY, NO_HINT, Hint, promise
from ..spec.signature import Entry, Fixed, Runtime, map_leaves, parse_entry
from . import conditions, samples, symbols
from .exploring import Node
from .knowledge import LARGEST_MULTIPLE, Knowledge
from .symbols import Expr
from .trace import COUNT, Call, Number, Trace, Value, View

_I32 = (-(1 << 31), (1 << 31) - 1)
_GRID_LIMITS = ((1 << 31) - 1, 65535, 65535)
_MOST_WIDE_INTEGERS = 4  # at one launch; with more, every combination would be too many to build


class Typing:
    """For one step of a path, which calls reach at any of `leaves`."""

    def __init__(self, facts: Facts, leaves: Sequence[Node[Trace]], aligned: Mapping[str, int], is_tuned: bool) -> None:
        self._facts, self._leaves, self._aligned, self._is_tuned = facts, leaves, aligned, is_tuned
        self._parameters = {parameter.name: parameter for parameter in facts.parameters}
        self._widths: dict[object, list[tuple[frozenset[Expr], str]]] = {}

    def candidates(self, call: Call, condition: str) -> Iterator[Candidate]:
        arguments = dict(call.arguments)
        untyped = [
            value.expr
            for name, value in arguments.items()
            if isinstance(value, Number) and not (value.dtype or self._parameter(name).annotation)
        ]
        integers = tuple(dict.fromkeys(each for each in untyped if each.free_symbols and not symbols.is_real(each)))
        key = integers, () if self._is_tuned else call.grid
        if key not in self._widths:
            self._widths[key] = list(self._combinations(*key))
        for wide, fits in self._widths[key]:
            yield Candidate(
                config=call.config,
                condition=conditions.both(condition, fits),
                entries=map_leaves(dict(call.form), lambda name, form: self._entry(name, form, arguments[name], wide)),  # noqa: B023
                options=self._facts.options | dict(call.options),
                grid=tuple(map(symbols.text, call.grid)),
            )

    def _parameter(self, argument: str) -> Parameter:
        return self._parameters[argument.partition("[")[0]]

    def _range(self, expr: Expr) -> tuple[float, float]:
        lows, highs = zip(*(leaf.known.range(expr) for leaf in self._leaves), strict=True)
        return min(lows), max(highs)

    def _fits(self, expr: Expr) -> Expr:
        low, high = self._range(expr)
        return sympy.And(low >= _I32[0] or sympy.Ge(expr, _I32[0]), high <= _I32[1] or sympy.Le(expr, _I32[1]))

    def _combinations(self, integers: Sequence[Expr], grid: Sequence[Expr]) -> Iterator[tuple[frozenset[Expr], str]]:
        """Which integers are i64, with the condition for that.

        A list of configs is slow to build, so it gets i64 only where the declaration bounds an integer above 2**31.
        """
        tests = {each: test for each in integers if (test := self._fits(each)) != sympy.true}
        open_ended = [each for each in tests if self._is_tuned and math.isinf(sum(map(abs, self._range(each))))]
        either = [each for each in tests if each not in open_ended][:_MOST_WIDE_INTEGERS]
        launchable = [sympy.Le(extent, limit) for extent, limit in zip(grid, _GRID_LIMITS, strict=False)]
        for count in range(len(either) + 1):
            for wide in map(frozenset, itertools.combinations(either, count)):
                parts = [(test, each not in wide) for each, test in tests.items()]
                whole = sympy.And(*launchable, *(test if truth else sympy.Not(test) for test, truth in parts))
                if not wide or self._can_hold(whole):
                    yield wide, conditions.both(*itertools.starmap(conditions.test, parts))

    def _can_hold(self, test: Expr) -> bool:
        leaf = self._leaves[0]
        leaves = [leaf, *(each for each in self._leaves[1:] if not each.known.pinned())]
        return test != sympy.false and any(
            True in samples.search(test, each.known, each.sample, 2).samples for each in leaves
        )

    def _multiple(self, expr: Expr) -> int:
        """A path for sizes of 0 alone could promise more, and would need binaries of its own for it."""
        if all(0 in leaf.known.pinned().values() for leaf in self._leaves):
            return Knowledge().multiple(expr)
        return min(leaf.known.multiple(expr) for leaf in self._leaves)

    def _hint(self, expr: Expr) -> Hint:
        return promise(LARGEST_MULTIPLE) if self._multiple(expr) == LARGEST_MULTIPLE else NO_HINT

    def _entry(self, name: str, form: Runtime | Fixed, value: Value, wide: frozenset[Expr]) -> Entry:
        parameter = self._parameter(name)
        if isinstance(value, Fixed):
            return as_the_jit_passes(value, parameter, False) if value.passed_as else parse_entry(value.text)
        if isinstance(value, View):
            annotated = parse_entry(parameter.annotation) if parameter.annotation.startswith("*") else None
            entry = annotated if isinstance(annotated, Runtime) else Runtime("pointer", value.dtype, parameter.const)
            if not parameter.specialize_alignment:
                return replace(entry, hint=ANY)
            buffer = value.buffer
            is_aligned = buffer.kind == "temporary" or self._aligned.get(buffer.name) == LARGEST_MULTIPLE
            return replace(entry, hint=self._hint(value.offset)) if is_aligned else entry
        if isinstance(value, Number):
            return self._number(value, parameter, wide)
        return form

    def _number(self, number: Number, parameter: Parameter, wide: frozenset[Expr]) -> Entry:
        expr, dtype = number.expr, number.dtype
        if symbols.is_known(expr):
            value = symbols.evaluate(expr, {})
            if dtype in ("", "i1"):
                return as_the_jit_passes(Fixed(spell(bool(value) if dtype else value)), parameter, False)
            return Fixed(spell(value), None if dtype == COUNT else Runtime("scalar", dtype))
        annotated = dtypes.find(parameter.annotation)
        by_value = "fp32" if symbols.is_real(expr) else "i64" if expr in wide or dtype == COUNT else "i32"
        entry = Runtime("scalar", dtype if dtype in dtypes.BY_NAME else annotated.name if annotated else by_value)
        if not entry.is_integer:
            return entry
        if not (parameter.specialize and number.is_specialised):
            return replace(entry, hint=ANY)
        return replace(entry, hint=self._hint(expr)) if parameter.specialize_alignment else entry
