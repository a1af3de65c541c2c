"""Chooses a library's architectures, from its own list or else from one that was written for another compiler."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from ..execution.cache import shared_cache
from ..execution.process import Worker, WorkerDied
from ..execution.toolchain import find_toolchain
from ..spec.archs import DEFAULT, FIRST_EXACT, Arch, parse_arch, parse_archs, words_of
from ..spec.cards import installed_cards
from ..spec.settings import Settings
from ..support.errors import BuildError, about
from ..support.files import digest

# In order of rank. The AMD lists come last, since a project that sets both kinds has always got an NVIDIA library.
_CMAKE_CUDA = "CMAKE_CUDA_ARCHITECTURES"
_TORCH_LISTS = ("TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH")
OTHER_LISTS = (
    _CMAKE_CUDA,
    _TORCH_LISTS[0],
    "CMAKE_HIP_ARCHITECTURES",
    _TORCH_LISTS[1],
    "GPU_TARGETS",
    "AMDGPU_TARGETS",
)
_EVERY_TRITON_BUILDS = {"75", "80", "86", "87", "89", "90", "gfx90a", "gfx942", "gfx950", "gfx1100"}
_NO_NEWER_FEATURES_THAN_80 = {"75", "80", "86", "87"}
_OTHER_CARD = re.compile(
    r"(?i)(sm_|compute_)?[0-9.]+[af]?(-real|-virtual|\+ptx)?|(gfx|amdgcn).*|(kepler|maxwell|volta)\+te(sl|gr)a"
)
_OLD_PTX = re.compile(r"(?i)[2-7]\.?[0-9](-virtual|\+ptx)|compute_[2-7][0-9]")

Warn = Callable[[str], None]


def choose_archs(
    written: Sequence[str], settings: Settings, warn: Warn, variables: Mapping[str, str] | None = None
) -> tuple[Arch, ...]:
    """`variables` holds what CMake knows of OTHER_LISTS. Without it, PyTorch's are read from the environment."""
    for origin, text in (("ARCHS", " ".join(written)), ("TRITON_AOT_ARCHS", settings.archs)):
        if text:
            with about(origin):
                return parse_archs(text, warn, installed_cards)
    for origin in OTHER_LISTS:
        from_environment = os.environ.get(origin, "") if origin in _TORCH_LISTS else ""
        if text := ((variables or {}).get(origin) or from_environment).strip():
            try:
                return _borrowed(origin, text, settings, warn)
            except BuildError as error:
                if origin not in OTHER_LISTS[:2]:  # a project with such a list has built for NVIDIA all along
                    warn(f"{origin} is left aside: {error.cause} Set TRITON_AOT_ARCHS to choose the cards.")
                    continue
                fix = f"{error.fix}\nSet TRITON_AOT_ARCHS to give Triton kernels their own list."
                raise BuildError(f"{origin}: {error.cause}", fix) from None
    return parse_archs(DEFAULT)


def _borrowed(origin: str, text: str, settings: Settings, warn: Warn) -> tuple[Arch, ...]:
    """Such a list may rightly name cards that Triton cannot compile for."""
    kept: list[str] = []
    skipped: list[str] = []
    with Worker(settings) as worker:
        for word in words_of(text, installed_cards):
            (kept if _can_build(word, settings, worker) else skipped).append(word)
    # To CMake a bare number means PTX too.
    bare = [word for word in re.split(r"[\s,;]+", text) if word.isdigit()] if origin == _CMAKE_CUDA else []
    # The other compiler's PTX for an old card serves every newer one, so ours must too, if the kernels compile for it.
    suits_80 = not kept or any(parse_arch(word).name in _NO_NEWER_FEATURES_THAN_80 for word in kept)
    if suits_80 and any(_OLD_PTX.fullmatch(f"{word}+PTX" if word in bare else word) for word in skipped):
        kept.append("80+PTX")
    if not kept:
        raise BuildError(f"this Triton can build none of {', '.join(skipped) or 'its architectures'}.")
    if skipped:
        warn(f"{origin} has {', '.join(skipped)}, which this Triton cannot build: no kernels are built for them.")
    numbers = [int(word) for word in bare if word in kept]
    if portable := [number for number in numbers if number < FIRST_EXACT]:
        # The oldest serves the cards between those that are named, and the newest suits later cards best.
        kept += [f"{min(portable)}+PTX", f"{max(portable)}+PTX"]
    archs = parse_archs(" ".join(kept), warn)
    if numbers and not any(arch.ptx for arch in archs):
        warn(
            f"{origin} asks for PTX, but Triton's for {max(numbers)} runs on that card alone, so newer cards will have "
            f"no kernels. Add 80 to serve them, or write {max(numbers)}-real."
        )
    return archs


def _can_build(word: str, settings: Settings, worker: Worker) -> bool:
    try:
        arch = parse_arch(word).target
    except BuildError:
        if _OTHER_CARD.fullmatch(word):
            return False
        raise
    if arch.name in _EVERY_TRITON_BUILDS:
        return True
    cache, key = shared_cache(), digest(f"builds {arch} {find_toolchain(settings.ptxas).identity}")
    if (known := cache.read(key)) not in (b"yes", b"no"):
        try:
            known = b"yes" if worker.can_build(arch) else b"no"
        except WorkerDied:  # LLVM aborts on a processor that it does not know
            return False
        cache.write(key, known)
    return known == b"yes"
