"""Configs, heuristics, choices, optional arguments and tuples."""

import ctypes
import itertools

import numpy as np
import pytest
from support.library import DTYPE, INVALID_ARGUMENT, NO_VARIANT

FEATURES = "tests/projects/features"
pytestmark = pytest.mark.on_device(FEATURES)


@pytest.mark.parametrize("n", [128, 96, 100])
def test_heuristics_stacked_round_an_autotuner(ops, gpu, n):
    x, bias = np.random.default_rng(0).integers(-9, 9, (2, n)).astype(np.float32)
    for algo, has_bias, factor in itertools.product((0, 1), (False, True), (None, 0.5)):
        out = gpu.output(n + 1)
        given = gpu.array(bias) if has_bias else None, factor and ctypes.c_float(factor)
        ops.affine_algo(gpu.array(x), *given, out, n, algo)
        np.testing.assert_array_equal(out.get(), [*(x * (factor or 1) + bias * has_bias), 77])
        if gpu.emulated:
            launch, block = gpu.launch(), (32, 128)[algo]
            assert (launch["entries"]["HAS_BIAS"], launch["entries"]["EVEN"]) == (str(has_bias), str(n % block == 0))
            assert (launch["grid"][0], launch["block"][0]) == (-(-n // block), 32 << algo)


def test_every_kind_of_choice(ops, gpu):
    x, out = np.array([-20, -1, 2, 50]), gpu.output(4)
    halves = gpu.array(x, np.float16)
    for negate, shift, scale, act in itertools.product((False, True), (0, -3), (0.1, 2), (None, "relu")):
        ops.chosen(halves, out, DTYPE["fp16"], negate, shift, scale, act)
        expected = (x * scale + shift) * (-1 if negate else 1)
        np.testing.assert_allclose(out.get(), np.maximum(expected, 0) if act else expected, atol=1e-6)
    ops.chosen(gpu.array(x, np.int8), out, DTYPE["i8"], False, 0, 2, None)
    np.testing.assert_array_equal(out.get(), 2 * x)


@pytest.mark.parametrize(
    ("choices", "saying"),
    [
        ((DTYPE["bf16"], False, 0, 2, None), r"T = 10; built: TRITON_AOT_FP16 \(9\), TRITON_AOT_I8 \(1\)\."),
        ((DTYPE["fp16"], False, 3, 2, None), r"SHIFT = 3; built: 0, -3\."),
        ((DTYPE["fp16"], False, 0, float(np.float32(0.1)), None), r"SCALE = 0.10000000149\d*; built: 0.1, 2\."),
        ((DTYPE["fp16"], False, 0, 2, "%s"), r"ACT = '%s'; built: None, 'relu'\."),
        ((DTYPE["i8"], True, 0, 2, None), "T = 1, NEGATE = 1, .* WHERE"),
    ],
)
def test_a_choice_that_was_not_built(ops, gpu, choices, saying):
    ops.refuses("chosen", None, None, *choices, code=NO_VARIANT, saying=saying)


def test_a_type_as_a_constant_choice(ops, gpu):
    out = gpu.output(1)
    for name, expected in (("fp16", 1001), ("bf16", 1000)):
        ops.rounded(out, 1001.1, DTYPE[name])
        assert out.get()[0] == expected


def test_a_type_from_a_heuristic(ops, gpu):
    out = gpu.output(1)
    ops.banded(out, 999.1)
    assert out.get()[0] == 999
    ops.refuses("banded", out, 1001, code=NO_VARIANT, saying=r"this value of TYPE = .*; built: tl\.float16\.")


def test_a_computed_choice(ops, gpu):
    for cols, threads in ((33, 64), (128, 64), (1025, 256)):
        x, out = np.random.default_rng(cols).integers(0, 9, (3, cols)).astype(np.float32), gpu.output(3)
        ops.row_sums(gpu.array(x), out, cols, 3)
        np.testing.assert_array_equal(out.get(), x.sum(1))
        assert not gpu.emulated or gpu.launch()["block"][0] == threads
    saying = r"BLOCK = .*next_power_of_2\(cols\), which is 256; built: 64, 128, 2048, and no other"
    ops.refuses("row_sums", None, None, 129, 1, code=NO_VARIANT, saying=saying)


def test_a_declared_heuristic_overrides_the_files(ops, gpu):
    x, out = gpu.array(np.ones(5), np.float32), gpu.output(1)
    for limit, threads in ((0.25, 32), (0.5, 64)):
        ops.padded_row_sums(x, out, 5, limit)
        assert out.get()[0] == 5
        assert not gpu.emulated or gpu.launch()["block"][0] == threads
    ops.refuses("padded_row_sums", x, out, 5, 0.1, code=NO_VARIANT, saying="break WHERE 'limit != 0.1'")


def test_tuples_are_flattened(ops, gpu):
    out = gpu.output(5, np.int32)
    ops.nested(out, None, 2, 4)
    assert out.get().tolist() == [2743] * 4 + [77]
    ops.nested(out, gpu.array([10000], np.int32), 1, 4)
    assert out.get().tolist() == [11743] * 3 + [2743, 77]


def test_annotations_and_defaults(ops, gpu):
    out = gpu.output(1, np.int64)
    ops.annotated(out, 2**50, 16, -(2**20))
    assert out.get()[0] == 2**50 + 16 - 2**40 + 500 + 2000
    assert "int64_t *out, int64_t wide, int32_t loose, int32_t widened);" in ops.header
    if gpu.emulated:
        launch = gpu.launch()
        assert (launch["entries"]["loose"], launch["options"]["num_stages"]) == ("i32", "2")


def test_a_grid_from_the_card(ops, gpu):
    out = gpu.output(2, np.int32)
    ops.count_blocks(out)
    num_sms, threads_per_sm = (gpu.make("cuDeviceGetAttribute", attribute, 0) for attribute in (16, 39))
    assert out.get().tolist() == [num_sms, threads_per_sm // 1024]


def test_a_function_as_a_constant(ops, gpu):
    out = gpu.output(1, np.int32)
    ops.apply(out, 21)
    assert out.get()[0] == 42


def test_where_keeps_a_pruned_config_from_running(ops, gpu):
    out, calls = gpu.output(1, np.int32), gpu.output(1, np.int32)
    ops.tiles(out, calls, 4096)
    assert (out.get()[0], ops.tiles_num_algos()) == (16, 4)
    ops.refuses("tiles_algo", out, calls, 4096, 0, code=NO_VARIANT, saying="algo 0 is left out")
    ops.refuses("tiles_algo", out, calls, 100, 3, code=NO_VARIANT, saying="break WHERE 'BM >= BN and BM <= n'")


def test_configs_with_a_callers_grid_are_not_picked_for_it(ops, gpu):
    out = gpu.output(2)
    ops.refuses("gridless", (1,), out, 1, code=INVALID_ARGUMENT, saying="Call ops_gridless_algo")
    ops.gridless_algo((1,), out, 1, 1)
    assert out.get()[0] == 2
