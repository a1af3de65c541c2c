"""The flags of `compile` as one of our kernel declarations."""

import re
from dataclasses import replace

from ...spec import dtypes
from ...spec.hints import ANY
from ...spec.signature import Entry, Runtime, map_runtime, parse_signature
from ...spec.text import split, split_list
from ...support.errors import BuildError, did_you_mean, shorten

_WORDS = ("True", "False", "None", "inf", "infinity", "nan")


def bare_strings(signature: str) -> dict[int, str]:
    """The entries, by position, that can only be strings without their quotes. A near miss of True is not one."""
    return {
        position: entry
        for position, entry in enumerate(split_list(signature))
        if entry.isidentifier() and not dtypes.find(entry) and not did_you_mean(entry, _WORDS)
    }


def exact_signature(signature: str) -> str:
    """The signature with `:any` wherever there is no hint, so that the build adds no variants."""

    def unguessed(name: str, entry: Runtime) -> Entry:
        if entry.hint.kind == "likely":
            raise BuildError(f"'{entry}' asks for two variants.", "Compile once with the hint and once without.")
        if entry.kind == "scalar" and entry.optional and entry.promise:
            raise BuildError(f"'{entry}' is passed by its address, so `link` cannot test its hint.", "Remove the hint.")
        return replace(entry, hint=entry.hint or ANY)

    def exact(entry: Entry) -> str:
        return str(map_runtime({"": entry}, unguessed)[""])

    strings = bare_strings(signature)
    parsed = parse_signature(", ".join(repr(e) if i in strings else e for i, e in enumerate(split_list(signature))))
    return ", ".join([*map(exact, parsed.positional), *(f"{name}={exact(e)}" for name, e in parsed.named.items())])


def grid_axes(grid: str) -> list[str]:
    """The grid as three C expressions."""
    axes = split(" ".join(grid.split()), ",")
    if not 1 <= len(axes) <= 3 or not all(axes):
        raise BuildError(f"'{shorten(grid)}' is not a grid.", 'Give three C expressions, as in "(n + 63) / 64, 1, 1".')
    if stray := re.search(r"//|[;#\\]", grid):
        raise BuildError(f"'{shorten(grid)}' has '{stray[0]}'.", "Each axis is a C expression: divide with '/'.")
    return axes + ["1"] * (3 - len(axes))
