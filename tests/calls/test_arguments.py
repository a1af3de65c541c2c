"""Arguments reach the kernel exactly, and pick the right variant."""

import numpy as np
import pytest
from support.device import hints
from support.library import INVALID_ARGUMENT, NO_VARIANT

BASICS = "tests/projects/basics"
pytestmark = pytest.mark.on_device(BASICS)
traced = pytest.mark.on_device(BASICS, only="emulator")


def vectors(gpu, n):
    x, y = np.random.default_rng(n).standard_normal((2, n), np.float32)
    return gpu.array(x), gpu.array(y), gpu.output(n), x + y


@pytest.mark.parametrize("n", [1, 255, 1024, 1000])
def test_add(ops, gpu, n):
    x, y, out, expected = vectors(gpu, n)
    ops.add(x, y, out, n)
    np.testing.assert_array_equal(out.get(), expected)


def test_every_scalar_type_is_exact(ops, gpu):
    floats, signed, unsigned = gpu.output(4, np.float64), gpu.output(4, np.int64), gpu.output(5, np.uint64)
    integers = [-3, -300, -70000, 2**40], [200, 60000, 2**32 - 1, 2**63, True]
    ops.scalars(floats, signed, unsigned, 0.125, 42, -1.5, 0.1, *integers[0], *integers[1])
    assert floats.get().tolist() == [0.125, 42, -1.5, 0.1]
    assert (signed.get().tolist(), unsigned.get().tolist()) == integers


def test_a_misaligned_pointer_takes_the_fallback(ops, gpu):
    x, y, out, expected = vectors(gpu, 513)
    ops.add(x + 4, y + 4, out + 4, 512)
    np.testing.assert_array_equal(out.get(), [77, *expected[1:]])


def test_a_broken_promise_is_refused_by_name(ops, gpu):
    x, y, out, expected = vectors(gpu, 64)
    ops.refuses(
        "promised", x, y + 4, out, 8, code=NO_VARIANT, saying=r"^ops_promised: .*: 'y' \(0x\w+\) is not aligned"
    )
    assert (out.get() == 77).all()
    ops.promised(x, y, out, 64)
    np.testing.assert_array_equal(out.get(), expected)


def test_only_the_hinted_one_of_twelve_is_tested(ops, gpu):
    out = gpu.output(2, np.int32)
    ops.twelve(out + 4, *range(1, 11), 32)
    assert out.get().tolist() == [77, 87]
    ops.refuses(
        "twelve", out, *[16] * 10, 33, code=NO_VARIANT, saying=r"promises: 'last' \(33\) is not a multiple of 16\."
    )


def test_a_constant_does_not_shift_a_hint(ops, gpu):
    out = gpu.output(1, np.int32)
    ops.middle(out, 32, 7)
    assert out.get()[0] == 83207
    ops.refuses("middle", out, 7, 32, code=NO_VARIANT, saying=r"'n' \(7\)")


def test_parameters_named_like_keywords(ops, gpu):
    out = gpu.output(1, np.int32)
    ops.awkward(out, 1, 2, 4, 8, 16, 32, 64)
    assert out.get()[0] == 127


def test_each_constant_is_its_own_algo(ops, gpu):
    out, results = gpu.output(1), []
    for algo in range(ops.constant_num_algos()):
        ops.constant_algo(out, algo)
        results.append(out.get()[0])
    assert results == [0, 101, 1, 1001, -1, 1000.5, 100, 16, 102]


def test_signatures_with_other_constants_are_never_picked_for_the_caller(ops, gpu):
    for function in ("constant", "constant_tune"):
        ops.refuses(function, gpu.output(1), code=INVALID_ARGUMENT, saying="Call ops_constant_algo")


@pytest.mark.parametrize("algo", [-1, 9, 2**31 - 1, -(2**31)])
def test_an_algo_out_of_range(ops, gpu, algo):
    ops.refuses("constant_algo", gpu.output(1), algo, code=INVALID_ARGUMENT, saying=f"{algo}; it must be 0 to 8")


@traced
def test_unhinted_arguments_get_an_aligned_variant(ops, gpu):
    x, y, out, _ = vectors(gpu, 64)
    ops.add(x, y, out, 48)
    launch = gpu.launch()
    assert hints(launch) == {"x": "16", "y": "16", "out": "16", "n": "4"}  # four floats are 16 bytes
    assert (launch["block"], launch["grid"]) == ([128, 1, 1], [1, 1, 1])
    ops.add(x + 4, y, out, 48)
    assert hints(gpu.launch()) == {}


@traced
def test_likely_hints_keep_a_fallback(ops, gpu):
    x, y, out, expected = vectors(gpu, 64)
    ops.likely(x, y, out, 1)
    assert hints(gpu.launch()) == {"x": "16", "n": "1"}
    assert out.get()[:2].tolist() == [expected[0], 77]
    ops.likely(x, y, out, 64)
    assert hints(gpu.launch()) == {}
    np.testing.assert_array_equal(out.get(), expected)


@traced
def test_the_most_specific_signature_wins(ops, gpu):
    x, y, out, _ = vectors(gpu, 64)
    for arguments, expected in [
        ((x, y, out, 32), {"x", "y", "out", "n"}),
        ((x, y, out + 4, 32), {"x", "y", "n"}),
        ((x, y + 4, out, 32), {"x"}),
    ]:
        ops.layered(*arguments)
        assert set(hints(gpu.launch())) == expected
    ops.refuses("layered", x + 4, y, out, 32, code=NO_VARIANT, saying="'x'")
    assert ops.layered_num_algos() == 1
