"""Heuristics over a pointer's address and a logarithm, and a kernel whose file is gone."""

import numpy as np
import pytest
from support.library import INVALID_ARGUMENT

pytestmark = pytest.mark.on_device("tests/projects/heuristics", only="emulator")


@pytest.mark.parametrize(("address", "n", "expected"), [(4096, 4, 104), (4100, 5, 8), (None, 3, 4), (4112, 8, 108)])
def test_alignment_and_a_power_of_two(ops, gpu, address, n, expected):
    out = gpu.output(1, np.int32)
    ops.report(out, address, n)
    assert out.get().tolist() == [expected]


def test_the_logarithm_of_zero(ops, gpu):
    ops.refuses("report", gpu.output(1, np.int32), None, 0, code=INVALID_ARGUMENT, saying="logarithm")


def test_a_kernel_from_a_temporary_file(ops, gpu):
    out = gpu.output(1, np.int32)
    ops.made(out)
    assert out.get().tolist() == [41]
