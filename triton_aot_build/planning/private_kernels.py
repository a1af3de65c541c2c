"""Turns the kernels that a traced function launches into kernels that the planner can build."""

import ast
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ..model import host_expressions
from ..model.facts import Facts
from ..model.functions import KernelUse
from ..model.jobs import Option
from ..model.manifest import Argument, Check, Interface
from ..model.program import Candidate, InnerKernel, Launch, Program
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.constants import parse_constant
from ..spec.function_declaration import FunctionDeclaration
from ..spec.hints import ANY, NO_HINT, promise
from ..spec.signature import Runtime, map_runtime, runtime_arguments
from ..support.errors import about
from . import options as backend
from .binding import Algo
from .checking import CheckedBuild, CheckedKernel
from .host_values import HostValues
from .instances import InstanceSpec, constants_in, never_aligned_in
from .interface import c_facing_type, default_options
from .profile import matching_of_private

ALIGNMENT = 16  # bytes: what the kernels' best variants assume of the caller's tensors


@dataclass(frozen=True)
class _Private:
    interface: Interface  # with the Python name of the kernel
    facts: Facts
    builds: dict[str, CheckedBuild]  # by the name of the architecture


class PrivateKernels:
    """The kernels of one function. Launches that would build the same are given one kernel."""

    def __init__(
        self, declaration: FunctionDeclaration, real_names: Collection[str], backend_options: Mapping[str, Option]
    ) -> None:
        self._declaration = declaration
        self._real_names = real_names
        self._backend_options = backend_options
        self._kernels: list[_Private] = []

    def add(self, program: Program, arch: Arch) -> tuple[KernelUse, ...]:
        launches: list[list[Launch]] = [[] for _ in program.kernels]
        for launch in (launch for case in program.cases for path in case.paths for launch in path.launches):
            launches[launch.kernel].append(launch)
        uses = []
        for inner, its_launches in zip(program.kernels, launches, strict=True):
            facts = program.facts[inner.facts]
            with about(f"{facts.python_name} ({inner.place})"):
                uses.append(self._use(inner, facts, its_launches, arch))
        return tuple(uses)

    def checked(self) -> tuple[list[CheckedKernel], list[str]]:
        """The kernels, each named `function/kernel`, and notices about the profile."""
        seen: Counter[str] = Counter()
        kernels, unrecorded = [], []
        for kernel in self._kernels:
            python_name = kernel.interface.name
            seen[python_name] += 1
            name = f"{self._declaration.name}/{python_name}"
            if seen[python_name] > 1:
                name += f"#{seen[python_name]}"
            interface = replace(kernel.interface, name=name)
            builds = tuple(self._with_profile(build, interface) for build in kernel.builds.values())
            for build in builds:
                if self._declaration.profile and len(build.algos) > 1 and not build.profile:
                    unrecorded.append(f"{name.rpartition('/')[2]} on {build.arch.label}")
            declaration = replace(self._declaration, name=name)
            kernels.append(CheckedKernel(declaration, interface, kernel.facts, builds, (), ()))
        notice = (
            f"the profile has no matching call of {', '.join(dict.fromkeys(unrecorded))}, so all configs are built."
        )
        return kernels, [notice] if unrecorded else []

    def _use(self, inner: InnerKernel, facts: Facts, launches: Sequence[Launch], arch: Arch) -> KernelUse:
        arguments = _arguments(inner.candidates)
        values = HostValues(facts, arguments, launches, self._real_names)
        options = backend.options_for({parameter.name for parameter in facts.parameters}, self._backend_options)
        grouped = _aligned_with_the_callers(launches)
        # A profile keeps few configs, and any of them may be the only one.
        fallbacks = range(len(inner.configs)) if self._declaration.profile else _fallback_configs(inner)
        stores = tuple(dict.fromkeys((*inner.stores, *inner.reset_to_zero, *inner.restore_value)))
        # Tuning restores all that a kernel writes, since any of it may also be an input, under some name.
        restored = [each for each in arguments if each.name in stores] if len(inner.configs) > 1 else []
        spans = {values.new_name(f"{each.name}_bytes"): each.name for each in restored}
        bases = {values.new_name(f"{each.name}_base"): each.name for each in restored if not each.type.startswith("*")}
        base_of = {argument: base for base, argument in bases.items()}
        specs = [
            _spec(candidate, facts, values, options, grouped, candidate.config in fallbacks, tuple(spans))
            for candidate in inner.candidates
        ]
        tune_key = tuple(dict.fromkeys(values.name_of(host_expressions.parse(text)) for text in inner.tune_key))
        interface = Interface(
            name=facts.python_name,
            doc="",
            arguments=(
                *arguments,
                *(Argument(name, "i64", "extra") for name in (*values.extras, *spans)),
                *(Argument(name, "*u8", "extra") for name in bases),
            ),
            grid=", ".join(inner.candidates[0].grid),
            interchangeable=True,
            tune_key=tune_key,
            updated_in_place=(),
            algos=inner.configs,
            default_options=default_options(options),
            select=self._declaration.select,
            sized=tuple(base_of.get(name, name) for name in spans.values()),
        )
        number = self._place(interface, CheckedBuild(arch, facts, _algos(inner), specs))
        return KernelUse(number, inner.place, values.extras, stores, spans, bases)

    def _place(self, interface: Interface, build: CheckedBuild) -> int:
        for number, kernel in enumerate(self._kernels):
            if kernel.interface == interface and kernel.builds.setdefault(build.arch.name, build) == build:
                return number
        self._kernels.append(_Private(interface, build.facts, {build.arch.name: build}))
        return len(self._kernels) - 1

    def _with_profile(self, build: CheckedBuild, interface: Interface) -> CheckedBuild:
        """A run records only the paths that it took, so a launch that it lacks keeps all its configs."""
        path = self._declaration.profile
        if not path:
            return build
        options = backend.options_for({each.name for each in build.facts.parameters}, self._backend_options)
        matching = matching_of_private(path, build.arch, build.facts, interface, build.specs, options)
        specs = list(map(_open_to_hints, build.specs)) if matching and matching.library else build.specs
        return replace(build, specs=specs, profile=matching)


def _open_to_hints(spec: InstanceSpec) -> InstanceSpec:
    """Lets a recorded call with one unaligned tensor have a variant that assumes what holds of its other arguments."""
    aligned = runtime_arguments(spec.signatures[0])

    def opened(name: str, entry: Runtime) -> Runtime:
        return replace(entry, hint=NO_HINT) if entry.hint == ANY and aligned[name].hint != ANY else entry

    return replace(spec, signatures=tuple(map_runtime(entries, opened) for entries in spec.signatures))


def _arguments(candidates: Sequence[Candidate]) -> list[Argument]:
    """An integer is passed at full width. The machine code of a narrower one reads its first bytes."""
    every = [runtime_arguments(candidate.entries) for candidate in candidates]
    arguments = []
    for name, entry in every[0].items():
        if entry.is_integer:
            entry = replace(entry, element="u64" if any(each[name].element == "u64" for each in every) else "i64")
        arguments.append(Argument(name, c_facing_type(entry), "kernel"))
    return arguments


def _aligned_with_the_callers(launches: Sequence[Launch]) -> set[str]:
    """The pointer arguments that are aligned whenever the caller's tensors are."""
    offsets = [(name, pointer.offset) for launch in launches for name, pointer in launch.pointers.items()]
    odd = {
        name for name, offset in offsets if host_expressions.known_factor(host_expressions.parse(offset)) % ALIGNMENT
    }
    return {name for name, _ in offsets} - odd


def _fallback_configs(inner: InnerKernel) -> set[int]:
    """The configs that are also built for unaligned tensors: few, but enough for every call.

    Whatever the sizes, that is the first config that may run, and the smallest, which is the likeliest to fit the card.
    """
    chosen = set()
    for order in (inner.candidates, sorted(inner.candidates, key=_bulk)):
        covered: list[set[str]] = []
        for candidate in order:
            terms = set(map(ast.unparse, host_expressions.conjuncts(host_expressions.parse(candidate.condition))))
            if not any(earlier <= terms for earlier in covered):
                covered.append(terms)
                chosen.add(candidate.config)
    return chosen


def _bulk(candidate: Candidate) -> int:
    texts = [*map(str, candidate.entries.values()), candidate.options.get("num_stages", "3")]
    return math.prod(max(int(text), 1) for text in texts if text.isdecimal())


def _spec(
    candidate: Candidate,
    facts: Facts,
    values: HostValues,
    options: Mapping[str, Option],
    grouped: Collection[str],
    has_fallback: bool,
    spans: tuple[str, ...],
) -> InstanceSpec:
    """The caller's tensors are taken to be all aligned or not, so they add one variant and do not multiply them."""
    entries = candidate.entries
    never_aligned = never_aligned_in(entries, facts)

    def aligned(name: str, entry: Runtime) -> Runtime:
        is_open = name in grouped and name not in never_aligned and not entry.hint
        return replace(entry, hint=promise(ALIGNMENT)) if is_open else entry

    def assuming_nothing(_: str, entry: Runtime) -> Runtime:
        """Not even what is proved, so that all the launches of a kernel share its fallback."""
        return replace(entry, hint=ANY) if entry.is_integer or entry.kind == "pointer" else entry

    signatures = [map_runtime(entries, aligned)]
    if has_fallback and signatures[0] != entries:
        signatures.append(map_runtime(entries, assuming_nothing))
    terms = tuple(host_expressions.conjuncts(host_expressions.parse(candidate.condition)))
    return InstanceSpec(
        selection=(),
        algo=candidate.config,
        signatures=tuple(signatures),
        constants=constants_in(entries),
        options=_checked_options(facts.options | candidate.options, options),
        checks=tuple(_checks(terms, values)),
        grid=tuple(ast.unparse(values.rewrite(host_expressions.parse(axis), terms)) for axis in candidate.grid),
        sizes=spans,
        never_aligned=never_aligned,
    )


def _checked_options(spelled: dict[str, str], known: Mapping[str, Option]) -> dict[str, str]:
    options = {}
    for name, text in sorted(spelled.items()):
        backend.check_name(name, known)
        if (value := parse_constant(text)) is not None:
            options[name] = backend.checked(name, value, known[name])
    return options


def _checks(terms: tuple[ast.expr, ...], values: HostValues) -> Iterable[Check]:
    for at, term in enumerate(terms):
        test = values.rewrite(term, terms[:at])
        if not expressions.is_boolean(test):
            test = ast.Call(ast.Name("bool"), [test], [])
        yield Check("", ast.unparse(term), ast.unparse(test), 1)


def _algos(inner: InnerKernel) -> list[Algo]:
    """An algo's signature has the entries that all its candidates share."""
    shared = {}
    for config, group in groupby(inner.candidates, key=lambda candidate: candidate.config):
        first, *others = (candidate.entries for candidate in group)
        shared[config] = {name: entry for name, entry in first.items() if all(each[name] == entry for each in others)}
    return [
        Algo((shared.get(config, {}),), {}, 0, description, {}, (frozenset(),))
        for config, description in enumerate(inner.configs)
    ]
