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
    paragraphs.append("\n".join(f"@param {argument.name} {_describe(argument)}" for argument in arguments))
    return "\n\n".join(filter(None, paragraphs))


def of_algos(descriptions: Sequence[str], symbol: str) -> str:
    lines = [f"As {symbol}, with the algo that you name."]
    lines += [f"  {number}: {text}" for number, text in enumerate(descriptions) if text]
    return "\n".join(lines)


def of_tune(interface: Interface, symbol: str) -> str:
    key = ", ".join(interface.tune_key)
    updated = f" This one updates {', '.join(interface.updated_in_place)}." if interface.updated_in_place else ""
    return (
        f"Times the algos on this device; later calls of {symbol} with the same choices{key and ' and '}{key}\n"
        "use the best. "
        "It waits for the GPU, and fails during graph capture.\n"
        "Warning: it runs the kernel many times. If the kernel updates an argument in place, pass memory\n"
        f"that you can spare.{updated}"
    )


def _describe(argument: CArgument) -> str:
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
