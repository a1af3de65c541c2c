"""Running code at one sample after another, until its decisions form a whole tree."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ..support.errors import BuildError, shorten
from . import conditions, samples, symbols
from .conditions import ALWAYS, NEVER
from .knowledge import Knowledge
from .refusal import quoted
from .symbols import Expr, Sample

T = TypeVar("T")

MAX_PATHS = 1024
MAX_VALUES = 1024
_MAX_VALUES_WITHOUT_A_BOUND = 16  # enough for `min(64, next_power_of_2(n))`, whose range we may not see
_USUAL_SM_COUNT = 132  # of an H100, for an example


@dataclass(frozen=True)
class Decision:
    expr: Expr  # a comparison, or an integer
    value: Any
    need: str = ""  # of an integer: what needs its value, such as "the tl.constexpr 'B' of 'scan'"
    place: str = ""


@dataclass(eq=False)
class Node(Generic[T]):
    """A decision with a child for each value that was found, or else a leaf with the outcome of a run."""

    known: Knowledge
    sample: Sample
    decision: Decision | None = None
    children: dict[Any, "Node[T]"] = field(default_factory=dict)
    is_complete: bool = True  # the decision has no other values
    outcomes: list[T] = field(default_factory=list)  # one, in a leaf

    @property
    def outcome(self) -> T:
        return self.outcomes[0]

    def leaves(self) -> Iterator["Node[T]"]:
        if self.outcomes:
            yield self
        for child in self.children.values():
            yield from child.leaves()

    def condition(self, of_leaf: Callable[["Node[T]"], str | None], *, is_at_a_leaf: bool = False) -> str:
        """Joins the leaves' conditions into one. None stands for a leaf at which it does not matter.

        It is false at every value that was not found, unless the call is already known to be at a leaf.
        """
        return self._condition(of_leaf, is_at_a_leaf) or ALWAYS

    def _condition(self, of_leaf: Callable[["Node[T]"], str | None], is_at_a_leaf: bool) -> str | None:
        if self.decision is None:
            return of_leaf(self)
        every = {value: child._condition(of_leaf, is_at_a_leaf) for value, child in self.children.items()}
        below = {value: each for value, each in every.items() if each}
        distinct = list(dict.fromkeys(below.values()))
        if len(distinct) <= 1 and (self.is_complete or is_at_a_leaf):
            return distinct[0] if distinct else None
        if not distinct:
            return NEVER
        expr = self.decision.expr
        if symbols.is_boolean(expr) and len(distinct) == 2 and ALWAYS in distinct:
            value = below[True] == ALWAYS
            return conditions.either([conditions.test(expr, value), below[not value]])
        tests = {each: [conditions.test(expr, value) for value in below if below[value] == each] for each in distinct}
        return conditions.either([conditions.both(conditions.either(tests[each]), each) for each in distinct])


def explore(run: Callable[[Sample], tuple[Sequence[Decision], T]], known: Knowledge, first: Sample) -> Node[T]:
    root = Node[T](known, first)
    waiting, count = deque([first]), 0
    while waiting:
        sample = waiting.popleft()
        decisions, outcome = run(sample)
        node = root
        for decision in decisions:
            if node.decision is None and not node.outcomes:
                waiting += _branch(node, decision, sample)
            if node.decision is None or node.decision.expr != decision.expr:
                raise unsteady(decision.place)
            node = node.children[decision.value]
        if node.decision or node.outcomes:
            raise unsteady("")
        node.outcomes.append(outcome)
        count += 1
        if count + len(waiting) > MAX_PATHS:
            name = next(iter(first))
            raise BuildError(
                f"it has more than {MAX_PATHS} paths.",
                f'Fix some sizes in SIGNATURE, or narrow their ranges, as in WHERE "{name} >= 2".',
            )
    return root


def unsteady(place: str) -> BuildError:
    return BuildError(
        "it does not do the same each time that it is called with the same arguments.",
        f"{quoted(place)}Pass what changes between calls, such as a counter or a seed, as an argument.\n"
        "Do not keep what a grid function, heuristic or hook works out: read best_config after the launch.",
    )


_searches: dict[tuple[Knowledge, Expr], samples.Found] = {}  # each config of a kernel asks the same


def _branch(node: Node[T], decision: Decision, sample: Sample) -> list[Sample]:
    """Gives the node its children, and returns the samples of all but the one that has been run."""
    expr, known = decision.expr, node.known
    low, high = known.range(expr) if decision.need else (0, 1)
    most = MAX_VALUES if math.isfinite(high - low) else _MAX_VALUES_WITHOUT_A_BOUND
    if (known, expr) not in _searches:
        _searches[known, expr] = samples.search(expr, known, sample, most + 1)
    found = _searches[known, expr]
    if len(found.samples) > most:
        raise _too_many_values(decision, known, sample, most)
    others = {value: each for value, each in found.samples.items() if value != decision.value}
    node.decision = decision
    node.is_complete = found.is_complete or len(others) == high - low
    every = {decision.value: sample} | others
    for value in sorted(every) if decision.need else every:
        node.children[value] = Node(known.assuming(expr, value), every[value])
    return list(others.values())


def _too_many_values(decision: Decision, known: Knowledge, sample: Sample, most: int) -> BuildError:
    count = f"more than {most} values" if most == MAX_VALUES else "no bound"
    return BuildError(
        f"{decision.need} needs the value of '{shorten(symbols.text(decision.expr))}' at build time, "
        f"and that has {count}.",
        f"{quoted(decision.place)}Each value is built, so give a range, "
        f'such as WHERE "{_suggested_range(decision.expr, known, sample)}".',
    )


def _suggested_range(expr: Expr, known: Knowledge, sample: Sample) -> str:
    """The widest of a few that leaves `expr` a handful of values."""
    wide = [each for each in sorted(expr.free_symbols, key=str) if known.range(each)[1] - known.range(each)[0] > 8]
    sizes = [each for each in wide if each != symbols.NUM_SMS]
    if symbols.NUM_SMS in wide:
        known = known.assuming(symbols.NUM_SMS, _USUAL_SM_COUNT)
    for limit in (65536, 4096, 1024, 64, 8):
        bounds = {each: _round_bounds(known.range(each)[0], limit) for each in sizes}
        bounded = known
        for each, (low, high) in bounds.items():
            bounded = bounded.assuming(each >= low, True).assuming(each <= high, True)
        if (
            len(samples.search(expr, bounded, sample, MAX_VALUES).samples) < _MAX_VALUES_WITHOUT_A_BOUND
        ):  # with room for a size of 1
            break
    ranges = [f"{low} <= {each} <= {high}" for each, (low, high) in bounds.items()]
    return " and ".join(ranges + ([f"num_sms == {_USUAL_SM_COUNT}"] if symbols.NUM_SMS in wide else []))


def _round_bounds(least: int, limit: int) -> tuple[int, int]:
    """A size that is at least 2 here only has another path for 1, which the user wants too."""
    return (1, limit) if least <= 2 else (least, limit if 2 * least <= limit else least - 1 + limit)
