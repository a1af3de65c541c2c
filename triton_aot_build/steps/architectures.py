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
CMAKE_LISTS = ("CMAKE_CUDA_ARCHITECTURES", "CMAKE_HIP_ARCHITECTURES")
OTHER_LISTS = (CMAKE_LISTS[0], "TORCH_CUDA_ARCH_LIST", CMAKE_LISTS[1], "PYTORCH_ROCM_ARCH")
_EVERY_TRITON_BUILDS = {"75", "80", "86", "87", "89", "90", "gfx90a", "gfx942", "gfx950", "gfx1100"}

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
        from_environment = "" if origin in CMAKE_LISTS else os.environ.get(origin, "")
        if text := ((variables or {}).get(origin) or from_environment).strip():
            try:
                return _borrowed(origin, text, settings, warn)
            except BuildError as error:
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
    if not kept:
        raise BuildError(f"this Triton can build none of {', '.join(skipped) or 'its architectures'}.")
    if skipped:
        warn(f"{origin} has {', '.join(skipped)}, which this Triton cannot build: no kernels are built for them.")
    # To CMake a bare number means PTX too. The newest that other cards can use does for all of them.
    bare = (
        [int(word) for word in re.split(r"[\s,;]+", text) if word.isdigit() and word in kept]
        if origin == CMAKE_LISTS[0]
        else []
    )
    if portable := [number for number in bare if number < FIRST_EXACT]:
        kept.append(f"{max(portable)}+PTX")
    archs = parse_archs(" ".join(kept), warn)
    if bare and not any(arch.ptx for arch in archs):
        warn(
            f"{origin} asks for PTX, but Triton's for {max(bare)} runs on that card alone, so newer cards will have no "
            f"kernels. Add 80 to serve them, or write {max(bare)}-real."
        )
    return archs


def _can_build(word: str, settings: Settings, worker: Worker) -> bool:
    try:
        arch = parse_arch(word).target
    except BuildError:
        if re.match(r"(?i)(sm_|compute_)?\d|gfx|amdgcn|kepler|maxwell|pascal|volta", word):
            return False
        raise
    if arch.name in _EVERY_TRITON_BUILDS:
        return True
    cache, key = shared_cache(), digest(f"builds {arch} {find_toolchain(settings).identity}")
    if (known := cache.read(key)) not in (b"yes", b"no"):
        try:
            known = b"yes" if worker.can_build(arch) else b"no"
        except WorkerDied:  # LLVM aborts on a processor that it does not know
            return False
        cache.write(key, known)
    return known == b"yes"
