"""Calls each case's kernel through the built library, and compares what it stored with what it was given."""

import ctypes
import struct

import numpy as np
from support.device import Device
from support.library import Failed, Library, descriptor

from .cases import ABSENT, CONSTANTS, NAN

# No such bytes make a NaN of any type.
DATA = np.random.default_rng(0).integers(1, 0x3C, 1 << 16, np.uint8)
_BY_POINTER = {"i32": ctypes.c_int32, "i64": ctypes.c_int64, "u64": ctypes.c_uint64, "fp32": ctypes.c_float}


def c_argument(leaf, data):
    if leaf.value is None:
        return None
    if leaf.kind == "descriptor":
        offset, *rest = leaf.value
        return descriptor(data + offset, *rest)
    if leaf.kind == "pointer":
        return data + leaf.value
    return _BY_POINTER[leaf.type](leaf.value) if leaf.optional else leaf.value


def expected_words(leaf, data):
    if leaf.kind == "constant":
        return [next(number for text, _, number in CONSTANTS if text == leaf.type)]
    if leaf.value is None:
        return [ABSENT]
    if leaf.kind == "float":
        raw = struct.pack({"fp16": "e", "fp64": "d"}.get(leaf.type, "f"), leaf.value)
        return [int.from_bytes(raw[-leaf.size :], "little")]
    if leaf.kind != "descriptor":
        return [data + leaf.value if leaf.kind == "pointer" else int(leaf.value)]
    offset, shape, strides, nan_padding = leaf.value
    elements = DATA[offset:].view(f"u{leaf.size}")
    block = [
        int(elements[np.dot(index, strides)]) if np.less(index, shape).all() else NAN if nan_padding else 0
        for index in np.ndindex(leaf.block)
    ]
    return [*shape, *strides, *block]


def call_kernels(project, cases):
    """Yields a problem or None for each case."""
    ops, gpu = Library(project), Device(vendor=project.manifest().vendor)
    gpu.use(0)
    data, sink = gpu.array(DATA), gpu.array(DATA)
    for case in cases:
        expected = [(leaf.name, word % 2**64) for leaf in case.leaves() for word in expected_words(leaf, data)]
        out = gpu.output(len(expected), np.uint64)
        arguments = [c_argument(leaf, data) for leaf in case.leaves() if leaf.kind not in ("none", "constant")]
        try:
            getattr(ops, case.name)(out, sink, *arguments)
        except Failed as failure:
            yield f"{failure}: {case.declaration()}"
            continue
        pairs = zip(expected, out.get().tolist(), strict=True)
        wrong = [f"{name} gave {found:#x} for {word:#x}" for (name, word), found in pairs if found != word]
        yield f"{'; '.join(wrong[:4])}: {case.declaration()}" if wrong else None
