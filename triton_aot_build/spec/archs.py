"""GPU architectures, in the spellings of CMake, PyTorch, nvcc and Triton."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from ..support.errors import BuildError, choose_from, shorten
from ..support.records import StoredAsText

Vendor: TypeAlias = Literal["cuda", "hip"]

DEFAULT = "80+PTX 90"
FIRST_EXACT = 90  # from here on Triton compiles for the "a" target, which runs on that card alone

_KIB = 1024
# The most shared memory that one block can opt into.
_SHARED_MEMORY = {
    "75": 64 * _KIB,
    "80": 163 * _KIB,
    "86": 99 * _KIB,
    "87": 163 * _KIB,
    "88": 99 * _KIB,
    "89": 99 * _KIB,
    "90": 227 * _KIB,
    "100": 227 * _KIB,
    "101": 227 * _KIB,
    "103": 227 * _KIB,
    "107": 227 * _KIB,
    "110": 227 * _KIB,
    "120": 99 * _KIB,
    "121": 99 * _KIB,
    **{f"gfx{number}": 64 * _KIB for number in (906, 908, "90a", 942)},
    "gfx950": 160 * _KIB,
    **{f"gfx{number}": 64 * _KIB for number in (*range(1010, 1014), *range(1030, 1037), *range(1100, 1104))},
    **{f"gfx{number}": 64 * _KIB for number in (*range(1150, 1154), 1200, 1201)},
    "gfx1250": 320 * _KIB,
}
_GROUPS = {
    **dict.fromkeys(("all", "common"), "80+PTX 86 89 90 100 120"),
    "all-major": "80+PTX 90 100 120",
    # PyTorch's names
    "kepler": "35+PTX",
    "maxwell": "50 52+PTX",
    "pascal": "60 61+PTX",
    "volta": "70+PTX",
    "turing": "75+PTX",
    "ampere": "80 86+PTX",
    "ampere+tegra": "87",
    "ada": "89+PTX",
    "hopper": "80+PTX 90",
    "blackwell": "80+PTX 100 103 120 121",
    "blackwell+tegra": "110",
    # Triton has no code for a whole family, so each member is built.
    "gfx9-4-generic": "gfx942 gfx950",
    "gfx10-1-generic": "gfx1010 gfx1011 gfx1012 gfx1013",
    "gfx10-3-generic": " ".join(f"gfx{number}" for number in range(1030, 1037)),
    "gfx11-generic": "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
    "gfx12-generic": "gfx1200 gfx1201",
}
_FAMILIES = {"100": "100 103", "101": "101", "103": "103", "107": "107", "110": "110", "120": "120 121", "121": "121"}
_WORD = re.compile(r"""[^\s,;\\"']+""")  # quotes and escapes outlive the shell in env files and CMake's arguments
_GROUP_SUFFIX = re.compile(r"(?:\+ptx|:(?:sramecc|xnack)[-+])+$")
_FAMILY = re.compile(r"(?:sm_?|compute_)?(1[0-9])\.?([0-9])f(?:-real|-virtual|\+ptx)?")
_CUDA = re.compile(r"(sm_?|compute_|cuda:)?([0-9]{1,2})\.?([0-9])a?(?::32)?(-real|-virtual|\+ptx)?")
_HIP = re.compile(r"(?:hip:|amdgcn-amd-amdhsa--)?(gfx\w+)(?::(?:sramecc|xnack)[-+])*(?::(32|64))?(?:-real|-virtual)?")


@dataclass(frozen=True)
class Arch(StoredAsText):
    name: str  # 90 or gfx942
    native: bool = True  # embed machine code
    ptx: bool = False  # embed PTX, which newer cards compile on first use

    @staticmethod
    def from_text(text: str) -> "Arch":
        return parse_arch(text)

    @property
    def target(self) -> "Arch":
        """What Triton compiles for, whichever of its images are embedded."""
        return Arch(self.name)

    @property
    def vendor(self) -> Vendor:
        return "hip" if self.name.startswith("gfx") else "cuda"

    @property
    def value(self) -> int | str:
        """The architecture as Triton's GPUTarget has it, and as `arch` reads in an expression."""
        return self.name if self.vendor == "hip" else int(self.name)

    @property
    def warp_size(self) -> int:
        return 64 if self.name.startswith("gfx9") else 32

    @property
    def shared_memory(self) -> int:
        return _SHARED_MEMORY[self.name]

    def runs_on(self, card: "Arch", as_ptx: bool) -> bool:
        """Whether code built for this architecture runs on `card`. Jetson Orin, 87, shares no machine code."""
        if self.name == card.name or "hip" in (self.vendor, card.vendor):
            return self.name == card.name
        ours, theirs = int(self.name), int(card.name)
        same_family = ours // 10 == theirs // 10 and 87 not in (ours, theirs)
        return ours < min(theirs, FIRST_EXACT) and (as_ptx or same_family)

    @property
    def label(self) -> str:
        return self.name if self.vendor == "hip" else f"sm_{self.name}"

    def __str__(self) -> str:
        return self.name + ("-virtual" if not self.native else "+PTX" if self.ptx else "")


def parse_arch(word: str) -> Arch:
    """Reads one architecture, in any of its spellings."""
    lower = word.lower()
    arch = Arch(lower)
    if match := _CUDA.fullmatch(lower):
        virtual = match[4] == "-virtual" or match[1] == "compute_"
        arch = Arch(match[2] + match[3], native=not virtual, ptx=virtual or match[4] == "+ptx")
    elif (match := _HIP.fullmatch(lower)) and match[2] in (None, str(Arch(match[1]).warp_size)):
        arch = Arch(match[1])
    if arch.name not in _SHARED_MEMORY:
        raise BuildError(
            f"unknown architecture '{shorten(word)}'.",
            choose_from(arch.name, [*_SHARED_MEMORY, "all", "all-major", "native"], "Known"),
        )
    return arch


def parse_archs(
    text: str,
    warn: Callable[[str], None] = lambda message: None,
    installed_cards: Callable[[], Iterable[str]] = list,
) -> tuple[Arch, ...]:
    """A list of architectures, merged and in ascending order."""
    merged: dict[str, Arch] = {}
    for word in words_of(text, installed_cards):
        arch = parse_arch(word)
        wanted = [arch]
        if arch.ptx and int(arch.name) >= FIRST_EXACT:
            warn(
                f"Triton's PTX for {arch.label} runs on that card alone, so '{word}' would not serve "
                f"newer cards. Building {arch.name} and 80+PTX instead."
            )
            wanted = [Arch(arch.name), Arch("80", ptx=True)]
        for new in wanted:
            old = merged.get(new.name, new)
            merged[new.name] = replace(new, native=old.native or new.native, ptx=old.ptx or new.ptx)
    if not merged:
        raise BuildError("the list of architectures is empty.", f'Name some, such as "{DEFAULT}".')
    if len({arch.vendor for arch in merged.values()}) > 1:
        raise BuildError(f"'{shorten(text)}' mixes NVIDIA and AMD.", "Build one library for each vendor.")
    return tuple(merged[name] for name in _SHARED_MEMORY if name in merged)


def words_of(text: str, installed_cards: Callable[[], Iterable[str]]) -> Iterable[str]:
    """A word for each architecture in a list, with the names of groups and families written out."""
    for word in _WORD.findall(text):
        group = _GROUP_SUFFIX.sub("", word.lower())
        if family := _FAMILY.fullmatch(word.lower()):
            yield from _FAMILIES.get(family[1] + family[2], word).split()
        elif group not in ("native", "auto"):
            yield from _GROUPS.get(group, word).split()
        elif cards := list(installed_cards()):
            yield from cards
        else:
            raise BuildError(
                "the architecture 'native' needs a GPU, and this machine shows none.",
                f'Name the architectures, such as "{DEFAULT}".',
            )
