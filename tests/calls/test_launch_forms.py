"""Clusters, cooperative and dependent launches, options, Gluon, and each architecture."""

import numpy as np
import pytest
from support.library import INVALID_ARGUMENT, UNSUPPORTED_GPU, Failed, Library, descriptor

HARDWARE = "tests/projects/hardware"
pytestmark = pytest.mark.on_device(HARDWARE)


def check_multiply(gpu, function, M, N, K):
    a, b = (np.random.default_rng(rows).integers(-3, 4, (rows, K)).astype(np.float16) for rows in (M, N + 1))
    c = gpu.output((M, N), np.float16)
    function(gpu.array(a), gpu.array(b), c, M, N, K)
    np.testing.assert_array_equal(c.get(), a @ b[:N].T)


def check_copy(gpu, function):
    x, y = gpu.array(np.arange(96 * 128).reshape(96, 128) % 999, np.float16), gpu.output((96, 128), np.float16)
    function(descriptor(x, (96, 128), (128, 1)), descriptor(y, (96, 128), (128, 1)))
    np.testing.assert_array_equal(y.get(), x.get())


def test_clusters(ops, gpu):
    check_multiply(gpu, ops.multiply_in_clusters, 512, 128, 64)
    if gpu.emulated:
        launch = gpu.launch()
        assert (launch["grid"], launch["attributes"]["cluster"]) == ([4, 1, 1], [2, 1, 1])


def test_a_persistent_grid_with_scratch(ops, gpu):
    check_multiply(gpu, ops.multiply_on_device, 384, 256, 64)


def test_fp8(ops, gpu):
    codes, values = np.array([0, 0x38, 0x40, 0xB8], np.uint8), np.array([0, 1, 2, -1], np.float16)
    a, b = np.random.default_rng(0).integers(0, 4, (2, 128, 128))
    c = gpu.output((128, 128), np.float16)
    ops.multiply_fp8(gpu.array(codes[a]), gpu.array(codes[b]), c, 128, 128, 128)
    np.testing.assert_array_equal(c.get(), values[a] @ values[b].T)


def test_a_dependent_launch(ops, gpu):
    x, y, z, stream = gpu.array(np.arange(2048), np.float32), gpu.output(2048), gpu.output(2048), gpu.stream()
    ops.dependent_step((2,), x, y, stream=stream)
    ops.dependent_step((2,), y, z, stream=stream)
    np.testing.assert_array_equal(z.get(), np.arange(2048) / 4 + 1.5)
    assert not gpu.emulated or [launch["attributes"]["pdl"] for launch in gpu.launches()] == [True, True]


def test_a_cooperative_launch(ops, gpu):
    blocks = 1 if gpu.emulated else 64  # the emulator runs blocks one after another
    x, out = np.arange(8192 * blocks, dtype=np.float32) % 4, gpu.output(8192 * blocks)
    arguments = gpu.array(x), out, gpu.output(256), gpu.array([0], np.int32)
    ops.centre((blocks,), *arguments)
    np.testing.assert_array_equal(out.get(), x - 1.5)
    ops.refuses("centre", (100_000,), *arguments, code=720, saying="COOPERATIVE_LAUNCH_TOO_LARGE")


@pytest.mark.on_device(HARDWARE, fresh=True)
def test_libdevice_and_device_asserts(ops, gpu):
    x, out = np.linspace(-0.5, 3, 16, dtype=np.float32), gpu.output(16)
    ops.maths(gpu.array(x), out)
    np.testing.assert_allclose(out.get(), np.log1p(x) * x + x, rtol=1e-5)
    ops.checked_maths(gpu.array(abs(x)), out)
    np.testing.assert_allclose(out.get(), np.log1p(abs(x)) * abs(x) + abs(x), rtol=1e-5)
    try:
        ops.checked_maths(gpu.array(x), out)
        status = gpu.status("cuCtxSynchronize")
    except Failed as failure:
        status = failure.code
    assert status == 710  # CUDA_ERROR_ASSERT


@pytest.mark.on_device(HARDWARE, only="gpu")
def test_gluon(ops, gpu):
    x, out = np.arange(3000, dtype=np.float32), gpu.output(3000)
    ops.gluon_scale(gpu.array(x), out, 2999, 0.5)
    np.testing.assert_array_equal(out.get(), [*x[:-1] / 2, 77])
    check_copy(gpu, ops.gluon_copy)
    filled = gpu.output(256, np.int32)
    ops.two_partitions(filled)
    np.testing.assert_array_equal(filled.get(), np.arange(256))


@pytest.mark.on_device(HARDWARE, only="emulator", flags="--trace-only")
def test_gluon_is_launched_with_its_compiled_warps(ops, gpu):
    x = gpu.output((64, 128), np.float16)
    ops.two_partitions(x)
    ops.gluon_copy(*[descriptor(x, (64, 128), (128, 1))] * 2)
    ops.gluon_scale(x, x, 2048, 0.5)
    assert [(each["block"][0], each["grid"]) for each in gpu.launches()] == [
        (256, [1, 1, 1]),
        (128, [1, 2, 1]),
        (128, [2, 1, 1]),
    ]


@pytest.mark.on_device(HARDWARE, only="emulator", target="cards", flags="--arch 80,86,87,89,90,100,120,103,121")
def test_each_card_gets_its_own_image_and_no_other(ops, gpu):
    for device, arch in enumerate(["80", "86", None, "89", "90", "100", "120", None, None]):
        gpu.use(device)
        if arch:
            check_copy(gpu, ops.copy_tiles)
            assert gpu.launch()["arch"] == arch
        else:
            ops.refuses("copy_tiles", None, None, code=UNSUPPORTED_GPU, saying="built for 80, 86, 89, 90, 100, 120")
    gpu.use(5)
    ones, c = gpu.array(np.ones((128, 128)), np.float16), gpu.output((128, 128), np.float16)
    ops.specialised_warps(*(descriptor(each, (128, 128), (128, 1)) for each in (ones, ones, c)), 128)
    assert gpu.launch()["block"][0] in (256, 384)
    assert (c.get() == 128).all()


@pytest.mark.on_device(HARDWARE, only="emulator", target="orin", flags="--arch 86,87,89")
def test_jetson_orin_shares_no_machine_code(ops, gpu, project):
    for device, arch in enumerate(["80", "87", "80"]):
        gpu.use(device)
        ops.one_for_each_sm(gpu.output(4096, np.int32))
        launch = gpu.launch()
        assert (launch["arch"], launch["format"]) == (arch, "cubin")
    gpu.use(1)
    check_copy(gpu, Library(project, "portable").copy_tiles)
    assert gpu.launch()["format"] == "ptx"


@pytest.mark.on_device(HARDWARE, only="emulator", target="amd")
@pytest.mark.parametrize("flags", [f"--arch gfx942 --driver-version {version}" for version in (60241133, 60342131)])
def test_a_cooperative_launch_is_captured_or_refused_on_amd(ops, gpu, flags):
    stream, ones, c = gpu.stream(), gpu.array(np.ones((32, 32)), np.float16), gpu.output((32, 32), np.float16)
    arguments = ones, ones, c, 32, 32, 32
    with gpu.capture(stream) as replay:
        if too_old := flags.endswith("60241133"):
            ops.refuses("unbuffered", *arguments, stream=stream, code=INVALID_ARGUMENT, saying="before ROCm 6.3")
        else:
            ops.unbuffered(*arguments, stream=stream)
    assert (c.get() == 77).all()
    ops.unbuffered(*arguments, stream=stream) if too_old else replay()
    assert (c.get() == 32).all()


@pytest.mark.on_device(HARDWARE, only="emulator", target="amd", flags="--arch gfx90a,gfx942,gfx950,gfx1100,gfx1200")
def test_amd(ops, gpu, project):
    least_rocm = {build.arch.name: build.least_drivers()[0] for build in project.kernel("copy_tiles", "amd").builds}
    assert (least_rocm["gfx942"], least_rocm["gfx950"]) == ("6.0", "")
    for device, (arch, wave) in enumerate([("gfx90a", 64), ("gfx942", 64), ("gfx950", 64), ("gfx1100", 32)]):
        gpu.use(device)
        check_copy(gpu, ops.copy_tiles)
        check_multiply(gpu, ops.buffered, 64, 32, 64)
        x, y, stream = gpu.array(np.eye(64), np.float16), gpu.output((64, 64), np.float16), gpu.stream()
        gpu.use(4)
        ops.copy_on_device(x, y, 64, 64, stream=stream)
        gpu.use(device)
        np.testing.assert_array_equal(y.get(), np.eye(64))
        assert {(each["arch"], each["device"], each["block"][0]) for each in gpu.launches()} == {
            (arch, device, 4 * wave)
        }
    gpu.use(1)
    check_multiply(gpu, ops.unbuffered_tune, 64, 32, 32)
    assert all(launch["attributes"]["cooperative"] for launch in gpu.launches())
    gpu.use(4)
    ops.refuses("copy_tiles", None, None, code=UNSUPPORTED_GPU, saying="is gfx1200, .* built for gfx90a, gfx942")
    ops.unload()
