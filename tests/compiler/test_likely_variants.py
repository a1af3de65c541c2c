"""The variant that an unhinted call gets, where the widths of its accesses do not tell the whole story."""

import math
import re
from functools import cache

import pytest
import triton
import triton.language as tl

from triton_aot_build.compiler.analysis import Freedom, analyse
from triton_aot_build.planning.specialisation import guesses_for, specific_first, with_hints
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.hints import ONE, implies
from triton_aot_build.spec.signature import parse_entry
from triton_aot_build.triton_api.front_end import FrontEnd

HOPPER = Arch("90")
POINTERS = "pqrst"


@triton.jit
def product(p, q, s, u, v, w, p0, p1, q0, q1, s0, s1):
    rows, cols = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, w, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(p + rows * p0 + depth[None, :] * p1, (rows < u) & (depth[None, :] < w), 0.0)
        right = tl.load(q + depth[:, None] * q0 + cols * q1, (depth[:, None] < w) & (cols < v), 0.0)
        total = tl.dot(left, right, total)
    tl.store(s + rows * s0 + cols * s1, total, (rows < u) & (cols < v))


@triton.jit
def negate(p, s, u, v, p0, p1, s0, s1):
    rows, cols = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None], tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    inside = (rows < u) & (cols < v)
    tl.store(s + rows * s0 + cols * s1, -tl.load(p + rows * p0 + cols * p1, inside), inside)


@triton.jit
def repeat_rows(p, s, u, w, p0):
    """Each of u rows of s is a row of p, which are repeated w times."""
    cols = tl.arange(0, 64)[None, :]
    for start in range(0, u, 32):
        rows = start + tl.arange(0, 32)[:, None]
        tl.store(s + rows * 64 + cols, tl.load(p + rows // w * p0 + cols, rows < u), rows < u)


@triton.jit
def column_norms(p, s, u, v, p0):
    cols = tl.program_id(0) * 64 + tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, u, 64):
        rows = start + tl.arange(0, 64)[:, None]
        values = tl.load(p + rows * p0 + cols[None, :], (rows < u) & (cols[None, :] < v), 0.0).to(tl.float32)
        total += values * values
    tl.store(s + cols, tl.sum(total, 0), cols < v)


@triton.jit
def attend(p, q, r, s, t, u, v, p0, q0, r0, s0):
    """Has a bias r, and leaves a sum for each of the u queries in t."""
    rows, depth = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)[None, :]
    queries = tl.load(p + rows[:, None] * p0 + depth, rows[:, None] < u, 0.0)
    total, sums = tl.zeros((64, 64), tl.float32), tl.zeros((64,), tl.float32)
    for start in range(0, v, 64):
        cols = start + tl.arange(0, 64)
        keys = tl.load(q + cols[:, None] * q0 + depth, cols[:, None] < v, 0.0)
        bias = tl.load(r + rows[:, None] * r0 + cols[None, :], (rows[:, None] < u) & (cols[None, :] < v), 0.0)
        weights = tl.exp2(tl.dot(queries, keys.T) + bias)
        total, sums = tl.dot(weights.to(tl.float16), keys, total), sums + tl.sum(weights, 1)
    tl.store(t + rows, sums, rows < u)
    tl.store(s + rows[:, None] * s0 + depth, total, rows[:, None] < u)


@triton.jit
def two_weights(p, q, r, t, s, w, p0, q0, q1, r0, r1, t0, t1, s0):
    """p @ q + (p @ r) @ t, as a low-rank adapter is."""
    rows, cols = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total, low = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for start in range(0, w, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(p + rows * p0 + depth[None, :])
        total = tl.dot(left, tl.load(q + depth[:, None] * q0 + cols * q1), total)
        low = tl.dot(left, tl.load(r + depth[:, None] * r0 + cols * r1), low)
    total = tl.dot(low.to(tl.float16), tl.load(t + tl.arange(0, 64)[:, None] * t0 + cols * t1), total)
    tl.store(s + rows * s0 + cols, total)


@triton.jit
def two_products(p, q, r, t, s, v, w, p0, p1, q0, q1, r0, r1, t0, t1, s0):
    rows, cols, depth = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, v, 32):
        left = tl.load(p + rows * p0 + (start + depth[None, :]) * p1)
        total = tl.dot(left, tl.load(q + (start + depth[:, None]) * q0 + cols * q1), total)
    for start in range(0, w, 32):
        left = tl.load(r + rows * r0 + (start + depth[None, :]) * r1)
        total = tl.dot(left, tl.load(t + (start + depth[:, None]) * t0 + cols * t1), total)
    tl.store(s + rows * s0 + cols, total)


@triton.jit
def packed_product(p, q, s, w, p0, p1, q0, q1, s0):
    """Two steps of the depth share each element of q."""
    rows, cols = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, w, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(p + rows * p0 + depth[None, :] * p1)
        total = tl.dot(left, tl.load(q + depth[:, None] // 2 * q0 + cols * q1), total)
    tl.store(s + rows * s0 + cols, total)


@triton.jit
def add_to_planes(p, q, s, u, v):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(s + offsets, tl.load(p + offsets, offsets < u) + tl.load(q + offsets // v, offsets < u), offsets < u)


@triton.jit
def decay(p, q, r, t, s, u, p0, p1, q0, r0, t0, s0, s1):
    """Scales a tile by a sum over three gates."""
    total = 0.0
    for start in range(0, u, 256):
        steps = start + tl.arange(0, 256)
        gates = tl.load(q + steps * q0) * tl.load(r + steps * r0) * tl.load(t + steps * t0)
        total += tl.sum(gates.to(tl.float32))
    rows, cols = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tl.store(s + rows * s0 + cols * s1, tl.load(p + rows * p0 + cols * p1) * total)


@triton.jit
def convolve(p, q, s, u, v, w, x, y, p0, p1, p2, p3, q0, q1, q2, s0, s1, s2, s3):
    """A window of 1 x 3 over u pixels, of images with x rows and y columns, from w channels to v."""
    pixels, filters = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    image, row, col = pixels // (x * y), pixels // y % x, pixels % y
    total = tl.zeros((64, 64), tl.float32)
    for step in range(3 * tl.cdiv(w, 32)):
        tap, depth = step % 3, step // 3 * 32 + tl.arange(0, 32)
        inside = (pixels < u) & (col + tap < y) & (depth[None, :] < w)
        left = tl.load(p + image * p0 + depth[None, :] * p1 + row * p2 + (col + tap) * p3, inside, 0.0)
        right = tl.load(q + filters * q0 + depth[:, None] * q1 + tap * q2, (depth[:, None] < w) & (filters < v), 0.0)
        total = tl.dot(left, right, total)
    tl.store(s + image * s0 + filters * s1 + row * s2 + col * s3, total, (pixels < u) & (filters < v))


@triton.jit
def pool(p, s, u, v, p0, p1, p2, s0, s1, s2):
    """Sums each block of 2 x 2 pixels, in u channels, into rows of v."""
    pixels, channels = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    row, col, total = pixels // v, pixels % v, tl.zeros((32, 64), tl.float32)
    for corner in tl.static_range(4):
        place = channels * p0 + (2 * row + corner // 2) * p1 + (2 * col + corner % 2) * p2
        total += tl.load(p + place, channels < u, 0.0)
    tl.store(s + channels * s0 + row * s1 + col * s2, total, channels < u)


@triton.jit
def sign_and_size(p, r, s, p0, r0, s0):
    rows, cols = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    values = tl.load(p + rows * p0 + cols)
    tl.store(r + rows * r0 + cols, tl.where(values < 0, -1.0, 1.0))
    tl.store(s + rows * s0 + cols, tl.abs(values))


@triton.jit
def descend(p, q, r, s, u):
    """Updates p, r and s by the gradient q."""
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    gradient = tl.load(q + at, at < u)
    tl.store(p + at, tl.load(p + at, at < u) - gradient, at < u)
    tl.store(r + at, tl.load(r + at, at < u) + gradient, at < u)
    tl.store(s + at, tl.load(s + at, at < u) * gradient, at < u)


def entries_of(kernel):
    return {name: parse_entry("*fp16" if name in POINTERS else "i32") for name in kernel.arg_names}


def compiled(kernel, assumes, stage="ttgir", arch=HOPPER):
    return FrontEnd(kernel, str, arch, {}).ir_after(with_hints(entries_of(kernel), assumes), stage)


@cache
def usage_of(kernel, arch=HOPPER):
    entries = entries_of(kernel)
    return analyse(compiled(kernel, {}, "ttir", arch), entries, Freedom(entries, entries), (), arch, {})


def variants(kernel, configs, arch=HOPPER):
    guesses = guesses_for(None, entries_of(kernel), usage_of(kernel, arch), configs, room=1000)
    return specific_first((each.assumes, each) for each in sorted(guesses, key=lambda each: each.fallback))


def picked(kernel, configs, *integers, arch=HOPPER, misaligned=""):
    values = dict(zip([name for name in kernel.arg_names if name not in POINTERS], integers, strict=True))
    facts = {name: math.gcd(value, 16) for name, value in values.items() if value % 2 == 0}
    facts |= {name: ONE for name, value in values.items() if value == 1} | dict.fromkeys(POINTERS, 16)
    facts |= dict.fromkeys(misaligned, 2)
    return next(each for each in variants(kernel, configs, arch) if implies(facts, each.assumes))


def elements_a_thread(ttgir, operation):
    """For each such access to global memory, how many neighbours a thread moves."""
    layouts = re.findall(rf"{operation} .*?x!tt\.ptr<f16>, (#\w+)>", ttgir)
    runs = (re.search(rf"{each} = .*?sizePerThread = \[(.*?)\]", ttgir)[1] for each in layouts)
    return {max(map(int, each.split(","))) for each in runs}


@pytest.mark.parametrize("configs", [1, 2])
def test_a_column_major_product_is_wide_throughout(configs):
    code = compiled(product, picked(product, configs, 40, 24, 56, 1, 40, 1, 56, 1, 40).assumes)
    assert elements_a_thread(code, "async_copy_global_to_local") == elements_a_thread(code, "tt.store") == {8}


@pytest.mark.parametrize("configs", [1, 2])
def test_an_outer_product_has_no_loop(configs):
    code = compiled(product, picked(product, configs, 128, 256, 1, 1, 128, 256, 1, 256, 1).assumes)
    assert "scf.for" not in code
    assert elements_a_thread(code, "tt.load") == {8}


@pytest.mark.parametrize(("depth", "known"), [(2048, 16), (2047, None)])
def test_a_narrow_operand_gains_from_a_round_depth_and_does_not_need_it(depth, known):
    assumes = picked(product, 2, 1001, 256, depth, 1, 1001, 256, 1, 256, 1).assumes
    assert (assumes.get("w"), assumes["p0"], assumes["q"], assumes["q0"]) == (known, ONE, 16, 8)


def test_rare_products_do_not_push_out_a_lead_over_the_jit():
    assumes = picked(product, 2, 64, 64, 66, 66, 1, 1, 66, 64, 1).assumes
    assert elements_a_thread(compiled(product, assumes), "async_copy_global_to_local") == {2}
    assert [len(variants(product, configs)) for configs in (1, 2, 25)] == [30, 21, 16]


@pytest.mark.parametrize(("rows", "known"), [(64, 16), (63, None)])
def test_narrow_rows_share_their_mask_if_their_count_is_round(rows, known):
    assumes = picked(negate, 1, rows, 77, 77, 1, 77, 1).assumes
    assert (assumes.get("u"), assumes["p1"], assumes["s1"]) == (known, ONE, ONE)


@pytest.mark.parametrize(("repeats", "divides"), [(1, False), (3, True)])
def test_a_loop_does_not_divide_by_1(repeats, divides):
    code = compiled(repeat_rows, picked(repeat_rows, 25, 100, repeats, 64).assumes)
    assert ("arith.divsi" in code, elements_a_thread(code, "tt.load")) == (divides, {8})


@pytest.mark.parametrize("configs", [1, 25])
@pytest.mark.parametrize(("columns", "elements"), [(1024, 8), (1000, 4), (1004, 4)])
def test_an_accumulating_loop_has_16_byte_loads_only_where_the_jit_does(configs, columns, elements):
    variant = picked(column_norms, configs, 999, columns, columns)
    assert elements_a_thread(compiled(column_norms, variant.assumes), "tt.load") == {elements}
    assert not variant.fallback


def test_an_accumulating_loop_keeps_its_widest_loads_where_there_is_no_ptxas():
    assert picked(column_norms, 1, 999, 1000, 1000, arch=Arch("gfx942")).assumes["p"] == 16


@pytest.mark.parametrize("configs", [1, 8, 25])
@pytest.mark.parametrize(("queries", "keys"), [(1001, 1024), (1024, 1001), (1001, 1001)])
def test_odd_lengths_cost_attention_only_its_bias_and_sums(configs, queries, keys):
    assumes = picked(attend, configs, queries, keys, 64, 64, keys, 64).assumes
    assert implies(assumes, {"p": 16, "p0": 8, "q": 16, "q0": 8, "s": 16, "s0": 8})
    assert ("r" in assumes) == (keys == 1024)


@pytest.mark.parametrize("configs", [1, 25])
def test_all_of_a_layers_weights_may_be_transposed(configs):
    code = compiled(two_weights, picked(two_weights, configs, 512, 512, 1, 512, 1, 512, 1, 64, 64).assumes)
    assert elements_a_thread(code, "async_copy_global_to_local") == {8}
    assert elements_a_thread(code, "tt.load") == elements_a_thread(code, "tt.store") == {8}


@pytest.mark.parametrize("transposed", range(4))
def test_any_operand_of_two_products_may_be_transposed(transposed):
    strides = [stride for at in range(4) for stride in ((1, 64) if at == transposed else (64, 1))]
    code = compiled(two_products, picked(two_products, 8, 64, 64, *strides, 64).assumes)
    assert elements_a_thread(code, "async_copy_global_to_local") == elements_a_thread(code, "tt.store") == {8}


def test_packed_weights_may_be_contiguous_along_the_packed_axis():
    assumes = picked(packed_product, 8, 512, 512, 1, 1, 256, 64).assumes
    assert implies(assumes, {"q0": ONE, "p1": ONE, "p": 16, "p0": 8, "s": 16})


def test_a_broadcast_input_leaves_the_output_wide():
    code = compiled(negate, picked(negate, 8, 63, 64, 0, 0, 64, 1).assumes)
    assert elements_a_thread(code, "tt.store") == {8}


@pytest.mark.parametrize(("plane", "known"), [(56 * 56, 16), (7 * 7, None)])
def test_neighbours_share_a_division_by_a_round_size(plane, known):
    assumes = picked(add_to_planes, 25, 64 * plane, plane).assumes
    assert (assumes.get("v"), assumes["p"], "u" in assumes) == (known, 16, True)


def test_strided_vectors_leave_the_tiles_wide():
    assumes = picked(decay, 25, 1024, 64, 1, 12, 12, 12, 64, 1).assumes
    assert implies(assumes, {"p": 16, "p0": 8, "p1": ONE, "s": 16, "s0": 8, "s1": ONE})


def convolution(configs, channels, side, channels_last):
    def strides(count):
        return (count * side**2, 1, count * side, count) if channels_last else (count * side**2, side**2, side, 1)

    weights = (3 * channels, 1, channels) if channels_last else (3 * channels, 3, 1)
    sizes = 16 * side**2, 64, channels, side, side
    return picked(convolve, configs, *sizes, *strides(channels), *weights, *strides(64)).assumes


@pytest.mark.parametrize("configs", [1, 8, 25])
def test_a_channels_last_convolution_is_wide_throughout(configs):
    code = compiled(convolve, convolution(configs, 64, 7, channels_last=True))
    assert elements_a_thread(code, "async_copy_global_to_local") == elements_a_thread(code, "tt.store") == {8}


@pytest.mark.parametrize("configs", [1, 8])
@pytest.mark.parametrize(("side", "known"), [(112, 16), (149, None)])
def test_three_input_channels_leave_a_convolutions_output_wide(configs, side, known):
    assumes = convolution(configs, 3, side, channels_last=True)
    assert (assumes.get("y"), elements_a_thread(compiled(convolve, assumes), "tt.store")) == (known, {8})


@pytest.mark.parametrize("configs", [1, 8])
def test_a_channels_first_convolution_gains_from_round_channels(configs):
    assert implies(convolution(configs, 64, 7, channels_last=False), {"v": 16, "w": 16})


@pytest.mark.parametrize("configs", [1, 25])
def test_a_misaligned_gradient_leaves_an_optimisers_state_wide(configs):
    code = compiled(descend, picked(descend, configs, 4096, misaligned="q").assumes)
    assert elements_a_thread(code, "tt.store") == {8}


@pytest.mark.parametrize("configs", [1, 8])
def test_a_step_along_rows_keeps_a_poolings_stores_as_narrow_as_its_loads(configs):
    assumes = picked(pool, configs, 128, 56, 112 * 112, 112, 1, 56 * 56, 56, 1).assumes
    assert implies(assumes, {"p2": ONE, "s2": ONE, "u": 16})
    assert elements_a_thread(compiled(pool, assumes), "tt.load") == {1}


@pytest.mark.parametrize("configs", [1, 8])
def test_two_odd_outputs_leave_the_input_wide(configs):
    code = compiled(sign_and_size, picked(sign_and_size, configs, 64, 65, 65).assumes)
    assert 8 in elements_a_thread(code, "tt.load")
