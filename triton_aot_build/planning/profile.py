"""Finds the instance that each call in a profile belongs to, and says where the two disagree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..model.facts import Facts
from ..model.jobs import Option
from ..model.manifest import Interface
from ..spec.archs import Arch
from ..spec.constants import Layout, Named, parse_constant
from ..spec.hints import ANY, ONE, Assumptions, implies
from ..spec.library_record import LibraryCall, LibraryRecord
from ..spec.profile import ArchRecord, Call, KernelRecord, Profile, joined, read_profile, read_settings, settings_text
from ..spec.signature import Entry, Fixed, Runtime, leaves, promises, runtime_arguments
from ..support.errors import BuildError, choose_from, shorten
from .binding import place_of
from .instances import InstanceSpec
from .library_calls import LibraryCalls

Leaves = dict[str, Runtime | Fixed]

_NONE = Fixed("None")
_RECORD_AGAIN = "Run triton-aot record again, or remove PROFILE."


@dataclass
class Recorded:
    """What a profile says of one instance."""

    variants: list[tuple[int, Assumptions]] = field(default_factory=list)  # each with the number of its signature
    keys: dict[tuple[int, ...], None] = field(default_factory=dict)  # where it won


@dataclass(frozen=True)
class Records:
    """What a profile has of one declared kernel."""

    jit: KernelRecord | None
    library: LibraryRecord | None


def find_record(path: str, facts: Facts, interface: Interface, declared_as: str) -> Records:
    """`declared_as` is the name by which the declaration finds the kernel in its module."""
    profile = read_profile(Path(path))
    records = Records(_jit_record(path, profile, facts, declared_as), _library_record(profile, interface))
    if records.jit or records.library:
        return records
    for old in (each.arguments for each in profile.libraries if each.name == interface.name):
        raise BuildError(
            f"the profile '{path}' was recorded when its C function had other arguments: "
            f"{_changes(old, [argument.name for argument in interface.arguments])}.",
            "Build without PROFILE, and run triton-aot record again.",
        )
    names = [each.name for each in profile.kernels] + [each.name for each in profile.libraries]
    known = choose_from(facts.python_name, dict.fromkeys(map(shorten, names)), "It has")
    raise BuildError(
        f"the profile '{path}' has no kernel '{facts.python_name}'.",
        f"{known}\nRecord a run that calls it, or remove PROFILE, which triton_kernel_defaults may have given.",
    )


def matching_of_private(
    path: str,
    arch: Arch,
    facts: Facts,
    interface: Interface,
    specs: Sequence[InstanceSpec],
    backend_options: Mapping[str, Option],
) -> "Matching | None":
    """For a kernel inside a function, which a run need not have reached. None if no recorded call fits it."""
    profile = read_profile(Path(path))
    records = Records(_jit_record(path, profile, facts), _library_record(profile, interface))
    matching = Matching(records, arch, facts, interface, specs, backend_options)
    return matching if matching.recorded or matching.library else None


def _library_record(profile: Profile, interface: Interface) -> LibraryRecord | None:
    wanted = interface.name, tuple(argument.name for argument in interface.arguments)
    return next((each for each in profile.libraries if (each.name, each.arguments) == wanted), None)


def _changes(old: Sequence[str], new: Sequence[str]) -> str:
    changes = [f"'{name}' is new" for name in new if name not in old]
    changes += [f"'{name}' is gone" for name in old if name not in new]
    return shorten(", ".join(changes)) or "their order has changed"


def _jit_record(path: str, profile: Profile, facts: Facts, declared_as: str = "") -> KernelRecord | None:
    namesakes = [kernel for kernel in profile.kernels if kernel.name == facts.python_name]
    if not namesakes:
        return None
    file = facts.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    namesakes = [kernel for kernel in namesakes if file.endswith(f".{kernel.module}")] or namesakes
    parameters = tuple(parameter.name for parameter in facts.parameters)
    fitting = [kernel for kernel in namesakes if kernel.parameters == parameters]
    if not fitting:
        raise BuildError(
            f"the profile '{path}' was recorded when the kernel ({place_of(facts)}) had other parameters: "
            f"{_changes(namesakes[0].parameters, parameters)}.",
            _RECORD_AGAIN,
        )
    if len(modules := dict.fromkeys(each.module for each in fitting)) > 1:
        raise BuildError(
            f"the profile '{path}' has '{facts.python_name}' from {', '.join(modules)}, "
            f"and it is not clear which is {place_of(facts)}.",
            "Record this kernel into a file of its own.",
        )
    if declared_as:
        fitting = [kernel for kernel in fitting if kernel.found_as == declared_as] or fitting
    return fitting[0] if len(fitting) == 1 else joined(fitting)


class Matching:
    """A kernel's record laid beside its instances for one architecture."""

    def __init__(
        self,
        records: Records,
        arch: Arch,
        facts: Facts,
        interface: Interface,
        specs: Sequence[InstanceSpec],
        backend_options: Mapping[str, Option],
    ) -> None:
        self.recorded: dict[int, Recorded] = {}  # by position in `specs`
        self.untried: set[int] = set()  # algos that were not among the autotuner's configs
        self.notices: list[str] = []
        self.other_types: list[str] = []  # for each call that this C function cannot make
        kernel = records.jit or KernelRecord(facts.python_name, "", ())
        self.record = next((each for each in kernel.archs if each.arch == arch.name), ArchRecord(arch.name))
        self._kernel, self._arch, self._facts, self._interface, self._specs = kernel, arch, facts, interface, specs
        self._defaults = {name: option.default for name, option in backend_options.items()}
        self._tuned_names = self.record.config_names()
        self._declared = [_leaves_of(spec.signatures[0]) for spec in specs] if self.record.calls else []
        self._fitting: dict[str, list[int]] = {}
        self._left_aside: list[str] = []
        for call in self.record.calls:
            self._place(call)
        self._share_hints_at_each_key()
        self._find_untried()
        archs = records.library.archs if records.library else ()
        self._add_library_calls(next((each.calls for each in archs if each.arch == arch.name), ()))
        if not self.record.calls and not self.library and not self.library.problems:
            names = [each.arch for each in kernel.archs if each.calls] + [each.arch for each in archs if each.calls]
            known = shorten(", ".join(dict.fromkeys(names))) or "none"
            drops = len(interface.algos) > 1 and self.may_drop
            cut = ", so only its first working config is built there" if drops else ""
            self.notices.append(f"the profile has no calls on {arch.label} (it has {known}){cut}.")
        elif self._left_aside:
            self.notices.append(
                f"{len(self._left_aside)} of the profile's {len(self.record.calls)} variants for {arch.label} "
                f"are not used. In the first, {self._left_aside[0]}."
            )

    @property
    def may_drop(self) -> bool:
        """Where callers must name the algo, none can stand in for another."""
        return self._interface.interchangeable

    def _add_library_calls(self, calls: Sequence[LibraryCall]) -> None:
        specs = self._specs
        with_winners = {specs[position].selection for position, each in self.recorded.items() if each.keys}
        self.library = LibraryCalls(calls, self._interface, specs, with_winners)
        # A winner among the library's own variants outranks the JIT's.
        won = {(specs[position].selection, key) for position, keys in self.library.needed.items() for key in keys}
        for position, recorded in self.recorded.items():
            recorded.keys = {key: None for key in recorded.keys if (specs[position].selection, key) not in won}
        for position, keys in self.library.needed.items():
            self.recorded.setdefault(position, Recorded()).keys |= dict.fromkeys(keys)
        if problems := self.library.problems:
            self.notices.append(
                f"{len(problems)} of the profile's {len(calls)} library calls for {self._arch.label} are not built as "
                f"they were recorded. In the first, {problems[0]}."
            )

    def _place(self, call: Call) -> None:
        passed = _leaves_of(self._kernel.entries(call))
        options = self._facts.options | read_settings(call.options)
        positions = self._fitting_specs(passed)
        differing = {position: self._option_differences(position, options) for position in positions}
        exact = [position for position in positions if not differing[position]]
        positions = exact or [each for each in positions if self._tuned_names.isdisjoint(differing[each])]
        if not positions:
            self._explain_misfit(passed, options)
        for position in positions:
            self._add(position, call, passed, options)

    def _fitting_specs(self, passed: Leaves) -> list[int]:
        # Most calls differ only in the hints of run-time arguments.
        fixed = {name for name, leaf in self._declared[0].items() if isinstance(leaf, Fixed)}
        key = repr(
            [(n, leaf.type if isinstance(leaf, Runtime) and n not in fixed else leaf) for n, leaf in passed.items()]
        )
        if key not in self._fitting:
            self._fitting[key] = [
                position for position, declared in enumerate(self._declared) if not any(_differences(declared, passed))
            ]
        return self._fitting[key]

    def _option_differences(self, position: int, options: dict[str, str]) -> dict[str, str]:
        """The JIT's value of each."""
        ours, theirs = self._defaults | self._specs[position].options, self._defaults | options
        return {
            name: text
            for name, text in theirs.items()
            if name not in ("extern_libs", "line_info")
            and text != ours.get(name)
            and parse_constant(text) != parse_constant(ours.get(name, "None"))
        }

    def _add(self, position: int, call: Call, passed: Leaves, options: dict[str, str]) -> None:
        spec = self._specs[position]
        seen = promises(dict(passed))
        met = [number for number, each in enumerate(spec.signatures) if not _broken_promises(each, seen)]
        if not met:
            self._left_aside.append(
                f"'{_broken_promises(spec.signatures[0], seen)[0]}' breaks the promise in SIGNATURE"
            )
            return
        number = max(met, key=lambda number: len(promises(spec.signatures[number])))
        hints = {}
        for name, entry in runtime_arguments(spec.signatures[number]).items():
            if name in seen and entry.hint != ANY and (entry.is_integer or entry.kind == "pointer"):
                hints[name] = seen[name]
            self._compare_types(name, entry, passed[name])
        if differing := self._option_differences(position, options):
            self.notices.append(
                f"the JIT ran it with {settings_text(differing)}, which the declaration does not give, so it is not "
                "built as it was recorded. Set the same with NUM_WARPS, NUM_STAGES or OPTIONS."
            )
        recorded = self.recorded.setdefault(position, Recorded())
        recorded.variants += [] if (number, hints) in recorded.variants else [(number, hints)]
        for key in () if call.estimated else call.keys or ({},):
            recorded.keys[tuple(key.get(name, 0) for name in self._interface.tune_key)] = None
            missing = [name for name in self._interface.tune_key if name not in key and passed.get(name) != _NONE]
            if missing and self.may_drop and len(self._interface.algos) > 1:
                self.notices.append(
                    f"the profile's keys lack {shorten(', '.join(missing))}, so its winners cannot follow that. "
                    "Record it again, with that in the key of @triton.autotune."
                )

    def _compare_types(self, name: str, entry: Runtime, passed: Runtime | Fixed) -> None:
        assert isinstance(passed, Runtime)
        if entry.element != passed.element and not (passed.promise == ONE and entry.is_integer):
            self.notices.append(f"'{name}' is {entry.type}, but the JIT compiled calls with {passed.type}.")
        if passed.under_2gb and not entry.under_2gb:
            self.notices.append("the JIT assumed that buffers are under 2 GB, which only the hint :2gb can promise.")

    def _explain_misfit(self, passed: Leaves, options: dict[str, str]) -> None:
        def untuned(declared: Leaves) -> list[str]:
            set_by_jit = self._tuned_names.union(self._kernel.heuristics if self._tuned_names else ())
            return [name for name in _differences(declared, passed) if name.partition("[")[0] not in set_by_jit]

        nearest = min(self._declared, key=lambda declared: len(untuned(declared)))
        if names := untuned(nearest):
            was, now = (str(each.get(names[0], "absent")) for each in (passed, nearest))
            self._left_aside.append(f"'{names[0]}' is {shorten(was)}, where the declaration has {shorten(now)}")
            if isinstance(passed.get(names[0]), Runtime):
                self.other_types.append(self._left_aside[-1])
        else:
            settings = {name: str(leaf) for name, leaf in passed.items()} | options
            won = settings_text({name: text for name, text in settings.items() if name in self._tuned_names})
            self._left_aside.append(f"the winner ({won}) is no longer a config, or WHERE rules it out")

    def _share_hints_at_each_key(self) -> None:
        """Runs may disagree on a key's winner. Whichever is picked must have every variant seen at that key."""
        first_at: dict[object, int] = {}
        for position, recorded in sorted(self.recorded.items()) if self.may_drop else ():
            spec = self._specs[position]
            computed = tuple(check.value for check in spec.checks if check.name)
            for key in recorded.keys:
                first = first_at.setdefault((spec.selection, computed, key), position)
                if first != position:
                    variants = self.recorded[first].variants
                    variants += [variant for variant in recorded.variants if variant not in variants]

    def _find_untried(self) -> None:
        configs = [read_settings(config) for config in self.record.configs]
        if not configs or not self.may_drop:
            return
        tried = set()
        for spec in self._specs:
            ours = self._defaults | spec.options | spec.constants
            if spec.algo not in tried and any(_agrees(config, ours) for config in configs):
                tried.add(spec.algo)
        self.untried = {spec.algo for spec in self._specs} - tried
        if self.untried:
            self.notices.append(
                f"the run that was recorded on {self._arch.label} did not try algo "
                f"{shorten(', '.join(map(str, sorted(self.untried))))}, kept here for _tune. Record it again."
            )


def check_some_call_fits(path: str, matchings: Collection[Matching]) -> None:
    misfits = [reason for each in matchings for reason in each.other_types]
    if (
        misfits
        and not any(each.library for each in matchings)
        and len(misfits) == sum(len(each.record.calls) for each in matchings)
    ):
        raise BuildError(f"no call in the profile '{path}' fits SIGNATURE. In the first, {misfits[0]}.", _RECORD_AGAIN)


def _leaves_of(entries: dict[str, Entry]) -> Leaves:
    return {path: leaf for name, entry in entries.items() for path, leaf in leaves(name, entry)}


def _broken_promises(entries: dict[str, Entry], seen: Assumptions) -> list[str]:
    return [name for name, hint in promises(entries).items() if not implies(seen, {name: hint})]


def _agrees(config: dict[str, str], ours: dict[str, str]) -> bool:
    return all(_same_constant(ours.get(name, text), text) for name, text in config.items())


def _differences(declared: Leaves, passed: Leaves) -> Iterator[str]:
    for name in reversed(declared):  # constants come last, and tell most instances apart
        if name not in passed or not _can_take(declared[name], passed[name]):
            yield name
    yield from sorted(passed.keys() - declared.keys())


def _can_take(declared: Runtime | Fixed, passed: Runtime | Fixed) -> bool:
    if isinstance(passed, Fixed):
        return isinstance(declared, Fixed) and _same_constant(declared.text, passed.text)
    if isinstance(declared, Fixed):  # SIGNATURE fixes what the JIT was given at run time
        value = parse_constant(declared.text)
        if type(value) is int and passed.is_integer and passed.promise:
            return value == 1 if passed.promise == ONE else value % passed.promise == 0
        return passed.kind == "scalar" and isinstance(value, int | float)
    if declared.kind == "scalar":
        return passed.kind == "scalar"
    return (declared.kind, declared.element, declared.block) == (passed.kind, passed.element, passed.block)


def _same_constant(first: str, second: str) -> bool:
    """Objects with no literal have no spelling that holds from one process to the next."""
    return first == second or all(isinstance(parse_constant(text), Named | Layout) for text in (first, second))
