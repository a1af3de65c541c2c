"""The C prototype that all the signatures of a kernel share."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from ..model.facts import Facts
from ..model.jobs import Option
from ..model.manifest import Argument, Interface
from ..spec.constants import spell
from ..spec.declaration import Declaration
from ..spec.library_record import GIVEN
from ..spec.signature import Runtime, runtime_arguments
from ..support.errors import BuildError, choose_from
from .binding import Algo, computed_names, place_of, rewritten_names
from .sizes import is_left_alone, sized_pointers

ABSENT = "None"  # in a selection: an optional argument that is not GIVEN


def interface_of(
    declaration: Declaration, facts: Facts, algos: Sequence[Algo], backend_options: Mapping[str, Option]
) -> Interface:
    signatures = [runtime_arguments(entries) for algo in algos for entries in algo.signatures]
    for other in signatures[1:]:
        _check_same_prototype(signatures[0], other)
    _check_added_names(declaration, facts, signatures[0], backend_options)

    arguments = []
    for name, entry in signatures[0].items():
        promised = {signature[name].promise for signature in signatures}
        arguments.append(argument_of(name, entry, promise=promised.pop() if len(promised) == 1 else 0))
    arguments += [Argument(name, entry.type, "extra") for name, entry in declaration.extra_args.items()]
    computed = set(computed_names(declaration, facts)) - rewritten_names(declaration, facts)
    read = _names_read(declaration, facts)
    for name, choice in declaration.choices.items():
        if name not in computed:
            values = tuple(map(spell, choice.values))
            arguments.append(Argument(name, choice.type, "choice", values=values, is_read=name in read))
    if math.prod(len(argument.values) or 1 for argument in arguments) >= 1 << 63:
        raise BuildError("its choices and optional arguments have more than 2^63 combinations.", "Fix some.")

    integers = [name for name, entry in (signatures[0] | declaration.extra_args).items() if entry.is_integer]
    keyed = facts.tune_key
    sized = sized_pointers(declaration, facts, signatures[0])
    return Interface(
        name=declaration.name,
        doc=facts.doc,
        arguments=tuple(arguments),
        grid=", ".join(" ".join(axis.split()) for axis in declaration.grid),
        interchangeable=algos[-1].family == 0 and (bool(declaration.grid) or len(algos) == 1),
        tune_key=tuple(name for name in integers if keyed is None or name.partition("[")[0] in keyed),
        updated_in_place=tuple(name for name in facts.restored if not is_left_alone(name, facts, signatures[0])),
        algos=tuple(algo.description for algo in algos),
        conditions=_conditions(declaration, facts, computed),
        select=declaration.select or "first",
        sized=sized,
        zeroed=tuple(name for name in sized if name in facts.zeroed),
        default_options=default_options(backend_options),
    )


def _names_read(declaration: Declaration, facts: Facts) -> set[str]:
    """By the kernel, or by an expression that decides what runs."""
    texts = [*declaration.grid, *declaration.where, *(each.expression or "" for each in facts.heuristics)]
    for settings in (declaration.heuristics, declaration.options, *declaration.configs):
        texts += settings.values()
    return {*(parameter.name for parameter in facts.parameters), *re.findall(r"\w+", " ".join(texts))}


def argument_of(name: str, entry: Runtime, promise: int) -> Argument:
    if entry.kind == "scalar" and entry.dtype is None:
        raise BuildError(f"the scalar '{name}' has a type variable, so no C type.", "Give it a type such as fp32.")
    selects = (ABSENT, GIVEN) if entry.optional else ()
    variables = () if entry.dtype else (entry.element,)
    return Argument(name, c_facing_type(entry), "kernel", entry.optional, selects, promise, variables)


def default_options(backend_options: Mapping[str, Option]) -> dict[str, str]:
    return {name: backend_options[name].default for name in ("num_warps", "num_stages", "num_ctas")}


def c_facing_type(entry: Runtime) -> str:
    """A block shape belongs to an algo, so only a descriptor's rank shows."""
    if entry.kind == "descriptor":
        return f"tensordesc<{entry.element}[{', '.join('_' * len(entry.block))}]>"
    return entry.type


def _check_same_prototype(first: dict[str, Runtime], other: dict[str, Runtime]) -> None:
    def describe(entry: Runtime | None) -> str:
        return "a constant" if entry is None else c_facing_type(entry) + ("|None" if entry.optional else "")

    for name in first.keys() & other.keys():
        if first[name].under_2gb != other[name].under_2gb:
            raise BuildError(
                f"only some signatures give '{name}' the hint :2gb, which no call can be tested for.",
                "Declare the kernel twice, under two names, and pick one in your program.",
            )
    for name in first | other:
        if describe(first.get(name)) != describe(other.get(name)):
            raise BuildError(
                f"its signatures must share one C prototype, but '{name}' is {describe(first.get(name))} in one "
                f"and {describe(other.get(name))} in another.",
                'For several types write "*T" with CHOICES "T=fp16|fp32"; for an optional argument "*fp32|None"; '
                'for an integer that may be 1, "i32:1".\nOr declare the kernel twice, under two names.',
            )


def _check_added_names(
    declaration: Declaration,
    facts: Facts,
    arguments: dict[str, Runtime],
    backend_options: Mapping[str, Option],
) -> None:
    parameters = [parameter.name for parameter in facts.parameters]
    variables = {entry.element: entry for entry in arguments.values() if entry.dtype is None}
    settable = [*parameters, *variables, *backend_options]
    for keyword, names in (
        ("CHOICES", declaration.choices),
        ("HEURISTICS", computed_names(declaration, facts)),
    ):
        for name in names:
            if name not in settable:
                raise BuildError(
                    f"{keyword} sets '{name}', which is no parameter ({place_of(facts)}), type variable or option.",
                    choose_from(name, parameters, "Parameters"),
                )
    for name in declaration.extra_args:
        if name in parameters or name in declaration.choices:
            raise BuildError(f"EXTRA_ARGS adds '{name}', which the kernel has already.", "Choose another name.")


def _conditions(declaration: Declaration, facts: Facts, computed: Collection[str]) -> tuple[str, ...]:
    texts = {each.name: each.expression for each in facts.heuristics} | declaration.heuristics
    listed = [
        f"{name} = {texts[name]} is one of {', '.join(map(spell, choice.values))}"
        for name, choice in declaration.choices.items()
        if name in computed
    ]
    return tuple(" ".join(text.split()) for text in (*declaration.where, *listed))
