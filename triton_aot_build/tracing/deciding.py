"""Answers what Python and torch ask about symbolic numbers during a run, and notes each answer.

Decisions come in levels. The function's own make its paths. Those of a kernel's heuristics, configs and constants are
explored on the spot, a level down, and make that launch's candidates, so they do not multiply the paths.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import sympy

from ..support.errors import BuildError
from . import symbols
from .exploring import Decision, Node, explore
from .knowledge import Knowledge, canonical
from .refusal import Refusal, refuse, refused, users_place
from .symbols import Expr, Sample

T = TypeVar("T")


@dataclass
class _Level:
    known: Knowledge
    sample: Sample
    decisions: list[Decision] = field(default_factory=list)


class _Redo(BaseException):
    """A level has learnt more, so what was being explored below it must start again."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


class Decider:
    def __init__(self, known: Knowledge, sample: Sample) -> None:
        self._start = known, sample
        self._levels = [_Level(known, sample)]
        self._for_the_path = False
        self._configs: dict[Expr, dict[int, Expr]] = {}  # by the symbol of a launch's config
        self.pinned_configs: dict[str, int] = {}  # those on which the path itself turned out to depend

    def start_again(self) -> list[Decision]:
        """Forgets the path's decisions, and returns them."""
        decisions, self._levels = self._levels[0].decisions, [_Level(*self._start)]
        return decisions

    @property
    def known(self) -> Knowledge:
        return self._levels[0 if self._for_the_path else -1].known

    @property
    def known_on_the_path(self) -> Knowledge:
        return self._levels[0].known

    @property
    def sample(self) -> Sample:
        return self._levels[-1].sample

    def holds(self, test: Expr) -> bool:
        """Decides on one comparison at a time, and on one factor of a product, as those tell most about each size."""
        test = sympy.sympify(test)
        if symbols.kind(test) == "Not":
            return not self.holds(test.args[0])
        if (truth := self.known.value(test)) is not None:
            return bool(truth)
        if symbols.kind(test) in ("And", "Or"):
            return (all if symbols.kind(test) == "And" else any)(map(self.holds, test.args))
        test, negated = canonical(test)
        is_of_sizes = test.lhs.is_Mul and all(each.is_integer and each.is_nonnegative for each in test.lhs.args)
        if is_of_sizes and test.rhs in (0, 1):
            is_zero = any(self.holds(sympy.Eq(factor, 0)) for factor in test.lhs.args)
            if is_zero or test.rhs == 0:
                return (is_zero and (test.rhs == 0 or test.rel_op == "<=")) ^ negated
            return all(self.holds(sympy.Eq(factor, 1)) for factor in test.lhs.args) ^ negated
        return bool(self._decide(test, "")) ^ negated

    def value(self, expr: Expr, need: str) -> Any:
        """The number itself. Everything that follows is built once for each value that it can have."""
        if symbols.is_boolean(expr):
            return self.holds(expr)
        if not symbols.is_real(expr):
            return self._decide(expr, need)
        if floats := [each.name for each in expr.free_symbols if symbols.is_real(each)]:
            refuse(
                f"{need} needs the value of '{floats[0]}' at build time, and that is a run-time float.",
                f'Give it a value in SIGNATURE, or list its values, as in CHOICES "{floats[0]}=0.5|1.0".',
            )
        ordered = sorted(expr.free_symbols, key=str)
        return symbols.evaluate(expr, {each.name: self._decide(each, need) for each in ordered})

    def _decide(self, expr: Expr, need: str) -> Any:
        return self._decide_at(0 if self._for_the_path else len(self._levels) - 1, expr, need)

    def _decide_at(self, depth: int, expr: Expr, need: str) -> Any:
        level = self._levels[depth]
        if (value := level.known.value(expr)) is not None:
            return value
        if depth == 0 and (configs := sorted(expr.free_symbols & self._configs.keys(), key=str)):
            value = self._whichever_config(configs[0], expr, need)
            level.known = level.known.assuming(expr, value)
            return value if level is self._levels[-1] else self._redo(0)
        value = symbols.evaluate(expr, level.sample)
        level.decisions.append(Decision(expr, value, need, users_place()))
        level.known = level.known.assuming(expr, value)
        return value if level is self._levels[-1] else self._redo(depth)

    def _redo(self, depth: int) -> None:
        raise _Redo(depth)

    def add_config(self, symbol: Expr, conditions: dict[int, Expr]) -> None:
        """The Python asks which config a launch has chosen. Each may run only where its condition holds."""
        self._configs[symbol] = conditions
        path = self._levels[0]
        path.known = path.known.assuming(sympy.Or(*(sympy.Eq(symbol, each) for each in conditions)), True)
        path.sample = {**path.sample, symbol.name: next(iter(conditions))}
        if len(self._levels) > 1:
            self._redo(0)

    def _whichever_config(self, symbol: Expr, expr: Expr, need: str) -> Any:
        """A path is chosen before any config is, so it can depend on one only if the launch has no other."""
        with self.for_the_path():
            pinned = self.known.value(symbol)
            configs = list(self._configs[symbol]) if pinned is None else [pinned]
            values = {each: self.value(expr.xreplace({symbol: sympy.S(each)}), need) for each in configs}
            return values[configs[0] if len(set(values.values())) == 1 else int(self.pin_config(symbol))]

    def pin_config(self, symbol: Expr) -> Expr:
        """Leaves the launch only the first config that can run."""
        conditions, path = self._configs[symbol], self._levels[0]
        with self.for_the_path():
            first = next((each for each in conditions if self.holds(conditions[each])), next(iter(conditions)))
        self.pinned_configs[symbol.name] = first
        path.known, path.sample = path.known.assuming(symbol, first), {**path.sample, symbol.name: first}
        return sympy.Integer(first)

    @contextmanager
    def for_the_path(self) -> Iterator[None]:
        """Torch keeps some answers in the tensor, where they would outlive a lower level."""
        before, self._for_the_path = self._for_the_path, True
        try:
            yield
        finally:
            self._for_the_path = before

    def explore(self, work: Callable[[], T], *, ends_with_the_first: bool) -> Node[T]:
        """Runs `work` for every way that it can go. If it raises on some, this level branches there instead."""
        depth = len(self._levels) - 1
        before, self._for_the_path = self._for_the_path, False

        def run(sample: Sample) -> tuple[list[Decision], T]:
            level = _Level(self._levels[depth].known, sample)
            self._levels.append(level)
            try:
                return level.decisions, work()
            except Exception:
                for decision in level.decisions:
                    self._decide_at(depth, decision.expr, decision.need)
                raise
            finally:
                self._levels.pop()

        try:
            while True:
                try:
                    tree = explore(run, self._levels[depth].known, self._levels[depth].sample)
                    if ends_with_the_first and tree.decision:
                        run(tree.sample)
                    return tree
                except _Redo as redo:
                    if redo.depth != depth:
                        raise
        except BuildError as error:
            refused.append(error)
            raise Refusal from None
        finally:
            self._for_the_path = before
