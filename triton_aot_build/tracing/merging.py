"""From the traces of a case's runs to its paths. Traces that launch alike become one path."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from .exploring import Node
from .knowledge import Knowledge
from .launches import is_run_time
from .trace import Buffer, Call, Returned, Step, Trace, Value, View, rewritten


@dataclass(frozen=True)
class Line:
    """A trace with its results chosen, and only the steps that they need."""

    steps: tuple[Step, ...]
    results: tuple[Returned, ...]  # their buffers have their names
    error: str


@dataclass
class Group:
    """One path: the most general line, and for each leaf that takes it, each step's calls with their conditions."""

    line: Line
    members: dict[Node[Trace], list[dict[Call, str]]] = field(default_factory=dict)


def line_of(trace: Trace, names: dict[int, str]) -> Line:
    """`names` has each result's, by its position among what the function returns."""
    chosen = [(names[at], each) for at, each in enumerate(trace.returned) if at in names and isinstance(each, Returned)]
    renamed = {each.buffer: Buffer("result", name) for name, each in chosen}
    needed, steps = set(renamed), list[Step]()
    for step in reversed(trace.steps):
        views = dict(step.views())
        if not step.operator or views["out"].buffer in needed or views["out"].buffer.kind == "argument":
            needed |= {view.buffer for view in views.values()}
            steps.insert(0, step)
    used = dict.fromkeys(view.buffer for step in steps for _, view in step.views())
    temporaries = [buffer for buffer in used if buffer.kind == "temporary" and buffer not in renamed]
    renamed |= {buffer: replace(buffer, name=f"t{number}") for number, buffer in enumerate(temporaries)}
    line = Line(tuple(steps), tuple(replace(each, is_new=True) for _, each in chosen), trace.error)
    return rewritten(line, Buffer, lambda buffer: renamed.get(buffer, buffer))


def merged(lines: dict[Node[Trace], Line]) -> list[Group]:
    """The most general first. A line on which a size is 0 or 1 joins one that does the same at that size."""
    groups: list[Group] = []
    for leaf in sorted(lines, key=lambda each: len(each.known.pinned())):
        comparison = _Comparison(leaf.known)
        for group in groups:
            if (calls := comparison.calls_within(lines[leaf], group.line)) is not None:
                group.members[leaf] = calls
                break
        else:
            groups.append(Group(lines[leaf], {leaf: [dict(step.calls) for step in lines[leaf].steps]}))
    return groups


class _Comparison:
    """Compares records at the sizes that one leaf has."""

    def __init__(self, known: Knowledge) -> None:
        self._known, self._pinned = known, known.pinned()
        self._settled: dict[Any, Any] = {}

    def _settle(self, expr: Any) -> Any:
        if expr not in self._settled:
            try:
                self._settled[expr] = sympy.expand(expr.xreplace(self._pinned))
            except (ArithmeticError, ValueError):  # the general line cannot run at these sizes
                self._settled[expr] = object()
        return self._settled[expr]

    def same(self, own: Any, general: Any) -> bool:
        return bool(
            own == general or rewritten(own, sympy.Basic, self._settle) == rewritten(general, sympy.Basic, self._settle)
        )

    def calls_within(self, own: Line, general: Line) -> list[dict[Call, str]] | None:
        """The calls of `own` in the terms of `general`, or None if the two do not launch alike."""
        outlines = [(line.error, len(line.steps), len(line.results)) for line in (own, general)]
        if outlines[0] != outlines[1] or not all(map(self._same_result, own.results, general.results)):
            return None
        calls = []
        for step, model in zip(own.steps, general.steps, strict=True):
            if replace(step, calls=(), tune_key=()) != replace(model, calls=(), tune_key=()):
                return None
            adapted = {self._call_within(call, [each for each, _ in model.calls]): when for call, when in step.calls}
            if None in adapted or len(adapted) < len(step.calls):
                return None
            calls.append({call: when for call, when in adapted.items() if call})
        return calls

    def _same_result(self, own: Returned, general: Returned) -> bool:
        if not self.same(replace(own, strides=()), replace(general, strides=())):
            return False
        extents = list(map(self._known.value, own.shape))
        dims = zip(extents, own.strides, general.strides, strict=True)
        return 0 in extents or all(extent == 1 or self.same(mine, theirs) for extent, mine, theirs in dims)

    def _call_within(self, call: Call, models: Sequence[Call]) -> Call | None:
        shared = {name: value for name, value in models[0].arguments if is_run_time(value)}
        arguments = dict(call.arguments)
        if not all(name in arguments and self._same_value(arguments[name], value) for name, value in shared.items()):
            return None
        arguments |= {
            name: rewritten(value, sympy.Basic, self._settle)
            for name, value in arguments.items()
            if name not in shared and is_run_time(value)
        }
        if any(is_run_time(value) for name, value in arguments.items() if name not in shared):
            return None
        grids = (each.grid for each in models if each.config == call.config and self.same(call.grid, each.grid))
        return replace(call, arguments=tuple((arguments | shared).items()), grid=next(grids, call.grid))

    def _same_value(self, own: Value, general: Value) -> bool:
        if isinstance(own, View) and isinstance(general, View) and own.span == 0:
            return own == general
        return self.same(own, general)
