"""Puts the explored cases of a function together as its program."""

from collections.abc import Callable, Sequence

from ..model import program
from ..model.facts import Facts
from ..model.program import Candidate, InnerKernel, Launch, Path, Pointer
from ..planning.function_binding import Binding
from ..spec.function_declaration import DROPPED, FunctionDeclaration
from ..spec.signature import Fixed, leaves, promises
from ..support.errors import BuildError, shorten
from . import merging, repeating
from .candidates import Typing
from .cases import Case
from .conditions import ALWAYS, NEVER
from .exploring import Node
from .launches import is_run_time
from .merging import Group
from .refusal import quoted
from .symbols import text
from .trace import Buffer, Number, Returned, Step, TensorMap, Trace, View

Explored = Sequence[tuple[Case, Node[Trace]]]
StoreFinder = Callable[[Facts, Candidate], set[str] | None]
_LEAST_SIZE = 16
_MOST_ERRORS_SHOWN = 4


def result_names(declaration: FunctionDeclaration, traces: Sequence[Trace]) -> dict[int, str]:
    """By position among the values that the function returns."""
    count = max(len(trace.returned) for trace in traces)
    columns = [[trace.returned[at] for trace in traces if at < len(trace.returned)] for at in range(count)]
    if not declaration.returns:
        made = [at for at in range(count) if any(isinstance(each, Returned) and each.is_new for each in columns[at])]
        return {at: "out" if len(made) == 1 else f"out{number}" for number, at in enumerate(made)}
    if len(declaration.returns) > count:
        raise BuildError(
            f"RETURNS has {len(declaration.returns)} names, and the function returns {count} value(s).", "Remove some."
        )
    names = {at: name for at, name in enumerate(declaration.returns) if name != DROPPED}
    for at, name in names.items():
        others = [each for each in columns[at] if isinstance(each, str)]
        if others or not any(columns[at]):
            what = f"of the type {others[0]}" if others else "always None"
            raise BuildError(
                f"RETURNS: '{name}' is {what}, and a result is a tensor.", f"Write {DROPPED} in its place."
            )
    return names


class Assembly:
    def __init__(
        self, declaration: FunctionDeclaration, binding: Binding, explored: Explored, find: StoreFinder
    ) -> None:
        self._declaration, self._binding, self._find_stores = declaration, binding, find
        traces = [leaf.outcome for _, tree in explored for leaf in tree.leaves()]
        if traces and all(trace.error for trace in traces):
            errors = list(dict.fromkeys(trace.error for trace in traces))[:_MOST_ERRORS_SHOWN]
            raise BuildError(
                f"every call raises {', or '.join(errors)}.",
                "Check that SIGNATURE, CHOICES and WHERE give the function what it expects.",
            )
        self.names = result_names(declaration, [trace for trace in traces if not trace.error]) if traces else {}
        self._all_facts = {key: facts for trace in traces for key, facts in trace.kernels.items()}
        self._fact_keys: list[str] = []
        self._stores: dict[object, set[str]] = {}
        self.kernels: list[InnerKernel] = []
        self.cases = tuple(program.Case(case.selection, self._paths(tree)) for case, tree in explored)
        self.facts = tuple(self._all_facts[key] for key in self._fact_keys)

    def _paths(self, tree: Node[Trace]) -> tuple[Path, ...]:
        """The most general comes last, where the others have made most of its condition needless."""
        groups = merging.merged({leaf: merging.line_of(leaf.outcome, self.names) for leaf in tree.leaves()})
        paths = []
        for position, group in enumerate(groups):  # the general one first, so that its kernels are too
            earlier = {leaf for other in groups[position + 1 :] for leaf in other.members}
            ends = {
                leaf: ALWAYS if leaf in group.members else None if leaf in earlier else NEVER for leaf in tree.leaves()
            }
            alone = tree.condition(lambda leaf: ends[leaf] or NEVER, is_at_a_leaf=True)  # noqa: B023
            paths.append(self._path(tree, group, tree.condition(ends.__getitem__), alone))
        return tuple(reversed(paths))

    def _path(self, tree: Node[Trace], group: Group, condition: str, when: str) -> Path:
        steps = group.line.steps
        launches, lifetimes = [], dict[Buffer, list[int]]()
        for position, step in enumerate(steps):
            kernel = self._kernel(tree, group, position)
            self._check_stores(step, kernel, when)
            if kernel not in self.kernels:
                self.kernels.append(kernel)
            owner = next(at for at in range(position, len(steps)) if not steps[at].is_hook) if step.is_hook else None
            launches.append(_launch(step, self.kernels.index(kernel), owner))
            for _, view in step.views():
                lifetimes.setdefault(view.buffer, []).append(position)
        return Path(
            condition=condition,
            error=group.line.error,
            results=tuple(
                program.Result(
                    each.buffer.name, each.dtype, tuple(map(text, each.shape)), tuple(map(text, each.strides))
                )
                for each in group.line.results
            ),
            temporaries=tuple(
                program.Temporary(buffer.name, text(buffer.size), uses[0], uses[-1])
                for buffer, uses in lifetimes.items()
                if buffer.kind == "temporary"
            ),
            launches=tuple(launches),
        )

    def _kernel(self, tree: Node[Trace], group: Group, position: int) -> InnerKernel:
        step = group.line.steps[position]
        facts = self._all_facts[step.kernel]
        if step.kernel not in self._fact_keys:
            self._fact_keys.append(step.kernel)
        by_leaf = {leaf: calls[position] for leaf, calls in group.members.items()}
        calls = sorted(dict.fromkeys(call for each in by_leaf.values() for call in each), key=lambda call: call.config)
        typing = Typing(facts, list(by_leaf), promises(self._binding.entries), len(step.configs) > 1)
        candidates: list[Candidate] = []
        for call in calls:
            ends = {leaf: each.get(call, NEVER) for leaf, each in by_leaf.items()}
            candidates += typing.candidates(call, tree.condition(ends.get, is_at_a_leaf=True))
        views = [name for name, _ in step.views()]
        stores = {"out"} if step.operator else self._stores_in(step.kernel, candidates)
        return InnerKernel(
            facts=self._fact_keys.index(step.kernel),
            place=step.place,
            configs=step.configs,
            candidates=tuple(candidates),
            tune_key=tuple(text(each) for each in step.tune_key if each.free_symbols),
            reset_to_zero=tuple(name for name in step.reset_to_zero if name in views),
            restore_value=tuple(name for name in step.restore_value if name in views),
            stores=tuple(name for name in views if name in stores),
        )

    def _stores_in(self, kernel: str, candidates: Sequence[Candidate]) -> set[str]:
        """Reading IR takes time, so one candidate speaks for all those that have the same switches."""
        stores = set()
        for candidate in candidates:
            every = (leaf for name, entry in candidate.entries.items() for leaf in leaves(name, entry))
            switches = [(name, leaf.text) for name, leaf in every if isinstance(leaf, Fixed) and _is_switch(leaf)]
            key = kernel, *switches
            if key not in self._stores and (found := self._find_stores(self._all_facts[kernel], candidate)) is not None:
                self._stores[key] = found
            stores |= self._stores.get(key, set())
        return stores

    def _check_stores(self, step: Step, kernel: InnerKernel, when: str) -> None:
        for name, view in step.views():
            if name in kernel.stores and name in step.cached:
                raise repeating.stored_into_a_cache(step, name)
            if (
                name in kernel.stores
                and view.buffer.kind == "argument"
                and view.buffer.name not in self._binding.written
            ):
                python_name = self._all_facts[step.kernel].python_name
                writer = (
                    f"torch's '{step.operator}'" if step.operator else f"the kernel '{python_name}' (through '{name}')"
                )
                where = "" if when == ALWAYS or len(when) > 60 else f" where {shorten(when)}"
                listed = " ".join([*self._declaration.writes, view.buffer.name.partition("[")[0]])
                raise BuildError(
                    f"{writer} stores into the argument '{view.buffer.name}'{where}, and WRITES does not list it.",
                    f"{quoted(step.place)}If the caller expects that, write WRITES {listed}.",
                )


def _is_switch(constant: Fixed) -> bool:
    """Whether the kernel is likely to branch on it, as on a mode or a dropout rate, and unlike on a block size."""
    return not (constant.text.isdecimal() and int(constant.text) >= _LEAST_SIZE)


def _pointer(view: View) -> Pointer:
    return Pointer(view.buffer.kind, view.buffer.name, text(view.offset), text(view.span))


def _launch(step: Step, kernel: int, hook_of: int | None) -> Launch:
    arguments = {name: value for name, value in step.calls[0][0].arguments if is_run_time(value)}
    return Launch(
        kernel=kernel,
        scalars={name: text(value.expr) for name, value in arguments.items() if isinstance(value, Number)},
        pointers={name: _pointer(value) for name, value in arguments.items() if isinstance(value, View)},
        descriptors={
            name: program.Descriptor(
                _pointer(value.base), tuple(map(text, value.shape)), tuple(map(text, value.strides)), value.nan_padding
            )
            for name, value in arguments.items()
            if isinstance(value, TensorMap)
        },
        condition=step.condition,
        config_name=step.config_name,
        hook_of=hook_of,
    )
