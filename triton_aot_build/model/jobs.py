"""One piece of compiler work and its outcome, as plain data that can cross processes and machines."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, TypeAlias

from ..spec.archs import Arch
from ..spec.signature import Entry
from ..support.files import digest, file_digest
from .facts import Capsule
from .manifest import Binary

OptionKind: TypeAlias = Literal["bool", "int", "str", "other"]


@dataclass(frozen=True)
class Job:
    kind: Literal["binary", "usage", "texts"]  # usage: how the kernel uses its arguments; texts: its IR
    capsule: Capsule
    arch: Arch
    entries: dict[str, Entry]  # every parameter. Each hint is a promise or, for usage, :any
    options: dict[str, str]  # spelled; Triton's own, and our line_info
    label: str  # for messages

    def key(self, toolchain: str) -> str:
        """Names the outcome by all that can change it, and by no path."""
        options: dict[str, object] = dict(self.options)
        if "extern_libs" in options:
            options["extern_libs"] = [(name, _library_digest(path)) for name, path in self.extern_libs().items()]
        if self.line_info:
            options["line_info"] = self.capsule.locations
        parts = [toolchain, self.kind, capsule_digest(self.capsule), self.arch, self.entries, options]
        return digest(json.dumps(parts, sort_keys=True, default=str))

    @property
    def line_info(self) -> bool:
        return self.options.get("line_info") == "True"

    def extern_libs(self) -> dict[str, str]:
        libraries: dict[str, str] = json.loads(self.options.get("extern_libs", "{}"))
        return libraries


@dataclass(frozen=True)
class Failure:
    reason: str  # one line, with no path in it
    lasting: bool  # the same job would fail the same way; not so for a crash or a full disk
    detail: str = ""  # the place in the source, and the compiler's own words; never cached


@dataclass(frozen=True)
class Guess:
    """Which strides are 1, and then which arguments' alignment changes a memory access."""

    units: tuple[str, ...]
    aligned: tuple[str, ...]
    aligned_for_loads: tuple[str, ...]
    transposed: bool = False  # it is the first guess, with a matrix product's second operand the other way round


@dataclass(frozen=True)
class Usage:
    sizes_and_addresses: tuple[str, ...]  # the arguments that are likely to be multiples of 16 on round sizes
    guesses: tuple[Guess, ...]  # the likeliest first
    unguessed: Guess  # if no stride is 1
    row_counts: tuple[str, ...]  # sizes whose alignment does not matter, and that may well be 1
    exact_ones: tuple[tuple[str, ...], ...] = ()  # sets that give the JIT's result at 1 only as constants


@dataclass(frozen=True)
class Outcome:
    binary: Binary | None = None
    usage: Usage | None = None
    failure: Failure | None = None
    texts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    packed_images: tuple[bytes, ...] = ()  # a zlib stream for each of `outcome.binary.images`


@dataclass(frozen=True)
class Option:
    """An option of Triton's back end."""

    kind: OptionKind
    default: str


@lru_cache(maxsize=256)
def capsule_digest(capsule: Capsule) -> str:
    return digest(capsule.code)


_library_digest = lru_cache(maxsize=64)(file_digest)
