"""One piece of compiler work and its outcome, as plain data that can cross processes and machines."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, TypeAlias

from ..spec.archs import Arch
from ..spec.hints import Assumptions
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
    entries: dict[str, Entry]  # every parameter. Except for usage, each hint is a promise
    options: dict[str, str]  # spelled; Triton's own, and our line_info
    label: str  # for messages
    matter: tuple[str, ...] = ()  # for usage: arguments whose alignment is known to change the code
    calls: dict[str, Assumptions] = field(default_factory=dict)  # for usage: all that holds in each recorded call

    def key(self, toolchain: str) -> str:
        """Names the outcome by all that can change it, and by no path."""
        options: dict[str, object] = dict(self.options)
        if "extern_libs" in options:
            options["extern_libs"] = [(name, _library_digest(path)) for name, path in self.extern_libs().items()]
        if self.line_info:
            options["line_info"] = self.capsule.locations
        parts = [toolchain, self.kind, capsule_digest(self.capsule), self.arch, self.entries, options, self.matter]
        return digest(json.dumps([*parts, self.calls], sort_keys=True, default=str))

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
    """A variant that may be worth building."""

    assumes: Assumptions
    cost: float  # the time that its memory accesses take, where the widest take 1
    fallback: bool  # one of the kernel's main accesses is narrower than it could be


@dataclass(frozen=True)
class Usage:
    """What the analysis makes of how a kernel uses its arguments."""

    guesses: tuple[Guess, ...]  # for the likeliest call, for that call at odd sizes, then the rest by worth
    as_the_jit: tuple[Guess, ...]  # all that the JIT assumes on round sizes, for each likely layout
    everything: Assumptions  # the likeliest layout with every argument aligned, to check the first guess against
    small_gains: tuple[Guess, ...]  # at most three that the ranking cannot value, such as one for a single row
    has_strides: bool
    has_layouts: bool  # its tensors may well be transposed, unlike attention's
    exact_ones: tuple[tuple[str, ...], ...] = ()  # sets that give the JIT's result at 1 only as constants
    rare_calls: tuple[Guess, ...] = ()  # all tensors transposed; a narrow operand and a round depth; convolutions
    one_trip: Guess | None = None  # a matrix product of depth 1
    wrapping: tuple[tuple[str, ...], ...] = ()  # each size that an operand wraps round, with the stride along it
    for_calls: dict[str, Guess] = field(default_factory=dict)  # the least that each of `Job.calls` needs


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
