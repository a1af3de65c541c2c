"""bf16 and fp8 for the expected values, by searching a list of every value: slow, and plainly right."""

import numpy as np

NATIVE = {
    "fp16": np.float16,
    "fp32": np.float32,
    "i8": np.int8,
    "i32": np.int32,
    "u32": np.uint32,
    "i64": np.int64,
}


def decode(bits, name):
    if name == "bf16":
        return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    if name == "fp8e5":
        return (bits.astype(np.uint16) << 8).view(np.float16).astype(np.float64)
    if name == "fp8e4nv":
        wide = bits.astype(np.uint16)
        half = ((wide & 0x80) << 8 | (wide & 0x7F) << 7).view(np.float16).astype(np.float64)
        return np.where(bits & 0x7F == 0x7F, np.nan, half * 256)
    return bits.astype(np.float64)


def encode(values, name):
    values = np.asarray(values, np.float64)
    if name in NATIVE:
        return values.astype(NATIVE[name])
    kind, sign = (np.uint16, 0x8000) if name == "bf16" else (np.uint8, 0x80)
    ladder = decode(np.arange(sign).astype(kind), name)
    ladder = ladder[np.isfinite(ladder)]
    if name == "bf16":
        ladder = np.append(ladder, 2.0**128)  # infinity; fp8 saturates instead
    size = np.minimum(np.abs(values), ladder[-1])
    above = np.searchsorted(ladder, size).clip(1, len(ladder) - 1)
    up, down = ladder[above] - size, size - ladder[above - 1]
    codes = np.where((up < down) | ((up == down) & (above % 2 == 0)), above, above - 1)
    return np.where(np.isnan(values), sign - 1, codes + sign * np.signbit(values)).astype(kind)


def rounded(values, name):
    return decode(encode(values, name), name)
