"""Each tensor's layout is a question of its own: what one breaks, the others keep."""

import itertools
import re

import numpy as np
import pytest
from support.library import NO_VARIANT

from triton_aot_build.model import manifest

LAYOUTS = "tests/projects/layouts"


def ptx_that_ran(gpu, project):
    built, digest = project.manifest(), gpu.launch()["sha256"]
    binaries = (variant.binary for kernel in built.kernels for variant in kernel.builds[0].variants())
    ptx = next(binary.images[1] for binary in binaries if digest in [image.sha256 for image in binary.images])
    return manifest.read_image(project.folder(), built, ptx).decode()


def copy_widths(ptx):
    """Of a product's operands, in bytes. Narrower ones are not copied asynchronously."""
    return {int(width, 0) for width in re.findall(r"cp\.async\.c[ag]\.shared\.global.*?\],\s*(\w+)[,;]", ptx)}


def multiply(ops, gpu, sizes, transposed):
    rng, (m, n, k) = np.random.default_rng(0), sizes
    a, b, bias = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((m, k), (k, n), n))
    stored = [each.T if flag else each for each, flag in zip((a, b, np.empty((m, n))), transposed, strict=True)]
    strides = [
        (1, each.shape[1]) if flag else (each.shape[1], 1) for each, flag in zip(stored, transposed, strict=True)
    ]
    out = gpu.output(stored[2].shape, np.float16)
    ops.project(gpu.array(stored[0]), gpu.array(stored[1]), gpu.array(bias), out, *sizes, *itertools.chain(*strides))
    np.testing.assert_array_equal(out.get().T if transposed[2] else out.get(), a @ b + bias)


@pytest.mark.on_device(LAYOUTS)
@pytest.mark.parametrize("sizes", [(64, 32, 64), (40, 24, 56), (33, 35, 37), (34, 36, 38), (1, 40, 33)])
def test_every_layout_gives_the_product(ops, gpu, sizes):
    for transposed in itertools.product((False, True), repeat=3):
        multiply(ops, gpu, sizes, transposed)
    if gpu.emulated:
        assert len(gpu.launches()) == 8


@pytest.mark.on_device(LAYOUTS, only="emulator")
@pytest.mark.parametrize(
    ("sizes", "transposed", "widths"),
    [
        *(((40, 24, 56), flags, {16}) for flags in itertools.product((False, True), repeat=3)),
        ((33, 77, 64), (False, True, False), {16}),  # an odd bias and output
        ((32, 32, 33), (True, False, False), {16}),  # a weight gradient over an odd number of tokens
        ((32, 32, 34), (False, True, False), {4}),
        ((32, 33, 64), (False, False, False), {16}),  # only the second operand is odd
    ],
)
def test_operands_keep_their_wide_loads(ops, gpu, project, sizes, transposed, widths):
    multiply(ops, gpu, sizes, transposed)
    assert copy_widths(ptx_that_ran(gpu, project)) == widths


@pytest.mark.on_device(LAYOUTS, env={"TRITON_AOT_FALLBACK": "error"})
@pytest.mark.parametrize(("columns", "is_widest"), [(8, False), (56, False), (16, True), (72, True)])
def test_a_tile_that_wraps_round_a_small_size_keeps_to_copies_that_l1_holds(ops, gpu, project, columns, is_widest):
    rng, out = np.random.default_rng(0), gpu.output((64, columns), np.float16)
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((64, 128), (128, columns)))
    ops.wrapping(gpu.array(a), gpu.array(b), out, columns)
    np.testing.assert_array_equal(out.get(), a @ b)
    if gpu.emulated:
        ptx = ptx_that_ran(gpu, project)
        assert (copy_widths(ptx) == {16} and "ld.global" not in ptx) == is_widest


@pytest.mark.on_device(LAYOUTS)
def test_a_small_size_keeps_the_only_variant_that_can_run_it(ops, gpu):
    a, b, out = np.ones((64, 128), np.float16), np.ones((128, 8), np.float16), gpu.output(1 + 64 * 8, np.float16)
    ops.two_promises(gpu.array(a), gpu.array(b), out.address + 2, 8)
    assert (out.get()[1:] == 128).all()


@pytest.mark.on_device(LAYOUTS, only="emulator")
def test_an_odd_scratch_row_leaves_the_loop_wide(ops, gpu, project):
    x, out = np.arange(50 * 64).reshape(50, 64) % 5, gpu.output((2, 65))
    ops.column_sums(gpu.array(x, np.float16), out, 50, 64, 65)
    assert out.get().tolist() == [[*x.sum(0), 50]] * 2
    assert set(re.findall(r"ld\.global\S*", ptx_that_ran(gpu, project))) == {"ld.global.v4.b32"}


@pytest.mark.on_device(LAYOUTS, only="emulator")
def test_compiled_code_shows_what_the_analysis_missed(ops, gpu, project):
    x, out = gpu.array(np.arange(2048), np.float16), gpu.output(1024, np.float16)
    for u, slower in ((16, False), (3, True)):
        ops.shifted(x, out, u)
        assert (out.get()[0], gpu.launch()["fallback"]) == (2 * u, slower)


@pytest.mark.on_device(LAYOUTS)
def test_a_smaller_multiple_can_be_promised(ops, gpu):
    x, out = gpu.array(np.arange(2048), np.float16), gpu.output(1030, np.float16)
    for offset in (4, 2):
        ops.promised(x + 8, out + offset, 6)
        assert out.get()[offset // 2] == 16
    ops.refuses("promised", x + 4, out, 6, code=NO_VARIANT, saying=r"'p' \(\w+\) is not aligned to 8 bytes")
    ops.refuses("promised", x, out, 5, code=NO_VARIANT, saying=r"'u' \(5\) is not a multiple of 2")
