"""Turns what Triton compiled into a result: the images, and what their launch needs. Only workers import this."""

import re
import zlib
from functools import lru_cache
from typing import Any

from ..model.jobs import Outcome, Result
from ..model.manifest import Binary, Image, ImageFormat
from ..spec.archs import FIRST_EXACT, Arch
from ..spec.signature import Runtime
from ..support.errors import BuildError
from ..support.files import digest
from ..triton_api import compilation, versions
from . import images, layout
from .analysis.work import count_work

_GLOBAL_ACCESS = re.compile(r"\b(?:ld|st|atom|red|cp\.async)\S*\.global|\b(?:global|buffer)_(?:load|store|atomic)")
_IN_ROCM_6_0 = ("gfx90a", "gfx942", "gfx1100", "gfx1101", "gfx1102")


def package(compiled: Any, arguments: dict[str, Runtime], arch: Arch) -> Result:
    metadata = compilation.Metadata(compiled.metadata, arch)
    if metadata.profile_scratch_size:
        raise BuildError("it records a Proton profile, which needs Python.", "Remove the instrumentation.")
    formats: dict[ImageFormat, bytes] = {"cubin" if arch.vendor == "cuda" else "hsaco": compiled.kernel}
    if arch.vendor == "cuda" and int(arch.name) < FIRST_EXACT:
        formats["ptx"] = compiled.asm["ptx"].encode()
    tensor_maps = layout.tensor_maps_of(arguments, metadata.tensordesc_meta or [])
    doubled = [each.argument for each in tensor_maps if each.fp4_padded and versions.doubles_padded_shape()]
    slots = layout.slots_of(arguments, bool(tensor_maps), versions.descriptors_have_rounding_flag(), doubled)
    for image in formats.values():
        layout.check_slots(slots, image, metadata.name, versions.installed())
    registers, spill_bytes = images.registers_and_spills(compiled.kernel, metadata.name)
    binary = Binary(
        symbol=metadata.name,
        images=tuple(Image(name, digest(image), len(image)) for name, image in formats.items()),
        slots=slots,
        tensor_maps=tensor_maps,
        threads=metadata.num_warps * arch.warp_size,  # warp specialisation may have raised it
        num_ctas=metadata.num_ctas,
        shared=metadata.shared,
        tensor_memory=metadata.tmem_size or 0,
        scratch_size=metadata.global_scratch_size or 0,
        scratch_align=metadata.global_scratch_align or 1,
        cooperative=metadata.launch_cooperative_grid,
        pdl=metadata.launch_pdl,
        registers=registers,
        spill_bytes=spill_bytes,
        memory_instructions=len(_GLOBAL_ACCESS.findall(compiled.asm["ptx" if arch.vendor == "cuda" else "amdgcn"])),
        work=count_work(compiled.asm["ttgir"], slots),
        least_driver=_least_driver(arch),
        least_driver_for_ptx=_least_driver_for_ptx(formats.get("ptx", b"")),
    )
    return Result(Outcome(binary=binary), tuple(zlib.compress(image, 9) for image in formats.values()))


@lru_cache
def _least_driver(arch: Arch) -> str:
    """For machine code. A cubin runs on any driver of its ptxas's major release that knows the card."""
    if arch.vendor == "hip":
        return "6.0" if arch.name in _IN_ROCM_6_0 else ""
    major = compilation.ptxas_major_version(arch)
    first_with_card = {"100": (12, 8), "103": (12, 9), "110": (13, 0), "120": (12, 8), "121": (12, 9)}
    return "{}.{}".format(*max((major, 0), first_with_card.get(arch.name, (12, 0))))


def _least_driver_for_ptx(ptx: bytes) -> str:
    """The driver compiles PTX itself, so must know its version. PTX 8.x came with CUDA 12.x, or from 8.6 one later."""
    version = re.search(rb"\.version (\d+)\.(\d+)", ptx)
    if version is None:
        return ""
    major, minor = int(version[1]), int(version[2])
    return "{}.{}".format(*max((12, 0), (major + 4, minor + (major == 8 and minor >= 6))))
