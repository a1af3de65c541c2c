"""Names and C types, as the installed Triton's own tools make them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...support.files import digest


@dataclass(frozen=True)
class Vendor:
    name: str
    result: str
    stream: str
    pointer: str
    invalid_value: str


VENDORS = {
    "cuda": Vendor("cuda", "CUresult", "CUstream", "CUdeviceptr", "CUDA_ERROR_INVALID_VALUE"),
    "hip": Vendor("hip", "hipError_t", "hipStream_t", "hipDeviceptr_t", "hipErrorInvalidValue"),
}


def options_name(num_warps: int, num_stages: int, others: Iterable[str]) -> str:
    return "x".join([f"warps{num_warps}", f"stages{num_stages}", *map(_identifier, sorted(others))])


def signature_hash(signature: str, options: str) -> str:
    return digest(" ".join([*(entry.strip(" ") for entry in signature.split(",")), options]))[:8]


def hints_suffix(hints: Sequence[str], triton_version: str) -> str:
    """The part of a variant's name that spells its hints.

    `hints` has an item for each parameter, constants included. From 3.7 on, unhinted ones are left out.
    """
    letters = [{"16": "d", "1": "c"}.get(hint, "") for hint in hints]
    return "".join(f"{index}{letter}" for index, letter in enumerate(letters) if letter or _is_3_6(triton_version))


def algo_name(constants: Iterable[str], hints: Iterable[str], options: str) -> str:
    """The part of a name that tells algos apart.

    An argument that must be 1 counts as a constant, so it makes an algo of its own.
    """
    return "x".join([*map(_identifier, constants), *(hint for hint in hints if hint == "1")]) + f"_{options}"


def source_extension(vendor: str, triton_version: str) -> str:
    return ".cpp" if vendor == "hip" and _is_3_6(triton_version) else ".c"


def _is_3_6(triton_version: str) -> bool:
    return triton_version.split(".")[:2] == ["3", "6"]


def _identifier(text: str) -> str:
    """A constant as part of a C name.

    Triton's tools take only constants that need no change; the others are kept distinct.
    """
    if re.fullmatch(r"[-\d.]+", text, re.ASCII):
        return text.replace("-", "m").replace(".", "p")
    plain = re.sub(r"\W", "", text, flags=re.ASCII)[:24]
    return plain if plain == text else f"{plain}_{digest(text)[:4]}"
