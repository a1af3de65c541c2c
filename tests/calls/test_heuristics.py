"""Heuristics over a pointer's address, a logarithm and a table, and a kernel whose file is gone."""

import numpy as np
import pytest
from support.library import INVALID_ARGUMENT, NO_VARIANT

pytestmark = pytest.mark.on_device("tests/projects/heuristics", only="emulator")


@pytest.mark.parametrize(("address", "n", "expected"), [(4096, 4, 104), (4100, 5, 8), (None, 3, 4), (4112, 8, 108)])
def test_alignment_and_a_power_of_two(ops, gpu, address, n, expected):
    out = gpu.output(1, np.int32)
    ops.report(out, address, n)
    assert out.get().tolist() == [expected]


def test_the_logarithm_of_zero(ops, gpu):
    ops.refuses("report", gpu.output(1, np.int32), None, 0, code=INVALID_ARGUMENT, saying="logarithm")


def test_a_table_fails_the_calls_that_it_lacks(ops, gpu):
    out = gpu.output(1, np.int32)
    for n, expected in ((2, 116), (4, 132)):
        ops.looked_up(out, n, 4)
        assert out.get().tolist() == [expected]
    ops.refuses("looked_up", out, 3, 4, code=INVALID_ARGUMENT, saying="has no value for these arguments")
    ops.refuses("looked_up", out, 2, 8, code=NO_VARIANT, saying="D")


def test_a_kernel_from_a_temporary_file(ops, gpu):
    out = gpu.output(1, np.int32)
    ops.made(out)
    assert out.get().tolist() == [41]
