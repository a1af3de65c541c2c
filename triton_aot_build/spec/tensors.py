"""The sizes in a function's tensor entries: which are run-time values, and the layout that they describe."""

import ast
from collections.abc import Mapping

from ..support.errors import BuildError, shorten
from . import expressions
from .declaration import Choice
from .signature import Entry, Tensor, runtime_arguments

MAX_SIZES = 64


def tensors_in(entries: dict[str, Entry]) -> dict[str, Tensor]:
    """By argument: `x`, or `pair[0]` inside a tuple."""
    return {name: entry for name, entry in runtime_arguments(entries).items() if isinstance(entry, Tensor)}


def strides_of(tensor: Tensor) -> tuple[str, ...]:
    """As written, or else those of a contiguous tensor."""
    if tensor.strides is not None:
        return tensor.strides
    strides: list[str] = []
    stride: ast.expr | None = None
    for extent in reversed(tensor.shape):
        strides.append(ast.unparse(expressions.fold(stride, {})) if stride else "1")
        stride = ast.BinOp(expressions.parse(extent), ast.Mult(), stride) if stride else expressions.parse(extent)
    return tuple(reversed(strides))


def sizes_in(entries: dict[str, Entry], choices: Mapping[str, Choice]) -> tuple[str, ...]:
    """The names that become `int64_t` arguments, in order of first appearance.

    A name that CHOICES lists is no size. Nor is a run-time integer parameter, which the caller passes already.
    """
    texts = [
        (argument, text)
        for argument, tensor in tensors_in(entries).items()
        for text in (*tensor.shape, *(tensor.strides or ()))
    ]
    alone = {text for _, text in texts if text.isidentifier()}
    arguments = runtime_arguments(entries)
    sizes: dict[str, None] = {}
    for argument, text in texts:
        for name in expressions.names_in(expressions.parse(text)):
            if name in choices:
                _check_choice(name, choices[name])
            elif name in arguments and arguments[name].is_integer and not arguments[name].optional:
                continue
            elif name in entries:
                raise BuildError(
                    f"the size '{name}' of '{argument}' has the name of a parameter, which is {entries[name]}.",
                    "Rename the size. Only a run-time integer parameter can stand for one.",
                )
            elif name not in alone:
                raise BuildError(
                    f"'{shorten(text)}', of '{argument}', uses '{name}', which is no whole extent or stride anywhere.",
                    f'Give the whole a name of its own, or list the values, as in CHOICES "{name}=4|8".',
                )
            else:
                sizes[name] = None
    if len(sizes) > MAX_SIZES:
        raise BuildError(f"there are {len(sizes)} sizes; the limit is {MAX_SIZES}.", "Give equal sizes one name.")
    return tuple(sizes)


def _check_choice(name: str, choice: Choice) -> None:
    if not all(type(value) is int and value >= 0 for value in choice.values):
        raise BuildError(
            f"'{name}' is a size, but CHOICES gives it a value that is not a count.",
            "List only whole numbers from 0 up, or rename the size.",
        )
