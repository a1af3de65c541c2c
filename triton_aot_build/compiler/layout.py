"""The machine parameters of a compiled kernel: what we will pass, checked against what it takes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..model.manifest import Slot, SlotKind, TensorMap
from ..spec import dtypes
from ..spec.hints import ONE
from ..spec.signature import Runtime
from ..support.errors import BuildError
from .images import parameter_sizes

TENSOR_MAP_SIZE = 128
# Triton's metadata numbers these three types as the device does, not as the driver does.
_DRIVER_DATA_TYPE = {8: 10, 9: 8, 10: 9}


def tensor_maps_of(
    arguments: Mapping[str, Runtime], descriptor_metadata: Sequence[Mapping[str, Any]]
) -> tuple[TensorMap, ...]:
    """With no metadata, Triton has lowered the descriptors to plain pointers."""
    if not descriptor_metadata:
        return ()
    names = [name for name, entry in arguments.items() if entry.kind == "descriptor"]
    if len(names) != len(descriptor_metadata) or not all(
        "swizzle" in meta and not meta.get("is_im2col") for meta in descriptor_metadata
    ):
        raise BuildError("Triton made a kind of tensor descriptor that we cannot encode.", "Pass pointers instead.")
    return tuple(
        TensorMap(
            argument=name,
            data_type=_DRIVER_DATA_TYPE.get(meta["elem_type"], meta["elem_type"]),
            element_size=meta["elem_size"],
            box=tuple(meta["block_size"]),
            swizzle=meta["swizzle"],
            fp4_padded=bool(meta["fp4_padded"]),
        )
        for name, meta in zip(names, descriptor_metadata, strict=True)
    )


def slots_of(
    arguments: Mapping[str, Runtime], mapped: bool, has_rounding_flag: bool, doubled: Collection[str] = ()
) -> tuple[Slot, ...]:
    """`doubled` names the descriptors whose inner extent the kernel takes in half bytes."""
    slots = []
    for name, entry in arguments.items():
        if entry.kind == "descriptor":
            slots += _descriptor_slots(name, len(entry.block), mapped, has_rounding_flag, name in doubled)
        elif entry.promise != ONE:
            slots.append(Slot("value", 8 if entry.kind == "pointer" else dtypes.BY_NAME[entry.element].size, name))
    return (*slots, Slot("global_scratch", 8), Slot("profile_scratch", 8))


def _descriptor_slots(name: str, rank: int, mapped: bool, has_rounding_flag: bool, doubled: bool) -> list[Slot]:
    def each_dim(kind: SlotKind, size: int) -> list[Slot]:
        return [Slot(kind, size, name, dim) for dim in range(rank)]

    if mapped:
        head = [Slot("tensor_map", TENSOR_MAP_SIZE, name)]
    else:
        head = [
            Slot("base", 8, name),
            *each_dim("shape", 8),
            *each_dim("stride", 8),
            Slot("nan_padding", 1, name),
        ]
        if has_rounding_flag:
            head.append(Slot("zero", 1, name))
    shape = each_dim("shape", 4)
    if doubled:
        shape[-1] = Slot("doubled_shape", 4, name, rank - 1)
    return head + shape + each_dim("stride", 8)


def check_slots(slots: Sequence[Slot], image: bytes, symbol: str, triton_version: str) -> None:
    ours, theirs = [slot.size for slot in slots], parameter_sizes(image, symbol)
    if ours != theirs:
        raise BuildError(
            f"Triton {triton_version} compiled it with parameters of {theirs} bytes, but we would pass {ours}.",
            "Use a Triton that this release of triton-aot-build supports, or upgrade triton-aot-build.",
        )
