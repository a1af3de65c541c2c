"""Kernels' results against numpy. They hold on a real GPU too, which keeps the expected values honest."""

import ctypes
import importlib.metadata
import math

import numpy as np
from formats import NATIVE, decode, encode, rounded
from harness import Buffer, Tensor, kernel

N = 256
random = np.random.default_rng(0)
np.seterr(all="ignore")


def zeros(shape, name="fp32"):
    return Buffer(encode(np.zeros(shape), name))


def compare(found, expected, tolerance=0.0, what=""):
    """`expected` maps a name to each row. Every row that differs is reported."""
    problems = []
    for row, (name, wanted) in zip(found, expected.items(), strict=True):
        same = np.isclose(row, wanted, tolerance, tolerance, equal_nan=True) if tolerance else row == wanted
        wrong = np.flatnonzero(~(same | ((row != row) & (wanted != wanted))))[:4]
        if len(wrong):
            problems.append(f"{what} {name}: at {wrong}, {row[wrong]} for {np.broadcast_to(wanted, row.shape)[wrong]}")
    assert not problems, "\n".join(problems)


def _floats(name, step):
    x, y = (rounded(random.normal(size=N) * 3, name) for _ in range(2))
    y[:3], x[3], y[4] = x[:3], np.nan, np.nan
    out = zeros((21, N), name)
    kernel("floats", Buffer(encode(x, name)), Buffer(encode(y, name)), out, -1.5, of=name)
    expected = {"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": np.fmod(x, y), "neg": -x, "abs": abs(x)}
    expected |= {"literal": x * 1.5, "scalar": x - 1.5, "fma": x * y + x, "<": x < y, ">=": x >= y}
    expected |= {"==": x == y, "!=": x != y, "where": np.where(x > 0, x, y), "full": 0.3}
    expected |= {"max": np.fmax(x, y), "min": np.fmin(x, y), "max with NaN": np.maximum(x, y)}
    expected |= {"clamp": np.fmin(np.fmax(x, -1), 1), "other": np.where(np.arange(N) < 7, x, -2.5)}
    found = dict(zip(expected, decode(out.read(), name), strict=True))
    expected = {operation: rounded(values, name) for operation, values in expected.items()}
    # A GPU's division is approximate, and what clamp makes of NaN is undefined.
    found["clamp"][3] = expected["clamp"][3]
    loose = {operation: expected.pop(operation) for operation in ("/", "%")}
    compare([found.pop(operation) for operation in loose], loose, step, name)
    compare(found.values(), expected, what=name)


def check_bf16_in_every_operation():
    _floats("bf16", 2**-7)


def check_fp16_in_every_operation():
    _floats("fp16", 2**-10)


def check_fp32_in_every_operation():
    _floats("fp32", 1e-5)


def check_integers_divide_toward_zero_and_wrap():
    for name in ("i8", "i32", "u32", "i64"):
        kind, limits = NATIVE[name], np.iinfo(NATIVE[name])
        x = random.integers(limits.min + 1, limits.max, N, kind)
        y = (random.integers(1, 100, N) * random.choice([-1, 1], N)).astype(kind)
        out = zeros((12, N), name)
        kernel("integers", Buffer(x), Buffer(y), out, of=name)
        pairs = list(zip(x.tolist(), y.tolist(), strict=True))
        quotient = np.array([abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) for a, b in pairs], kind)
        expected = {"//": quotient, "%": x - quotient * y, "+": x + y, "-": x - y, "*": x * y}
        expected |= {">>": x >> (y & 7), "<<": x << (y & 7), "~": ~x, "^": x ^ y, "min": np.minimum(x, y)}
        compare(out.read(), expected | {"<": x < y, "one-bit +": (x < y) ^ (x > 0)}, what=name)


def check_signed_words_as_unsigned():
    x, y = random.integers(-(2**31), 2**31, (2, N), np.int32)
    out = zeros((3, N), "i32")
    kernel("high_words", Buffer(x), Buffer(y), out)
    high = (x.view(np.uint32).astype(np.uint64) * y.view(np.uint32) >> np.uint64(32)).astype(np.int32)
    compare(out.read(), {"umulhi": high, ">>": x >> (y & 7), "members": 1})


def check_narrowing_rounds_to_even_and_fp8_saturates():
    x = (random.normal(size=N) * 2.0 ** random.integers(-20, 20, N)).astype(np.float32)
    x[:12] = 1 + 2**-8, 1 + 3 * 2**-8, 1.0625, 1.1875, 1.125, 1.375, 465, -1e6, 2**-10, 0, 255.9, -0.0
    names = ("bf16", "fp16", "fp8e4nv", "fp8e5", "i32")
    outs = [zeros((rows, N), name) for rows, name in zip((4, 2, 1, 1, 2), names, strict=True)]
    kernel("narrow", Buffer(x), *outs)
    found = np.concatenate([decode(out.read(), name) for out, name in zip(outs, names, strict=True)])
    half, brain = x.astype(np.float16), rounded(x, "bf16")
    expected = {
        "bf16": brain,
        "bf16 toward zero": (x.view(np.uint32) & 0xFFFF0000).view(np.float32),
        "i32 to bf16": rounded(np.fmod(np.trunc(x), 100000), "bf16"),
        "fp16 to bf16": rounded(half, "bf16"),
        "fp16": half,
        "fp16 toward zero": np.where(abs(half) > abs(x), np.nextafter(half, np.float16(0)), half),
        "e4m3": rounded(x, "fp8e4nv"),
        "e5m2": rounded(x, "fp8e5"),
        "bf16 to i32": np.trunc(brain),
        "bf16 to i1": brain != 0,
    }
    compare(found, expected)


def check_literals_round_and_wrap_as_the_compiler_has_them():
    out = zeros(5)
    kernel("literals", out)
    assert out.read().tolist() == [0, 201 * 2**-24, 1, -1, -56]


def check_every_fp8_value_widens():
    codes, out = np.arange(N, dtype=np.uint8), zeros((3, N))
    kernel("widen", Buffer(codes), Buffer(codes), out)
    e4m3 = decode(codes, "fp8e4nv")
    compare(out.read(), {"e4m3": e4m3, "e5m2": decode(codes, "fp8e5"), "e4m3 to bf16": e4m3})


def check_maths():
    x, out = random.uniform(0.1, 4, N).astype(np.float32), zeros((8, N))
    kernel("functions", Buffer(x), out)
    expected = {"exp": np.exp(x), "log": np.log(x), "sqrt": np.sqrt(x), "rsqrt": x**-0.5, "sin": np.sin(x)}
    expected |= {"erf": np.vectorize(math.erf)(x), "sigmoid": 1 / (1 + np.exp(-x)), "floor": np.floor(x)}
    compare(out.read(), expected, 1e-5)


def device_library_values(x):
    erf = np.vectorize(math.erf)(x)
    expected = {
        "tanh": np.tanh(x),
        "pow": x**x,
        "erfc": 1 - erf,
        "atan2": np.arctan2(x, 2),
        "log1p": np.log1p(x),
    }
    return expected | {"round": np.floor(x + 0.5), "isinf": 1, "fast_expf": np.exp(x), "erf": erf}


def check_libdevice():
    x, out = np.linspace(0.5, 4, N, dtype=np.float32), zeros((9, N))
    kernel("device_library", Buffer(x), out)
    compare(out.read(), device_library_values(x), 1e-5)


def check_libdevice_saturates_to_unsigned():
    out = zeros(4, "u32")
    kernel("to_unsigned", Buffer(np.array([-3, 2.5, 3e9, 1e10], np.float32)), out)
    assert out.read().tolist() == [0, 2, 3 * 10**9, 2**32 - 1]


def check_dot_in_every_type():
    found, expected = [], {}
    for name in ("bf16", "fp16", "fp32", "fp8e4nv", "fp8e5", "i8"):
        a, b = random.integers(-4, 5, (2, 32, 32)) * {"i8": 30, "bf16": 2**20}.get(name, 0.5)
        out = zeros(1024)
        kernel("dot", Buffer(encode(a, name)), Buffer(encode(b, name)), out, of=name)
        found.append(out.read())
        expected[name] = (a @ b.T).ravel()
    compare(found, expected)


def check_scaled_dot():
    packed, scale = random.integers(0, 256, (32, 32), np.uint8), random.integers(125, 130, (32, 2), np.uint8)
    b, out = random.integers(-4, 5, (64, 32)), zeros((1, 1024))
    kernel("scaled_dot", Buffer(packed), Buffer(scale), Buffer(encode(b, "bf16")), out)
    codes = np.dstack([packed % 16, packed // 16]).reshape(32, 64)
    a = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * np.where(codes < 8, 1, -1)
    compare(out.read(), {"e2m1": (a * 2.0 ** (scale.repeat(32, 1) - 127.0) @ b).ravel()})


def check_reductions():
    for name in ("bf16", "fp32"):
        x, out = random.integers(-6, 7, (16, 16)), zeros((7, 16))
        kernel("reductions", Buffer(encode(x, name)), out, of=name)
        expected = {"sum": x.sum(0), "max": x.max(1), "min": x.min(0), "argmax": x.argmax(1)}
        expected |= {"argmin": x.argmin(0), "with a branch": x.max(1), "whole": [x.sum(), x.max(), *[0] * 14]}
        compare(out.read(), expected, what=name)


def check_fp16_sums_down_a_long_column():
    out = zeros(2)
    kernel("long_columns", Buffer(np.ones((4096, 2), np.float16)), out)
    assert out.read().tolist() == [4096, 4096]


def check_scans():
    for name in ("bf16", "i32"):
        x, out = random.integers(-3, 4, (16, 16)), zeros((7, N))
        kernel("scans", Buffer(encode(x, name)), out, of=name)
        recurrence = [0]
        for value in x.flat:
            recurrence.append(recurrence[-1] * (1 if value > 0 else -1) + value)
        expected = {"cumsum": x.cumsum(0), "reverse": x[:, ::-1].cumsum(1)[:, ::-1], "sort": np.sort(x)}
        expected |= {"flip": x[:, ::-1], "pairs": recurrence[1:], "branch": np.maximum.accumulate(x.ravel())}
        compare(
            out.read(),
            {key: np.ravel(value) for key, value in (expected | {"map": abs(x)}).items()},
            what=name,
        )


def check_a_mapped_function_loops_for_each_element():
    out = zeros(8, "i32")
    kernel("mapped_loop", out)
    assert out.read().tolist() == [0, 0, 1, 3, 6, 10, 15, 21]


def check_histogram_gather_and_random_numbers():
    x, out = random.integers(0, N, N, np.int32), zeros((3, N), "i32")
    kernel("counting", Buffer(x), out)
    words, key = [x.astype(np.uint64), *np.zeros((3, N), np.uint64)], [7, 0]
    for _ in range(10):  # Philox
        a, b = words[2] * np.uint64(0xCD9E8D57), words[0] * np.uint64(0xD2511F53)
        words = [a >> 32 ^ words[1] ^ key[0], a & 0xFFFFFFFF, b >> 32 ^ words[3] ^ key[1], b & 0xFFFFFFFF]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    expected = {
        "histogram": np.bincount(x, minlength=N),
        "gather": x[::-1],
        "random": words[0].astype(np.int32),
    }
    compare(out.read(), expected)


def check_loop_counters_are_tensors():
    out = zeros(8, "i64")
    kernel("loops", out, -7, 5)
    assert out.read().tolist() == [-5, -3, 0, -12, 3, -3, -4, 54]
    kernel("loops", out, 1, 4)
    assert out.read().tolist() == [1, 3, 6 << 33, -12, 2, 3, 3, 65]


def check_a_returned_constant_divides_as_the_compiler_has_it():
    out = zeros(11, "i32")
    kernel("returns", out, -1)
    # From 3.7, a constant that is the only value compiled stays a constant, and so floors.
    sole = [-4, *[-3] * 5] if importlib.metadata.version("triton").startswith("3.6.") else [-5, *[-4] * 5]
    assert out.read().tolist() == [-3, -3, -3, *sole, -3, -3]


def check_a_literal_meets_a_named_constant():
    out = zeros(9, "i32")
    kernel("constants", out)
    assert out.read().tolist() == [8, 12, 2, 2, 11, 4, 16, 8, 1]


def check_an_annotation_makes_one_constant_under_any_name():
    out = zeros(2, "i32")
    kernel("annotations", out)
    assert out.read().tolist() == [-4, -3]


def check_and_or_not_work_on_each_element():
    i = np.arange(8)
    for flag in (0, 1):
        out = zeros((4, 8), "i32")
        kernel("logic", out, flag)
        compare(out.read(), {"and": (i > 2) & (i < 6), "or": (i < 2) | (i > 6), "not": i >= 3, "if": 7 * flag})


def check_tuples_none_and_aggregates():
    x, out = np.arange(12, dtype=np.float32), zeros(12)
    kernel("optional", Buffer(x), 2.5, None, out, 4)
    assert out.read().tolist() == [0] * 4 + [-int(value * 2.5) for value in range(4, 12)]
    kernel("optional", Buffer(x), 2.5, Buffer(x), out, 0)
    assert out.read().tolist()[:8] == [-int(value * 3.5) for value in range(8)]


def check_each_scalar_arrives_exactly():
    out, wide = Buffer(np.zeros(8)), (ctypes.c_double(0.1), ctypes.c_int64(2**40), ctypes.c_uint64(2**63))
    kernel("scalars", out, 0.125, 42.0, -1.5, *wide, -3, 1)
    assert out.read().tolist() == [0.125, 42, -1.5, 0.1, 2**40, 2**63, -3, 1]


def check_three_grid_axes_and_the_target():
    for library, hopper in (("ops", 1000), ("old", 0)):
        out = zeros((2, 3, 4), "i32")
        kernel("where_am_i", out, grid=(4, 3, 2), library=library)
        z, y, x = np.indices((2, 3, 4))
        assert (out.read() == 100 * x + 10 * y + z + hopper).all()


def check_atomic_add_with_repeated_addresses():
    for name in ("bf16", "fp16", "fp32"):
        values, bins, totals = (
            random.integers(-3, 4, N),
            random.integers(0, 8, N, np.int32),
            zeros((1, 8), name),
        )
        kernel("atomic_add", Buffer(encode(values, name)), Buffer(bins), totals, grid=(4,), of=name)
        compare(decode(totals.read(), name), {name: np.bincount(bins, values * (np.arange(N) % 5 != 0))})


def check_other_atomics_and_a_lock():
    values, i = random.normal(size=192).astype(np.float32), np.arange(192)
    extremes, counters, tickets = zeros(2), zeros(6, "i32"), zeros(192, "i32")
    kernel("atomics", Buffer(values), extremes, counters, tickets, grid=(3,))
    assert extremes.read().tolist() == [values.max(), values.min()]
    assert counters.read().tolist() == [192, 255, np.bitwise_xor.reduce(i * i), -191, 0, 30]
    assert sorted(tickets.read()) == list(i)


def check_programs_wait_for_each_other():
    out = zeros(6, "i32")
    kernel("barrier", zeros(1, "i32"), zeros(6, "i32"), out, 6, grid=(6,))
    assert out.read().tolist() == [1, 4, 9, 16, 25, 0]


def check_probing_a_table_is_not_waiting():
    table = Buffer((np.arange(1102) == 0).astype(np.int32))
    kernel("insert", table, grid=(1100,))
    assert table.read().tolist() == [1] * 1101 + [0]


def check_a_program_writes_while_it_waits():
    flag = zeros(1, "i32")
    kernel("counted_wait", flag, zeros(1, "i32"), grid=(2,))
    assert flag.read() == 1


def check_host_descriptors_mapped_and_decomposed():
    for library, nan_padding in (("ops", 0), ("ops", 1), ("old", 0), ("old", 1)):
        x = random.integers(-50, 50, (96, 192))
        source, target, whole = Buffer(encode(x, "bf16")), zeros((96, 192), "bf16"), zeros((96, 192), "bf16")
        tensors = [Tensor(buffer.address, 2, nan_padding, (90, 160), (192, 1)) for buffer in (source, target)]
        kernel("host_descriptors", *map(ctypes.byref, tensors), whole, grid=(3, 3), library=library)
        inside = (np.arange(96)[:, None] < 90) & (np.arange(192) < 160)
        padded = np.where(inside, x, np.nan if nan_padding else 0)
        expected = {"stored": np.where(inside, x + 90, 0).ravel(), "loaded": padded.ravel()}
        compare([decode(buffer.read(), "bf16").ravel() for buffer in (target, whole)], expected, what=library)


def check_descriptors_made_in_the_kernel():
    x = random.integers(-50, 50, (100, 128)).astype(np.float16)
    out = Buffer(np.ones_like(x))
    kernel("device_descriptors", Buffer(x), out, 100, 128, grid=(2, 2))
    assert (out.read() == x + 1).all()


def check_a_cluster_is_one_program():
    x, out = np.arange(768, dtype=np.int32), zeros(768, "i32")
    kernel("dependent", Buffer(x), out, grid=(3,))
    assert (out.read() == x + 3).all()


def check_asserts_are_ignored_without_debug():
    out = zeros(1, "i32")
    kernel("unchecked", out, -5)
    assert out.read() == -5
    kernel("unchecked", out, 3)
    assert out.read() == 3000000000 - 2**32
