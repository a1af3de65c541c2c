"""Gives the parameters of a Python function their entries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..model.facts import Parameter
from ..spec import expressions
from ..spec.function_declaration import FunctionDeclaration
from ..spec.signature import Entry, runtime_arguments
from ..spec.tensors import sizes_in, tensors_in
from ..support.errors import BuildError, about, choose_from, shorten
from .binding import MAX_ARGUMENTS, written_entries

_BUILT_IN = {"num_sms": "the card's SM count", "arch": "the architecture"}


@dataclass(frozen=True)
class Binding:
    entries: dict[str, Entry]  # in Python order. A parameter that is not here is a choice, or keeps its default
    sizes: tuple[str, ...]
    written: tuple[str, ...]  # the tensor arguments that WRITES covers


def bind_function(
    declaration: FunctionDeclaration, parameters: Sequence[tuple[str, bool]], place: str, forms: Mapping[str, str] = {}
) -> Binding:
    """`parameters` has each one's name, and whether it has a default. `place` is like `ops.py:12`.

    `forms` has the `Parameter.named_tuple` of those that have one.
    """
    plain = [
        Parameter(name, False, "", False, None, True, True, named_tuple=forms.get(name, "")) for name, _ in parameters
    ]
    with about("SIGNATURE"):
        entries = written_entries(declaration.signatures[0], plain, place, declaration.choices)
        for name, has_default in parameters:
            if name in entries and name in declaration.choices:
                raise BuildError(f"'{name}' is set by both SIGNATURE and CHOICES.", "Remove one.")
            if not (has_default or name in entries or name in declaration.choices):
                raise BuildError(
                    f"there is no entry for '{name}' ({place}).",
                    f'Add one, such as "{name}=fp16[rows, 4096]", "{name}=i32" or "{name}=None".',
                )
        for name, entry in runtime_arguments(entries).items():
            if name.endswith("dtype") and entry.kind == "scalar" and entry.dtype and entry.dtype.is_float:
                raise BuildError(
                    f"'{name}={entry}' makes '{name}' a run-time number, and its name says that it is a type.",
                    f"Write {name}={entry.dtype!r}, which the function gets as torch's type.",
                )
        if (count := len(runtime_arguments(entries))) > MAX_ARGUMENTS:
            raise BuildError(f"it has {count} arguments; the limit is {MAX_ARGUMENTS}.", "Stack some into one tensor.")
        sizes = sizes_in(entries, declaration.choices)
        for name, meaning in _BUILT_IN.items():
            if name in sizes or name in runtime_arguments(entries):
                raise BuildError(
                    f"'{name}' is {meaning} in a function, so it cannot also be a run-time argument or a size.",
                    "Rename the size, or give the parameter a constant, CHOICES or its default.",
                )
    _check_where(declaration, [*(name for name, _ in parameters), *sizes, *declaration.choices])
    return Binding(entries, sizes, _written(declaration, entries))


def _check_where(declaration: FunctionDeclaration, known: list[str]) -> None:
    for text in declaration.where:
        for path in expressions.names_in(expressions.parse(text)):
            name = path.partition("[")[0].partition(".")[0]
            if name not in (*known, *_BUILT_IN):
                raise BuildError(f"WHERE '{shorten(text)}': unknown name '{name}'.", choose_from(name, known, "Names"))


def _written(declaration: FunctionDeclaration, entries: dict[str, Entry]) -> tuple[str, ...]:
    parameter_of = {argument: argument.partition("[")[0] for argument in tensors_in(entries)}
    for name in declaration.writes:
        if name not in parameter_of.values():
            fix = choose_from(name, dict.fromkeys(parameter_of.values()), "Tensor parameters")
            raise BuildError(f"WRITES: '{name}' is not a tensor parameter.", fix)
    return tuple(argument for argument, parameter in parameter_of.items() if parameter in declaration.writes)
