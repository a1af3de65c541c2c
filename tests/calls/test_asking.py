"""Asking what a call would run, and for an algo's constants."""

import ctypes

import numpy as np
import pytest
from support.library import INVALID_ARGUMENT, NO_VARIANT

FEATURES = "tests/projects/features"


@pytest.mark.on_device(FEATURES, only="emulator", fresh=True)
def test_select_names_what_the_call_runs_and_launches_nothing(ops, gpu):
    out, calls = gpu.output(1, np.int32), gpu.output(1, np.int32)
    for tuned_at, block in [(None, 16), (512, 256)]:
        if tuned_at:
            ops.tiles_tune(out, calls, tuned_at)
        gpu.events()
        algo = ops.select("tiles", out, calls, 600)
        assert gpu.launches() == []
        ops.tiles(out, calls, 600)
        assert gpu.launch()["algo"] == algo and ops.constant_of("tiles", algo, "BM") == out.get()[0] == block


@pytest.mark.on_device(FEATURES)
def test_select_gives_the_calls_error(ops, gpu):
    out, algo = gpu.output(1, np.int32), ctypes.c_int(-1)
    ops.refuses("aot_select_tiles", out, out, 8, algo, code=NO_VARIANT, saying="ops_tiles: the arguments break WHERE")
    ops.refuses("aot_select_tiles", out + 4, out, 64, algo, code=NO_VARIANT, saying="not aligned")
    ops.refuses("aot_select_row_sums", out, out, 64, -1, algo, code=INVALID_ARGUMENT, saying="the grid is")
    ops.refuses("aot_select_gridless", (1,), out, 1, algo, code=INVALID_ARGUMENT, saying="no algo can be picked")
    ops.refuses("aot_select_tiles", out, out, 64, None, code=INVALID_ARGUMENT, saying="algo_id is NULL")
    assert algo.value == -1


@pytest.mark.on_device(FEATURES, only="emulator")
def test_constants_are_those_that_the_algo_fixes(ops):
    assert [ops.constant_of("gridless", algo, "WORK") for algo in (0, 1)] == [8, 2]
    assert [ops.constant_of("tiles", 2, name) for name in ("BM", "BN", "num_warps")] == [64, 32, 4]
    value = ctypes.c_int64(5)
    for name, arguments, code, saying in [
        ("tiles", (2, "BK", value), INVALID_ARGUMENT, "ops_tiles: algo 2 has no constant 'BK'. It has BM, BN, num_"),
        ("tiles", (4, "BM", value), INVALID_ARGUMENT, "it must be 0 to 3"),
        ("tiles", (0, "BM", value), NO_VARIANT, "algo 0 is left out"),
        ("tiles", (1, None, value), INVALID_ARGUMENT, "name is NULL"),
        ("tiles", (1, "BM", None), INVALID_ARGUMENT, "value is NULL"),
        ("row_sums", (0, "BLOCK", value), INVALID_ARGUMENT, "follows a call's choices"),
        ("banded", (0, "TYPE", value), INVALID_ARGUMENT, "not a 64-bit integer"),
    ]:
        ops.refuses(f"aot_constant_{name}", *arguments, code=code, saying=saying)
    assert value.value == 5
