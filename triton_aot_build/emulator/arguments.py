"""Reads a launch's raw parameter bytes, and checks them against what the variant was compiled for."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.manifest import TensorMap, Variant
from ..spec import dtypes
from ..spec.hints import ONE
from ..spec.signature import Runtime, passed_constants, passed_entries, runtime_arguments
from .status import DriverError, Status

_TENSOR_MAP = struct.Struct("<QQ5Q4Q5H5B5B8s")  # as driver/tensor_maps.c writes it
_FLOAT_CODES = {"fp16": "<e", "fp32": "<f", "fp64": "<d"}
_WORKAROUND_BIT = 1 << 21


@dataclass(frozen=True)
class Descriptor:
    base: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    nan_padding: bool
    tensor_map: bool
    workaround: bool = False  # the launcher cleared the bit that old drivers set wrongly


Value = bool | int | float | Descriptor


@dataclass(frozen=True)
class Arguments:
    values: dict[str, Value]  # of each run-time argument, by its name
    scratch: int


def decode(variant: Variant, sizes: Sequence[int], raw: bytes) -> Arguments:
    """Decodes and checks a launch's parameter bytes. `sizes` comes from the image's own table."""
    slots = variant.binary.slots
    if [slot.size for slot in slots] != list(sizes):
        raise _invalid(
            f"its image takes parameters of {list(sizes)} bytes, "
            f"but the manifest says {[slot.size for slot in slots]}. Build again."
        )
    fields: dict[tuple[str, str], list[bytes]] = {}
    offset = 0
    for slot in slots:
        fields.setdefault((slot.argument, slot.kind), []).append(raw[offset : offset + slot.size])
        offset += slot.size
    maps = {tensor_map.argument: tensor_map for tensor_map in variant.binary.tensor_maps}
    values: dict[str, Value] = {}
    entries = variant.entries
    for name, constant in passed_constants(entries).items():
        if fields[name, "value"][0] != constant.encoded():
            raise _invalid(f"'{name}' is not {constant}, as the build has it.")
    for name, entry in runtime_arguments(passed_entries(entries)).items():
        if entry.kind == "descriptor":
            own = {kind: parts for (argument, kind), parts in fields.items() if argument == name}
            values[name] = _mapped(maps[name], own) if name in maps else _decomposed(name, own)
        else:
            values[name] = 1 if entry.promise == ONE else _scalar(entry, fields[name, "value"][0])
            _check_hint(name, entry, values[name])
    return Arguments(values, int.from_bytes(fields["", "global_scratch"][0], "little"))


def for_trace(value: Value) -> object:
    if isinstance(value, Descriptor):
        return vars(value)
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def _scalar(entry: Runtime, raw: bytes) -> Value:
    if entry.kind == "pointer" or dtypes.BY_NAME[entry.element].is_integer:
        return int.from_bytes(raw, "little", signed=entry.kind == "scalar" and entry.element[0] == "i")
    if entry.element == "i1":
        return bool(raw[0] & 1)
    code, raw = ("<f", b"\0\0" + raw) if entry.element == "bf16" else (_FLOAT_CODES[entry.element], raw)
    return float(struct.unpack(code, raw)[0])


def _check_hint(name: str, entry: Runtime, value: Value) -> None:
    if entry.promise and isinstance(value, int) and value % entry.promise:
        pointer = entry.kind == "pointer"
        raise DriverError(
            Status.MISALIGNED_ADDRESS if pointer else Status.INVALID_VALUE,
            f"'{name}' is {hex(value) if pointer else value}, but this variant was compiled for '{entry}'.",
            "Launch a variant whose hints hold, as the generated functions do.",
        )


def _integers(parts: Sequence[bytes]) -> tuple[int, ...]:
    return tuple(int.from_bytes(part, "little", signed=True) for part in parts)


def _decomposed(name: str, fields: dict[str, list[bytes]]) -> Descriptor:
    shape, strides = _integers(fields["shape"]), _integers(fields["stride"])
    rank = len(shape) // 2
    if shape[:rank] != shape[rank:] or strides[:rank] != strides[rank:]:
        raise _invalid(f"the two copies of the shape {shape} or strides {strides} of '{name}' differ.")
    if any(_integers(fields.get("zero", []))):
        raise _invalid(f"'{name}' asks for rounding to tf32, which the build never does.")
    base = int.from_bytes(fields["base"][0], "little")
    return Descriptor(base, shape[:rank], strides[:rank], bool(fields["nan_padding"][0][0] & 1), False)


def _mapped(expected: TensorMap, fields: dict[str, list[bytes]]) -> Descriptor:
    base, flags, *numbers, magic = _TENSOR_MAP.unpack_from(fields["tensor_map"][0])
    if magic != b"tensors\0":
        raise _invalid(f"'{expected.argument}' was not made by cuTensorMapEncodeTiled.")
    data_type, rank, _, swizzle, fill = numbers[19:]
    dims, byte_strides = numbers[:rank][::-1], numbers[5 : 5 + rank - 1][::-1]
    shape, strides = list(_integers(fields.get("shape", []))), _integers(fields["stride"])
    shape += [half_bytes // 2 for half_bytes in _integers(fields.get("doubled_shape", []))]
    if expected.fp4_padded:  # the map counts half bytes
        dims[-1] //= 2
    for what, found, wanted in (
        ("box", tuple(numbers[9 : 9 + rank][::-1]), expected.box),
        ("element strides", numbers[14 : 14 + rank], [1] * rank),
        ("data type", data_type, expected.data_type),
        ("swizzle", swizzle, expected.swizzle),
        ("shape", dims, shape),
        ("byte strides", byte_strides, [stride * expected.element_size for stride in strides[:-1]]),
        ("innermost stride", 1, strides[-1]),
    ):
        if found != wanted:
            raise _invalid(f"the tensor map of '{expected.argument}' has the {what} {found}, not {wanted}.")
    return Descriptor(base, tuple(dims), strides, bool(fill), True, not flags & _WORKAROUND_BIT)


def _invalid(cause: str) -> DriverError:
    return DriverError(Status.INVALID_VALUE, cause)
