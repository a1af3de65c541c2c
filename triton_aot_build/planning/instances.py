"""Goes through every choice, optional argument, algo and heuristic value that the rules leave possible."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..model.facts import Facts
from ..model.host_expressions import conjuncts
from ..model.jobs import Option
from ..model.manifest import ANY_VALUE, Check, Interface
from ..spec import dtypes, expressions
from ..spec.archs import Arch
from ..spec.constants import Constant, parse_constant, spell
from ..spec.declaration import Declaration
from ..spec.dtypes import DType
from ..spec.expressions import fold, fold_condition
from ..spec.signature import Entry, Fixed, Runtime, Tuple, leaves, map_runtime, parse_entry, runtime_arguments
from ..support.errors import BuildError, about, shorten
from . import options as backend
from .binding import Algo
from .interface import ABSENT
from .rules import Rules
from .scalars import as_the_jit_passes
from .scope import with_items
from .sizes import sizes_in_bytes

Known = dict[str, Constant]

_MAX_SELECTIONS_TRIED = 100_000


@dataclass(frozen=True)
class InstanceSpec:
    """An instance before its variants are chosen."""

    selection: tuple[str, ...]
    algo: int
    signatures: tuple[dict[str, Entry], ...]  # every parameter, with the hints as written
    constants: dict[str, str]
    options: dict[str, str]
    checks: tuple[Check, ...]
    grid: tuple[str, ...]
    sizes: tuple[str, ...]
    never_aligned: frozenset[str]


class Enumeration:
    def __init__(
        self,
        declaration: Declaration,
        facts: Facts,
        arch: Arch,
        algos: Sequence[Algo],
        interface: Interface,
        backend_options: Mapping[str, Option],
    ) -> None:
        self._declaration = declaration
        self._facts = facts
        self._parameters = {parameter.name: parameter for parameter in facts.parameters}
        self._algos = algos
        self._arguments = runtime_arguments(algos[0].signatures[0])
        self._selectors = list(interface.selectors.values())
        self._backend_options = backend_options
        self._rules = Rules(declaration, facts, arch, interface, backend_options)
        self._selections_tried = 0

    def specs(self) -> Iterator[InstanceSpec]:
        """In the order of the selectors' values, then of the algos."""
        arguments = self._arguments | self._declaration.extra_args
        known: Known = dict(self._rules.scope.built_in)
        known |= {expressions.given(name): True for name, entry in arguments.items() if not entry.optional}
        tuples = [name for name, entry in self._algos[0].signatures[0].items() if isinstance(entry, Tuple)]
        known |= dict.fromkeys(map(expressions.given, tuples), True)
        for selection, selected in self._selections((), known):
            for number, algo in enumerate(self._algos):
                for complete, checks in self._heuristic_values(0, self._algo_values(algo, selected), ()):
                    if spec := self._spec(selection, number, complete, checks):
                        yield spec

    def _selections(self, selection: tuple[str, ...], known: Known) -> Iterator[tuple[tuple[str, ...], Known]]:
        before_heuristics = {name: value for name, value in known.items() if name not in self._rules.rewritten}
        ruled_out = any(_is_false(fold_condition(condition, before_heuristics)) for _, condition in self._rules.where)
        complete = len(selection) == len(self._selectors)
        self._selections_tried += ruled_out or complete
        if self._selections_tried > _MAX_SELECTIONS_TRIED:
            raise BuildError(
                f"WHERE leaves more than {_MAX_SELECTIONS_TRIED} combinations of choices to go through.",
                "Fix some choices or optional arguments in the signature.",
            )
        if ruled_out:
            return
        if complete:
            yield selection, known
            return
        selector = self._selectors[len(selection)]
        if self._types_only_absent_arguments(selector.name, known):
            yield from self._selections((*selection, ANY_VALUE), known)
            return
        for value in selector.values:
            more: Known = {expressions.given(selector.name): True}
            if selector.role == "choice":
                more = {selector.name: parse_constant(value)}
            elif value == ABSENT:
                more = self._rules.scope.absent(selector.name)
            yield from self._selections((*selection, value), known | more)

    def _types_only_absent_arguments(self, name: str, known: Known) -> bool:
        """Such a type variable changes nothing, so one case serves all its values."""
        typed = [path for path, entry in self._arguments.items() if entry.element == name and not entry.dtype]
        if not typed or not all(path in known for path in typed) or name in self._parameters:
            return False
        blocks = [extent for entry in self._arguments.values() for extent in entry.block]
        return name not in self._rules.names_read() and not any(name in extent for extent in blocks)

    def _algo_values(self, algo: Algo, selected: Known) -> Known:
        known = dict(selected)
        known |= {name: parse_constant(text) for name, text in algo.options.items() if self._reads_as_option(name)}
        for name, entry in algo.signatures[0].items():
            known |= _values_in(name, entry)
        known |= _element_types(algo, known)
        set_later = {*self._rules.options, *(name for name, _, _ in self._rules.heuristics)}
        for name in self._rules.visible_options.keys() - set_later - known.keys():
            known[name] = parse_constant(self._backend_options[name].default)
        for name, value in self._rules.options.items():
            if name not in known and isinstance(folded := fold(value, known), ast.Constant):
                known |= {name: expressions.value_of(folded)} if self._reads_as_option(name) else {}
        return known

    def _reads_as_option(self, name: str) -> bool:
        """A parameter may share an option's name and be a run-time argument."""
        return not isinstance(self._algos[0].signatures[0].get(name), Runtime)

    def _heuristic_values(
        self, position: int, known: Known, checks: tuple[Check, ...]
    ) -> Iterator[tuple[Known, tuple[Check, ...]]]:
        if position == len(self._rules.heuristics):
            yield known, checks
            return
        name, written, expression = self._rules.heuristics[position]
        with self._rules.about_heuristic(name):
            left = fold(expression, known)
            outcomes = self._outcomes(name, written, left, known)
            for _, condition, _ in outcomes:
                self._rules.scope.check_run_time(condition)
        listing = ", ".join(spell(value[name]) for value, _, _ in outcomes if name in value)
        for value, condition, expected in outcomes:
            check = Check(name, written, ast.unparse(condition), expected, listing if condition is not left else "")
            if (more := _with_check(checks, check, condition)) is not None:
                yield from self._heuristic_values(position + 1, known | value, more)

    def _outcomes(self, name: str, written: str, left: ast.expr, known: Known) -> list[tuple[Known, ast.expr, int]]:
        """Each value to build, with the run-time expression and the result of it that select the value."""
        if expressions.given(name) in known:  # the caller passes it, and must pass what the JIT would compute
            return [({}, ast.Compare(ast.Name(name), [ast.Eq()], [left]), 1)]
        choice = self._declaration.choices.get(name)
        listed = list(choice.values) if choice else None
        values: list[Constant] | None
        if name in self._rules.rewritten and name in known:  # what is known is the heuristic's input
            values = possible_values(left) or listed or [known[name]]
        else:
            values = [known[name]] if name in known else listed or possible_values(left)
        if values is None:
            raise BuildError(
                f"'{shorten(written)}' depends on the arguments and is not a boolean.",
                f'List the values to build, as in CHOICES "{name}=256|1024|4096".',
            )
        if isinstance(left, ast.Constant) or not all(isinstance(value, int) for value in values):
            tests = [fold(ast.Compare(left, [_same(value)], [expressions.constant(value)]), known) for value in values]
            return [(with_items(name, value), test, 1) for value, test in zip(values, tests, strict=True)]
        return [({name: value}, left, int(value)) for value in values if isinstance(value, int)]

    def _spec(
        self, selection: tuple[str, ...], number: int, known: Known, checks: tuple[Check, ...]
    ) -> InstanceSpec | None:
        algo = self._algos[number]
        known = known | _element_types(algo, known)
        options = self._options(algo, known)
        known = {name: value for name, value in options.items() if self._reads_as_option(name)} | known
        for written, condition in self._rules.where:
            with about(f"WHERE '{shorten(written)}'"):
                left = fold_condition(condition, known)
                self._rules.scope.check_run_time(left)
            for term in conjuncts(left):
                truth = term if expressions.is_boolean(term) else ast.Call(ast.Name("bool"), [term], [])
                more = _with_check(checks, Check("", written, ast.unparse(truth), 1), truth)
                if more is None:
                    return None
                checks = more
        with about("SIGNATURE"):
            signatures = tuple(self._entries(entries, algo, known) for entries in algo.signatures)
        with about("GRID"):
            grid = [fold(axis, known) for axis in self._rules.grid]
            for axis in grid:
                self._rules.scope.check_run_time(axis)
        constants = constants_in(signatures[0])
        constants |= {name: spell(known[name]) for name in self._declaration.choices if name in known.keys() - options}
        with about("SIGNATURE"):
            signatures = tuple(map(self._typed, signatures, algo.written))
        return InstanceSpec(
            selection=selection,
            algo=number,
            signatures=signatures,
            constants=constants,
            options={
                name: backend.checked(name, value, self._backend_options[name])
                for name, value in sorted(options.items())
                if value is not None
            },
            checks=checks,
            grid=tuple(map(ast.unparse, grid)),
            sizes=sizes_in_bytes(self._rules.sizes, signatures[0], known, self._rules.scope),
            never_aligned=never_aligned_in(signatures[0], self._facts),
        )

    def _options(self, algo: Algo, known: Known) -> Known:
        options: Known = {name: parse_constant(text) for name, text in self._facts.options.items()}
        for name, value in self._rules.options.items():
            with about(f"the option {name}"):
                options[name] = self._constant(value, options | known)
        options |= {name: parse_constant(text) for name, text in algo.options.items()}
        chosen = [*self._declaration.choices, *(name for name, _, _ in self._rules.heuristics)]
        options |= {name: known[name] for name in chosen if name in self._backend_options and name in known}
        for name in options:
            backend.check_name(name, self._backend_options)
        return options

    def _constant(self, expression: ast.expr, known: Known) -> Constant:
        folded = fold(expression, known)
        if isinstance(folded, ast.Constant):
            return expressions.value_of(folded)
        self._rules.scope.check_names(folded)
        raise BuildError(
            f"'{shorten(ast.unparse(folded))}' cannot be worked out at build time.",
            "Use constants, choices and arch; for a value that follows the arguments, use HEURISTICS with CHOICES.",
        )

    def _entries(self, bound: dict[str, Entry], algo: Algo, known: Known) -> dict[str, Entry]:
        def settle(name: str, entry: Runtime) -> Entry:
            if name in known:
                return Fixed(ABSENT)
            element = entry.dtype or known[entry.element]
            block = [self._constant(expressions.parse(extent), known) for extent in entry.block]
            if not all(type(extent) is int and extent > 0 and extent & (extent - 1) == 0 for extent in block):
                raise BuildError(f"'{name}' has the block shape {block}.", "Each extent must be a power of 2.")
            hooked = algo.hook_shapes.get(name, block)
            if len(hooked) != len(block) or any(
                theirs not in (0, ours) for ours, theirs in zip(block, hooked, strict=True)
            ):
                raise BuildError(
                    f"'{name}' has the block shape {block}, but the pre_hook of the config ({algo.description}) sets "
                    f"{[extent or '?' for extent in hooked]}.",
                    "Write the shape with the config's names, as in tensordesc<fp16[BLOCK_M, 64]>.",
                )
            assert isinstance(element, DType)
            annotation = self._parameters[name.partition("[")[0]].annotation
            annotated = dtypes.find(annotation) if entry.kind == "scalar" else None
            return replace(entry, element=(annotated or element).name, optional=False, block=tuple(map(str, block)))

        settled = map_runtime(bound, settle)
        settled = {name: each for name, each in settled.items() if name not in self._rules.rewritten & known.keys()}
        return {name: settled.get(name) or parse_entry(spell(known[name])) for name in self._parameters}

    def _typed(self, entries: dict[str, Entry], written: frozenset[str]) -> dict[str, Entry]:
        as_written = written.difference(name for name, _, _ in self._rules.heuristics)
        return {
            name: as_the_jit_passes(entries[name], each, name in as_written) for name, each in self._parameters.items()
        }


def constants_in(entries: dict[str, Entry]) -> dict[str, str]:
    return {name: str(entry) for name, entry in entries.items() if not runtime_arguments({name: entry})}


def never_aligned_in(entries: dict[str, Entry], facts: Facts) -> frozenset[str]:
    """The arguments whose parameters are in one of the do_not_specialize lists."""
    listed = {each.name: entries[each.name] for each in facts.parameters if not each.specialize_alignment}
    return frozenset(runtime_arguments(listed))


def _values_in(name: str, entry: Entry) -> Known:
    known: Known = {path: parse_constant(leaf.text) for path, leaf in leaves(name, entry) if isinstance(leaf, Fixed)}
    if isinstance(entry, Tuple) and not runtime_arguments({name: entry}):
        known |= with_items(name, tuple(_values_in("", item)[""] for item in entry.items))
    return known


def _element_types(algo: Algo, known: Known) -> Known:
    types = {
        name: entry.dtype or known.get(entry.element) for name, entry in runtime_arguments(algo.signatures[0]).items()
    }
    return {f"{name}.dtype": dtype for name, dtype in types.items() if dtype and name not in known}


def possible_values(node: ast.expr) -> list[Constant] | None:
    """None unless the form of the expression leaves only a few."""
    if isinstance(node, ast.Constant):
        return [expressions.value_of(node)]
    if expressions.is_failure(node):
        return []
    if expressions.is_boolean(node):
        return [True, False]
    if isinstance(node, ast.IfExp):
        body, orelse = possible_values(node.body), possible_values(node.orelse)
        return None if body is None or orelse is None else list(dict.fromkeys(body + orelse))
    return None


def _same(value: Constant) -> ast.cmpop:
    return ast.Is() if value is None else ast.Eq()


def _is_false(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not node.value


def _with_check(checks: tuple[Check, ...], new: Check, condition: ast.expr) -> tuple[Check, ...] | None:
    """None if the condition can never hold together with the others."""
    if isinstance(condition, ast.Constant):
        return checks if condition.value == new.value else None
    text, wanted = _canonical(condition, new.value)
    for check in checks:
        other_text, other_wanted = _canonical(expressions.parse(check.expression), check.value)
        if other_text == text:
            return checks if other_wanted == wanted else None
    return (*checks, replace(new, written=" ".join(new.written.split())))


def _canonical(condition: ast.expr, value: int) -> tuple[str, int]:
    """So that a test and its opposite are seen to be one."""
    match condition:
        case ast.UnaryOp(ast.Not(), operand) if expressions.is_boolean(operand):
            return _canonical(operand, 1 - value)
        case ast.Compare(left, [ast.NotEq()], rights):
            return ast.unparse(ast.Compare(left, [ast.Eq()], rights)), 1 - value
    return ast.unparse(condition), value
