"""Tensor descriptors from the host and from the device, and the scratch memory that the latter need."""

import ctypes
from unittest import mock

import numpy as np
import pytest
from support.library import DTYPE, INVALID_ARGUMENT, NO_VARIANT, OUT_OF_MEMORY, Library, descriptor

HARDWARE = "tests/projects/hardware"
pytestmark = pytest.mark.on_device(HARDWARE)
both_forms = pytest.mark.parametrize("target", ["ops", "portable"], ids=["tensor maps", "pointers"])


def random_halves(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float16)


def whole(array):
    strides = [int(np.prod(array.shape[dim + 1 :])) for dim in range(len(array.shape))]
    return descriptor(array, array.shape, strides)


@both_forms
def test_a_copy_with_padded_rows(project, gpu, target):
    x, y = random_halves(96, 192), gpu.output((96, 192), np.float16)
    Library(project, target).copy_tiles(
        descriptor(gpu.array(x), (96, 160), (192, 1)), descriptor(y, (96, 160), (192, 1))
    )
    np.testing.assert_array_equal(y.get()[:, :160], x[:, :160])
    assert (y.get()[:, 160:] == 77).all()


@both_forms
@pytest.mark.parametrize("algo", [0, 1])
def test_block_shapes_follow_the_config(project, gpu, target, algo):
    a, b, c = random_halves(200, 72), random_halves(136, 72), gpu.output((200, 136), np.float16)
    Library(project, target).multiply_tiles_algo(whole(gpu.array(a)), whole(gpu.array(b)), whole(c), 200, 136, 72, algo)
    np.testing.assert_array_equal(c.get(), a @ b.T)


def test_every_element_type(ops, gpu):
    for name in [
        "i8",
        "i16",
        "i32",
        "i64",
        "u8",
        "u16",
        "u32",
        "u64",
        "fp8e4nv",
        "fp8e5",
        "fp16",
        "bf16",
        "fp32",
        "fp64",
    ]:
        bits = np.dtype("u1" if name.startswith("fp8") else f"u{int(name.lstrip('iufpb')) // 8}")
        x, out = (np.arange(1, 101) << (8 * bits.itemsize - 8)).astype(bits), gpu.output(128, bits)
        ops.corner1(whole(gpu.array(x)), out, DTYPE[name])
        np.testing.assert_array_equal(out.get(), [*x, *[0] * 28], name)


@pytest.mark.parametrize("rank", [3, 4, 5])
def test_higher_ranks(ops, gpu, rank):
    shape, block = (3, 1, 2, 3, 12)[-rank:], (2, 2, 2, 4, 8)[-rank:]
    x, out = np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape), gpu.output(block, np.int32)
    getattr(ops, f"corner{rank}")(whole(gpu.array(x)), out)
    np.testing.assert_array_equal(out.get(), np.pad(x, (0, 8))[tuple(map(slice, block))])


@both_forms
def test_padding_and_an_optional_descriptor(project, gpu, target):
    ops, x, out = Library(project, target), gpu.array(np.ones((5, 40)), np.float32), gpu.output((8, 64))
    for nan_padding, outside in ((2, np.nan), (0, 0)):
        ops.corner2(descriptor(x, (5, 40), (40, 1), nan_padding), out)
        np.testing.assert_array_equal(out.get(), np.pad(np.ones((5, 40)), ((0, 3), (0, 24)), constant_values=outside))
    ops.corner2(None, out)
    assert out.get()[0, :2].tolist() == [0, 1]


@both_forms
def test_bad_descriptors(project, gpu, target):
    ops, x = Library(project, target), gpu.output((32, 64), np.float16)
    for bad, saying in [
        (None, "is NULL"),
        (descriptor(x, (64,), (1,)), "has rank 1, but the kernel takes rank 2"),
        (descriptor(x + 2, (32, 64), (64, 1)), "aligned to 16 bytes"),
        (descriptor(x, (32, 60), (60, 1)), r"strides\[0\] = 60 elements of 2 bytes"),
        (descriptor(x, (32, 64), (-64, 1)), r"strides\[0\] = -64"),
        (descriptor(x, (32, 32), (64, 2)), "inner stride 2"),
        (descriptor(x, (0, 64), (64, 1)), r"shape\[0\] = 0"),
        (descriptor(x, (2**31, 64), (64, 1)), r"shape\[0\] = 2147483648"),
    ]:
        ops.refuses("copy_tiles", whole(x), bad, code=INVALID_ARGUMENT, saying=f"the descriptor 'target' .*{saying}")


def test_an_inner_block_under_16_bytes(ops, gpu):
    x, out = random_halves(8, 8), gpu.output((8, 8), np.float16)
    source = whole(gpu.array(x))
    ops.refuses("first_rows_algo", source, out, 0, code=NO_VARIANT, saying="'source' has an inner block of 8 bytes")
    ops.first_rows(source, out)
    np.testing.assert_array_equal(out.get(), x)


def shape_that_the_jit_passes(shape):
    """For padded fp4, from Triton's own launcher."""
    from triton.backends.nvidia import driver

    metadata = {"swizzle": 3, "elem_size": 1, "elem_type": 14, "block_size": [128, 128], "fp4_padded": True}
    given = [mock.Mock(shape=shape, strides=[shape[1], 1]), metadata, None]
    with mock.patch.object(driver, "triton"), mock.patch.object(driver, "TMA_DTYPE_DEVICE_TO_HOST", range(16)):
        return driver.make_tensordesc_arg(*given[: driver.make_tensordesc_arg.__code__.co_argcount])[1:3]


@pytest.mark.on_device(HARDWARE, only="emulator", target="blackwell", flags="--arch 100")
def test_padded_fp4(ops, gpu, project):
    one_in_fp8, two_twos_in_fp4, scale_of_one = 0x38, 0x44, 127
    a, b = (gpu.array(np.full((128, 128), bits), np.uint8) for bits in (one_in_fp8, two_twos_in_fp4))
    rest = gpu.array(np.full((2, 128, 4), scale_of_one), np.uint8), gpu.output((128, 128))
    ops.multiply_fp4(whole(a), descriptor(b, (128, 64), (96, 1)), *rest)
    assert (rest[1].get() == 256).all()
    for bad, saying in [
        (descriptor(b + 16, (128, 64), (64, 1)), "aligned to 32 bytes"),
        (descriptor(b, (128, 64), (80, 1)), "multiple of 32 bytes"),
        (descriptor(b, (128, 32), (64, 1)), "multiple of 64"),
    ]:
        ops.refuses("multiply_fp4", whole(a), bad, *rest, code=INVALID_ARGUMENT, saying=f"descriptor 'b' .*{saying}")
    slots = project.kernel("multiply_fp4", "blackwell").builds[0].variants()[0].binary.slots
    (inner,) = (slot.kind for slot in slots if (slot.argument, slot.dim, slot.size) == ("b", 1, 4))
    assert shape_that_the_jit_passes([128, 64]) == [128, {"shape": 64, "doubled_shape": 128}[inner]]


def test_nan_padding_of_integers(ops, gpu):
    x = gpu.output(128, np.int32)
    ops.refuses("corner1", descriptor(x, (128,), (1,), True), x, DTYPE["i32"], code=INVALID_ARGUMENT, saying="NaN")


@both_forms
def test_device_side_descriptors_on_two_streams(project, gpu, target):
    ops, streams = Library(project, target), [gpu.stream(), gpu.stream()]
    copies = [(gpu.array(random_halves(128, 128) + i), gpu.output((128, 128), np.float16)) for i in range(6)]
    for i, (x, y) in enumerate(copies):
        ops.copy_on_device(x, y, 128, 128, stream=streams[i % 2])
    for x, y in copies:
        np.testing.assert_array_equal(y.get(), x.get())


@pytest.mark.on_device(HARDWARE, fresh=True)
def test_scratch_in_a_graph_and_after_a_reset(ops, gpu):
    for _ in range(2):
        stream, x, y = gpu.stream(), gpu.array(random_halves(128, 128)), gpu.output((128, 128), np.float16)
        with gpu.capture(stream) as replay:
            ops.copy_on_device(x, y, 128, 128, stream=stream)
        for replayed in (True, True, False):
            gpu.call("cuMemsetD8_v2", y.address, 0, 128 * 128 * 2)
            gpu.synchronize()
            replay() if replayed else ops.copy_on_device(x, y, 128, 128, stream=stream)
            np.testing.assert_array_equal(y.get(), x.get())
        gpu.call("cuDevicePrimaryCtxReset_v2", 0)
        gpu.use(0)
    ops.unload()


class Allocator(ctypes.Structure):
    address, size = ctypes.c_void_p, ctypes.c_size_t
    Allocate = ctypes.CFUNCTYPE(ctypes.c_int, address, ctypes.POINTER(address), size, size, address)
    Release = ctypes.CFUNCTYPE(None, address, address, address)
    _fields_ = [("allocate", Allocate), ("release", Release), ("context", address)]


@pytest.mark.on_device(HARDWARE, fresh=True)
def test_a_programs_own_allocator(ops, gpu):
    stream, arena, calls, answers = gpu.stream(), gpu.output(4096), [], [0, 0, 5]

    def allocate(context, memory, size, alignment, stream):
        calls.append((context, size, alignment, stream))
        memory[0] = arena.address
        return answers.pop(0)

    allocator = Allocator(Allocator.Allocate(allocate), Allocator.Release(lambda *given: calls.append(given)), 42)
    ops.dll.ops_aot_set_allocator(ctypes.byref(allocator))
    x, y = gpu.array(random_halves(128, 128)), gpu.output((128, 128), np.float16)
    for rows in (64, 128):
        ops.copy_on_device(x, y, rows, 128, stream=stream)
    np.testing.assert_array_equal(y.get(), x.get())
    released = (42, arena.address, stream)
    assert calls == [(42, 2 * 256, 128, stream), released, (42, 4 * 256, 128, stream), released]
    ops.refuses("copy_on_device", x, y, 64, 64, code=OUT_OF_MEMORY, saying="your allocator .* returned 5")
    ops.dll.ops_aot_set_allocator(None)
    ops.copy_on_device(x, y, 64, 64)
    assert len(calls) == 5


@pytest.mark.on_device(HARDWARE, fresh=True)
@pytest.mark.parametrize("own_allocator", [False, True], ids=["our pool", "one block for all"])
def test_dependent_launches_do_not_share_scratch(ops, gpu, own_allocator):
    stream, arena = gpu.stream(), gpu.output(4096)
    allocator = Allocator(Allocator.Allocate(lambda context, memory, *rest: memory.__setitem__(0, arena.address) or 0))
    ops.dll.ops_aot_set_allocator(ctypes.byref(allocator) if own_allocator else None)
    values, outs = gpu.array([[1] * 4, [2] * 4], np.float32), [gpu.output(512), gpu.output(512)]

    def queue_both():
        ops.fill_slowly(outs[0], values, 1 if gpu.emulated else 5000, stream=stream)
        ops.fill_slowly(outs[1], values + 16, 0, stream=stream)

    with gpu.capture(stream) as replay:
        queue_both()
    for run in [queue_both, replay] * 3:
        for out in outs:
            gpu.call("cuMemsetD8_v2", out.address, 0, 2048)
        gpu.synchronize()
        run()
        assert [set(out.get()) for out in outs] == [{1}, {2}]
