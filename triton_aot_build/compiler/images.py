"""Reading compiled images (cubin, PTX, hsaco) with no tool and no Triton."""

import re
import struct
from collections.abc import Iterator
from typing import Any

_ELF_MAGIC = b"\x7fELF"
_MACHINE_AMDGPU = 224
# Attributes in a cubin's .nv.info sections.
_FRAME_SIZE, _PARAMETER, _REGISTER_COUNT, _LARGE_PARAMETER = 0x11, 0x17, 0x2F, 0x45


def parameter_sizes(image: bytes, symbol: str) -> list[int]:
    """The size of each parameter of a kernel, from the image's own table."""
    if not image.startswith(_ELF_MAGIC):
        return _ptx_parameter_sizes(image.decode(errors="replace"), symbol)
    if _is_amd(image):
        arguments = _amd_kernel(image, symbol).get(".args", [])
        return [entry[".size"] for entry in arguments if not entry[".value_kind"].startswith("hidden_")]
    sizes = {}
    for attribute, value in _nv_info(image, f".nv.info.{symbol}"):
        if attribute in (_PARAMETER, _LARGE_PARAMETER):
            _, position, _, packed = struct.unpack("<IHHI", value)
            sizes[position] = packed >> 18 if attribute == _PARAMETER else packed & 0xFFFF
    return [sizes[position] for position in sorted(sizes)]


def registers_and_spills(image: bytes, symbol: str) -> tuple[int, int]:
    """Registers, and bytes of local memory, for each thread."""
    if _is_amd(image):
        kernel = _amd_kernel(image, symbol)
        return kernel[".vgpr_count"], kernel[".private_segment_fixed_size"]
    found = {_REGISTER_COUNT: 0, _FRAME_SIZE: 0}
    for attribute, value in _nv_info(image, ".nv.info"):
        if attribute in found:
            found[attribute] = max(found[attribute], struct.unpack("<II", value)[1])
    return found[_REGISTER_COUNT], found[_FRAME_SIZE]


def _ptx_parameter_sizes(ptx: str, symbol: str) -> list[int]:
    entry = re.search(rf"\.entry\s+{re.escape(symbol)}\s*\(([^)]*)\)", ptx)
    if entry is None:
        raise ValueError(f"the PTX has no kernel '{symbol}'")
    parameters = re.findall(r"\.param\b[^,]*?\.[busf](\d+)\b[^,\[]*(?:\[(\d+)\])?", entry[1])
    return [int(bits) // 8 * int(count or 1) for bits, count in parameters]


def _is_amd(elf: bytes) -> bool:
    return int.from_bytes(elf[18:20], "little") == _MACHINE_AMDGPU


def _section(elf: bytes, name: str) -> bytes:
    """A section's content. It is all that we need of ELF, and pyelftools would add 70 ms to every worker's start."""
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    header_size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + index * header_size) for index in range(count)]
    for name_offset, offset, size in headers:
        if elf.startswith(name.encode() + b"\0", headers[names_index][1] + name_offset):
            return elf[offset : offset + size]
    raise ValueError(f"the image has no section '{name}'")


def _nv_info(cubin: bytes, section: str) -> Iterator[tuple[int, bytes]]:
    data, position = _section(cubin, section), 0
    while position < len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, position)
        position += 4
        if form == 4:  # the other forms keep their value in the size field
            yield attribute, data[position : position + size]
            position += size


def _amd_kernel(hsaco: bytes, symbol: str) -> dict[str, Any]:
    note = _section(hsaco, ".note")
    name_size = int.from_bytes(note[:4], "little")
    metadata = _unpack_message(iter(note[12 + (name_size + 3) // 4 * 4 :]))
    kernels: dict[str, dict[str, Any]] = {kernel[".name"]: kernel for kernel in metadata["amdhsa.kernels"]}
    if symbol not in kernels:
        raise ValueError(f"the code object has no kernel '{symbol}'")
    return kernels[symbol]


def _unpack_message(data: Iterator[int]) -> Any:
    """Reads the part of MessagePack that a code object's metadata uses.

    The msgpack package would do, but a project that vendors us is promised that Triton and Jinja2 are all it needs.
    """

    def take(count: int) -> bytes:
        return bytes([next(data) for _ in range(count)])

    def number(size: int) -> int:
        return int.from_bytes(take(size), "big")

    tag = next(data)
    if tag < 0x80:
        return tag
    if tag < 0x90 or tag == 0xDE:
        count = tag & 15 if tag < 0x90 else number(2)
        return {_unpack_message(data): _unpack_message(data) for _ in range(count)}
    if tag < 0xA0 or tag == 0xDC:
        return [_unpack_message(data) for _ in range(tag & 15 if tag < 0xA0 else number(2))]
    if tag < 0xC0 or tag in (0xD9, 0xDA):
        return take(tag & 31 if tag < 0xC0 else number(tag - 0xD8)).decode()
    if tag in (0xC2, 0xC3):
        return tag == 0xC3
    if 0xCC <= tag <= 0xCF:
        return number(1 << (tag - 0xCC))
    raise ValueError(f"the code object's metadata has the unknown tag {tag:#x}")
