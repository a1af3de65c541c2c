"""The comments of the generated header."""

import inspect
from collections.abc import Sequence

from ..model.manifest import Interface
from ..spec.hints import ONE
from .arguments import CArgument
from .tables import choice_in_c


def of_launch(interface: Interface, arguments: Sequence[CArgument], symbol: str) -> str:
    grid = f"Grid: {interface.grid}." if interface.grid else "The caller passes the grid."
    paragraphs = [inspect.cleandoc(interface.doc), f"Queues the kernel on `stream`. {grid}"]
    if not interface.interchangeable:
        paragraphs.append(f"Its algos are not interchangeable, so this function always fails: call {symbol}_algo.")
    if interface.conditions:
        lines = [f"  {condition}" for condition in interface.conditions]
        paragraphs.append("\n".join(["A call is NO_VARIANT unless some algo meets these:", *lines]))
    paragraphs.append("\n".join(f"@param {argument.name} {describe(argument)}" for argument in arguments))
    return "\n\n".join(filter(None, paragraphs))


def of_algos(descriptions: Sequence[str], symbol: str) -> str:
    lines = [f"As {symbol}, with the algo that you name."]
    lines += [f"  {number}: {text}" for number, text in enumerate(descriptions) if text]
    return "\n".join(lines)


def of_tune(interface: Interface, symbol: str) -> str:
    key = ", ".join(interface.tune_key)
    lines = [
        f"Times the algos on this device, and keeps the best for later calls of {symbol}.",
        f"Its key is {key or 'empty'}. For a key that it knows, it is one plain call. Otherwise it waits for the GPU,",
        "fails during graph capture, and runs the kernel many times.",
    ]
    if interface.zeroed:
        lines.append(f"Before each of those runs it zeroes {', '.join(interface.zeroed)}.")
    if restored := [name for name in interface.sized if name not in interface.zeroed]:
        lines.append(f"Between them it restores {', '.join(restored)}.")
    lines.append("Warning: for any other argument that the kernel updates in place, pass memory that you can spare.")
    if unsized := [name for name in interface.updated_in_place if name not in interface.sized]:
        lines.append(f"This one updates {', '.join(unsized)}.")
    return "\n".join(lines)


def describe(argument: CArgument) -> str:
    declared = argument.declared
    if declared.role == "choice":
        return f"one of {', '.join(map(choice_in_c, declared.values))}"
    notes = [
        f"descriptor of {argument.entry.element}, rank {argument.rank}"
        if argument.entry and argument.rank
        else declared.type
    ]
    if argument.entry and argument.entry.kind == "pointer":
        qualifier = "const " if argument.entry.const else ""
        notes = [f"device pointer to {qualifier}{argument.entry.element}"]
    if declared.promise == ONE:
        notes.append("must be 1")
    elif declared.promise:
        notes.append(
            f"must be aligned to {declared.promise} bytes"
            if declared.type.startswith("*")
            else f"must be a multiple of {declared.promise}"
        )
    if declared.optional:
        by_pointer = argument.entry and argument.entry.kind == "scalar"
        notes.append("a host pointer to it, or NULL for None" if by_pointer else "NULL for None")
    if declared.role == "extra":
        notes.append("not passed to the kernel")
    return "; ".join(notes)
