"""A value gives the JIT's result, whether it comes from a default, a heuristic, a NamedTuple or the caller."""

import numpy as np
import pytest
from support.library import DTYPE

pytestmark = pytest.mark.on_device("tests/projects/values")
BYTES = [10, 100, 200, 255]


def test_a_default_float_is_fp32(ops, gpu):
    out = gpu.output(4)
    ops.sign(gpu.array([0, 1, -2, 0], np.float16), out)
    assert out.get().tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, [30, 300, 600, 765]) for name in ("amplify", "amplify_typed", "amplify_by_name", "unannotated_block")),
        *((name, [30, 44, 88, 253]) for name in ("amplify_constant", "amplify_bytes")),
    ],
)
def test_only_a_constant_takes_the_type_of_the_data(ops, gpu, name, expected):
    out = gpu.output(4, np.int32)
    getattr(ops, name)(gpu.array(BYTES, np.uint8), out)
    assert out.get().tolist() == expected


def test_a_kernel_that_needs_a_constant_gets_one_with_a_notice(project):
    (notice,) = project.kernel("unannotated_block").builds[0].notices
    assert notice.startswith("'BLOCK' is not a tl.constexpr")


def test_a_heuristic_rewrites_what_the_caller_passed(ops, gpu):
    out = gpu.output(1, np.int32)
    for flag, expected in ((2, 8), (0, -8)):
        ops.tidied(out, flag)
        assert out.get().tolist() == [expected]


def test_named_tuples(ops, gpu):
    x, first, second = gpu.array(np.arange(20), np.int32), gpu.output(4, np.int32), gpu.output(4, np.int32)
    ops.gather(x, first, 8, 2)
    ops.walk(second, x, 8, 2)
    assert first.get().tolist() == second.get().tolist() == [8, 10, 12, 14]


def test_the_variant_for_none_is_built_once_for_all_types(ops, gpu, project):
    assert len(project.kernel("add_maybe").builds[0].variants()) == 3
    x, out = gpu.array([1], np.float32), gpu.output(1)
    for name, dtype in (("fp16", np.float16), ("fp32", np.float32)):
        for residual, expected in ((None, 1), (gpu.array([2], dtype), 3)):
            ops.add_maybe(x, residual, out, DTYPE[name])
            assert out.get().tolist() == [expected]


@pytest.mark.parametrize(
    ("n", "m", "expected"), [(1, 1, [-1, 3]), (1, 2, [-1, -3]), (0, 1, [-1, -2]), (-1, 3, [-1, -3])]
)
def test_one_divides_as_a_python_constant_as_in_the_jit(ops, gpu, n, m, expected):
    out = gpu.output(2, np.int32)
    ops.midpoint(out, n, m)
    assert out.get().tolist() == expected


@pytest.mark.parametrize(("n", "last"), [(1, 0), (2, 257)])
def test_one_takes_the_type_of_the_data_as_in_the_jit(ops, gpu, n, last):
    out = gpu.output(4, np.int32)
    ops.brighten(gpu.array(BYTES, np.uint8), out, n)
    assert out.get()[-1] == last
