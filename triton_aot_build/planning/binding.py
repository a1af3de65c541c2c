"""Gives each parameter of the kernel its entry, and numbers the algos."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import zip_longest

from ..model.facts import Facts, Parameter
from ..model.jobs import Option
from ..spec import expressions
from ..spec.declaration import Declaration
from ..spec.hints import ANY
from ..spec.signature import (
    Entry,
    Fixed,
    Runtime,
    Signature,
    Tuple,
    leaves,
    map_runtime,
    parse_entry,
    runtime_arguments,
    with_new_hint,
)
from ..support.errors import BuildError, about, choose_from, shorten

MAX_ARGUMENTS = 512


@dataclass(frozen=True)
class Algo:
    """One set of constants and options. Parameters that a choice, heuristic or option sets have no entry yet."""

    signatures: tuple[dict[str, Entry], ...]  # they differ only in hints
    options: dict[str, str]  # spelled
    family: int  # algos of one family differ only in their config
    description: str
    hook_shapes: dict[str, tuple[int, ...]]  # the block shapes that the JIT would use; 0 is unknown
    written: tuple[frozenset[str], ...]  # for each signature, the parameters that it names itself


def place_of(facts: Facts) -> str:
    return f"{os.path.basename(facts.file)}:{facts.line}"


def computed_names(declaration: Declaration, facts: Facts) -> list[str]:
    """The heuristics in the order they are evaluated; an override keeps the place of the original."""
    from_file = [heuristic.name for heuristic in facts.heuristics if heuristic.name not in declaration.options]
    return list(dict.fromkeys([*from_file, *declaration.heuristics]))


def rewritten_names(declaration: Declaration, facts: Facts) -> set[str]:
    """The heuristics that replace a value which they, or one before them, read: `bool(args["FLAG"])`."""
    texts = {each.name: each.expression for each in facts.heuristics} | declaration.heuristics
    read: set[str] = set()
    rewritten = set()
    for name in computed_names(declaration, facts):
        read.update(expressions.names_in(expressions.parse(texts[name] or "0")))
        if name in read:
            rewritten.add(name)
    return rewritten


def bind(declaration: Declaration, facts: Facts, backend_options: Mapping[str, Option]) -> list[Algo]:
    parameters = {parameter.name: parameter for parameter in facts.parameters}
    set_later = {*declaration.choices, *computed_names(declaration, facts), *declaration.options}
    configs = declaration.configs or facts.configs or ({},)
    for name in {name for config in configs for name in config} - parameters.keys() - backend_options.keys():
        origin = "CONFIGS" if declaration.configs else "a config of @triton.autotune"
        raise BuildError(
            f"{origin} sets '{name}', which is neither a parameter ({place_of(facts)}) nor an option of this back end.",
            choose_from(name, [*parameters, *backend_options], "Known"),
        )
    supplied = set_later.union(*configs)
    with about("SIGNATURE"):
        written = [
            written_entries(signature, facts.parameters, place_of(facts), supplied)
            for signature in declaration.signatures
        ]
    _check_no_conflict(declaration, facts, written)

    families: dict[str, list[dict[str, Entry]]] = {}
    for entries in written:
        families.setdefault(_constants_of(_with_defaults(entries, facts, supplied)), []).append(entries)
    algos: dict[tuple[int, str], Algo] = {}
    replaced = set_later - (rewritten_names(declaration, facts) - declaration.choices.keys())
    for family, members in enumerate(families.values()):
        for config, shapes in zip_longest(configs, () if declaration.ignore_hooks else facts.block_shapes):
            # The declaration outranks the kernel file.
            outranked = {*members[0], *replaced} - (declaration.options.keys() if declaration.configs else set())
            shapes = shapes if shapes and outranked.isdisjoint(config.keys() & parameters.keys()) else {}
            config = {name: value for name, value in config.items() if name not in outranked}
            signatures = tuple(_complete(entries, config, facts, set_later) for entries in members)
            constants = {
                name: entry.text for each in members for name, entry in each.items() if isinstance(entry, Fixed)
            }
            options = {name: value for name, value in (constants | config).items() if name in backend_options}
            shown = (constants if len(families) > 1 else {}) | config
            description = ", ".join(f"{name}={value}" for name, value in shown.items())
            algo = Algo(signatures, options, family, description, shapes, tuple(map(frozenset, members)))
            algos.setdefault((family, repr(sorted(config.items()))), algo)
    return list(algos.values())


def written_entries(
    signature: Signature, parameters: Sequence[Parameter], place: str, supplied: Collection[str]
) -> dict[str, Entry]:
    names = [parameter.name for parameter in parameters]
    if len(signature.positional) > len(names):
        raise BuildError(
            f"there are {len(signature.positional)} entries for {len(names)} parameters ({place}).",
            f"The parameters are: {', '.join(names)}.",
        )
    entries = dict(zip(names, signature.positional, strict=False))
    globs, items = {}, {}
    for pattern, entry in signature.named.items():
        if pattern in entries:
            entries[pattern] = with_new_hint(pattern, entries[pattern], entry, "both a positional and a named entry")
        elif re.fullmatch(r"\w+(\[\d+\])+", pattern) and not any(fnmatchcase(name, pattern) for name in names):
            items[pattern] = entry
        elif pattern in names:
            entries[pattern] = entry
        elif any(fnmatchcase(name, pattern) for name in names):
            globs[pattern] = entry
        else:
            raise BuildError(
                f"'{pattern}' matches no parameter ({place}).",
                choose_from(pattern, names, "Parameters"),
            )
    for parameter in parameters:
        if parameter.name not in entries and parameter.name not in supplied:
            entries |= _from_globs(parameter, globs)
        elif parameter.name in entries and parameter.constexpr and _runtime_leaves(entries[parameter.name]):
            raise BuildError(
                f"'{parameter.name}' is a tl.constexpr ({place}), but its entry is the run-time type "
                f"'{entries[parameter.name]}'.",
                f'Give it a value, such as 128, or leave it out and add CHOICES "{parameter.name}=64|128".',
            )
    for path in items.keys() - runtime_arguments(entries).keys():
        raise BuildError(f"'{path}' is not a run-time item of a tuple.", "Give the whole tuple an entry first.")
    entries = map_runtime(entries, lambda path, leaf: with_new_hint(path, leaf, items[path]) if path in items else leaf)
    forms = {each.name: parse_entry(each.named_tuple or "None") for each in parameters}
    return {name: _with_fields(entries[name], forms[name]) for name in names if name in entries}


def _with_fields(entry: Entry, form: Entry) -> Entry:
    """Names a tuple's items after its parameter's NamedTuple."""
    if (
        not isinstance(entry, Tuple)
        or not isinstance(form, Tuple)
        or entry.fields
        or len(entry.items) != len(form.items)
    ):
        return entry
    pairs = zip(entry.items, form.items, strict=True)
    return Tuple(tuple(_with_fields(*pair) for pair in pairs), form.fields)


def _runtime_leaves(entry: Entry) -> list[Runtime]:
    return list(runtime_arguments({"": entry}).values())


def _from_globs(parameter: Parameter, globs: dict[str, Entry]) -> dict[str, Entry]:
    """The glob with the most fixed characters wins. A run-time type never goes to a constexpr."""
    matches = {
        pattern: entry
        for pattern, entry in globs.items()
        if fnmatchcase(parameter.name, pattern) and not (parameter.constexpr and _runtime_leaves(entry))
    }
    ranked = sorted(matches, key=lambda pattern: -len(pattern.replace("*", "")))
    if not ranked:
        return {}
    best = matches[ranked[0]]
    for rival in ranked[1:]:
        if len(rival.replace("*", "")) == len(ranked[0].replace("*", "")) and matches[rival] != best:
            raise BuildError(f"'{parameter.name}' matches both '{ranked[0]}' and '{rival}'.", "Give it its own entry.")
    if parameter.annotation and isinstance(best, Runtime) and best.kind == "scalar":
        annotated = parse_entry(parameter.annotation)
        same_kind = isinstance(annotated, Runtime) and annotated.is_integer == best.is_integer
        best = replace(best, element=annotated.element) if same_kind and isinstance(annotated, Runtime) else annotated
    return {parameter.name: best}


def _check_no_conflict(declaration: Declaration, facts: Facts, written: list[dict[str, Entry]]) -> None:
    in_signature = {name for entries in written for name in entries}
    in_configs = {name for config in declaration.configs for name in config}
    for first, first_names, second, second_names in (
        ("SIGNATURE", in_signature, "CHOICES", declaration.choices),
        ("SIGNATURE", in_signature, "CONFIGS", in_configs),
        ("CONFIGS", in_configs, "CHOICES", declaration.choices),
        (
            "CONFIGS",
            in_configs - rewritten_names(declaration, facts),
            "a heuristic",
            computed_names(declaration, facts),
        ),
        ("SIGNATURE", in_signature, "an option", declaration.options),
        ("an option", set(declaration.options), "CHOICES", declaration.choices),
        ("an option", set(declaration.options), "HEURISTICS", declaration.heuristics),
    ):
        for name in sorted(first_names.intersection(second_names)):
            raise BuildError(f"'{name}' is set by both {first} and {second}.", "Remove one.")
    elements = {
        entry.element for entries in written for entry in runtime_arguments(entries).values() if not entry.dtype
    }
    for parameter in facts.parameters:
        if parameter.name in elements and not parameter.constexpr:
            raise BuildError(
                f"the type variable '{parameter.name}' is also a run-time parameter.", "Rename the variable."
            )


def _with_defaults(entries: dict[str, Entry], facts: Facts, supplied: Collection[str]) -> dict[str, Entry]:
    defaults = {
        parameter.name: parse_entry(parameter.annotation or parameter.default or "None")
        for parameter in facts.parameters
        if parameter.name not in supplied
    }
    return dict(sorted((defaults | entries).items()))


def _constants_of(entries: dict[str, Entry]) -> str:
    """What is fixed at compile time, a descriptor's block shape included."""
    every = (leaf for name, entry in entries.items() for leaf in leaves(name, entry))
    return repr([(name, leaf if isinstance(leaf, Fixed) else (leaf.block, leaf.layout)) for name, leaf in every])


def _complete(
    written: dict[str, Entry], config: dict[str, str], facts: Facts, set_later: Collection[str]
) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    missing = []
    for parameter in facts.parameters:
        name, form = parameter.name, parse_entry(parameter.named_tuple or "None")
        if name in written:
            entries[name] = written[name]
        elif name in config:
            entries[name] = _with_fields(parse_entry(config[name]), form)
        elif name in set_later:
            continue
        elif text := parameter.annotation or parameter.default:
            entries[name] = _with_fields(parse_entry(text), form)
        else:
            missing.append(parameter)
            continue
        entries |= map_runtime({name: entries[name]}, lambda _, leaf, p=parameter: _as_annotated(leaf, p))  # type: ignore[misc]
    if missing:
        raise _no_entry(missing, written, facts)
    if (count := len(runtime_arguments(entries))) > MAX_ARGUMENTS:
        raise BuildError(f"it has {count} arguments; the limit is {MAX_ARGUMENTS}.", "Pass some in device memory.")
    return entries


def _as_annotated(entry: Runtime, parameter: Parameter) -> Runtime:
    """Follows the kernel's annotations and do_not_specialize, as the JIT does."""
    if parameter.annotation:
        annotated = parse_entry(parameter.annotation)
        assert isinstance(annotated, Runtime)
        widens = entry.kind == "scalar" and (entry.element, annotated.type) == ("i32", "i64")
        if not widens and (entry.kind, entry.element) != (annotated.kind, annotated.element):
            raise BuildError(
                f"SIGNATURE gives '{parameter.name}' the type {entry.type}, but it is annotated {annotated.type}.",
                f"Write {annotated.type}, or leave it out.",
            )
    if parameter.const and entry.kind == "pointer":
        entry = replace(entry, const=True)
    return entry if parameter.specialize or entry.hint else replace(entry, hint=ANY)


def _no_entry(missing: list[Parameter], written: dict[str, Entry], facts: Facts) -> BuildError:
    first = missing[0].name
    fix = f'Add one, e.g. "{first}={128 if missing[0].constexpr else "*fp32" if "ptr" in first.lower() else "i32"}"'
    if first.startswith("stride") and not missing[0].constexpr:
        fix += ', or cover all strides with "stride*=i32"'
    names = ", ".join(f"'{parameter.name}'" for parameter in missing)
    pairs = ", ".join(f"{name}={entry}" for name, entry in written.items())
    matched = f"\nIts entries went to: {shorten(pairs, 400)}." if written else ""
    if len(written) == 1 and len(missing) > 1:
        matched += " Commas separate entries; in CMake, a semicolon starts another signature."
    return BuildError(f"SIGNATURE has no entry for {names} ({place_of(facts)}).", f"{fix}.{matched}")
