import numpy as np
import pytest
from support.library import INVALID_ARGUMENT

BASICS = "tests/projects/basics"
pytestmark = pytest.mark.on_device(BASICS)


def test_a_callers_grid(ops, gpu):
    out = gpu.output(25, np.int32)
    ops.own_grid((2, 3, 4), out)
    assert out.get().tolist() == [*range(24), 77]


def test_a_computed_grid(ops, gpu):
    out = gpu.output(25, np.int32)
    ops.computed_grid(out, -3, 2, 3, 2)
    assert out.get().tolist() == [*range(24), 77]


@pytest.mark.on_device(BASICS, only="emulator")
def test_an_empty_grid_launches_nothing(ops, gpu):
    ops.add(None, None, None, 0)
    ops.own_grid((70000, 0, 70000), None)
    assert gpu.events() == []


@pytest.mark.on_device(BASICS, only="emulator", flags="--trace-only")
def test_a_grid_of_two_to_the_32_blocks_reaches_the_driver(ops, gpu):
    ops.own_grid((131072, 32768, 1), gpu.output(1))
    assert gpu.launch()["grid"] == [131072, 32768, 1]


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ((1, -1, 1, 1), r"\(1, -1, 1\), but its y must be 0 to 65535"),
        ((0, -1, 1, 1), "its y must be"),
        ((1, 1, 65536, 1), "its z must be"),
        ((2**16, 1, 1, 2), "its x must be 0 to 2147483647"),
        ((2**32, 1, 1, 1), "overflows"),
        ((1, 1, 2**63, 1), "overflows"),
        ((1, 1, 1, 0), r"the grid 'x \* x // divisor, y, z' divides by zero"),
    ],
)
def test_a_bad_grid(ops, gpu, arguments, saying):
    ops.refuses("computed_grid", gpu.output(1), *arguments, code=INVALID_ARGUMENT, saying=saying)


def test_a_callers_grid_over_the_limit(ops, gpu):
    ops.refuses("own_grid", (2**31, 1, 1), gpu.output(1), code=INVALID_ARGUMENT, saying="its x must be")
    ops.refuses("own_grid", (4, 0, 0), gpu.output(1), code=INVALID_ARGUMENT, saying=r"write \{4, 1, 1\}")
