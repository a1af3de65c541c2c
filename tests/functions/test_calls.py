"""Functions, called from C."""

import ctypes
import importlib.util
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.library import DTYPE, INVALID_ARGUMENT, NO_VARIANT, OUT_OF_MEMORY, Tensor

PROJECT = "tests/projects/functions"
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="tracing needs torch")
on_device = pytest.mark.on_device(PROJECT)
on_emulator = pytest.mark.on_device(PROJECT, only="emulator")

FP32 = DTYPE["fp32"]
ALLOCATE = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p), ctypes.c_size_t, ctypes.c_size_t, ctypes.c_void_p
)
RELEASE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class Allocator(ctypes.Structure):
    _fields_ = [("allocate", ALLOCATE), ("release", RELEASE), ("context", ctypes.c_void_p)]


def values(*shape):
    return np.random.default_rng(0).integers(-50, 50, shape).astype(np.float32)


def shapes(ops, name, *arguments, results=1):
    """Each result's shape and strides, and the size of the workspace."""
    tensors, size = (Tensor * results)(), ctypes.c_size_t(77)
    getattr(ops, f"aot_shapes_{name}")(*arguments, ctypes.addressof(tensors), size)
    return [(each.shape[: each.rank], each.strides[: each.rank]) for each in tensors], size.value


@on_device
@pytest.mark.parametrize("n", [0, 1, 1000])
def test_choices_and_optional_tensors(ops, gpu, n):
    for name, dtype in (("fp32", np.float32), ("fp16", np.float16)):
        x, out = gpu.array(values(n), dtype), gpu.output(n, dtype)
        ops.axpy(x, None, 2.0, out, n, DTYPE[name])
        assert np.array_equal(out.get(), 2 * values(n))
        ops.axpy(x, x, 2.0, out, n, DTYPE[name])
        assert np.array_equal(out.get(), 3 * values(n))


@on_device
@pytest.mark.parametrize("shifts", [(1, 0, 0), (0, 1, 0), (0, 0, 3)])
def test_unaligned_tensors_get_the_right_answer(ops, gpu, shifts):
    x, out, (first, second, third) = gpu.array(values(604)), gpu.output(604), shifts
    ops.axpy(x + 4 * first, x + 4 * second, 2.0, out + 4 * third, 600, FP32)
    assert np.array_equal(out.get()[third:][:600], 2 * values(604)[first:][:600] + values(604)[second:][:600])
    total, between = gpu.array(values(604)), gpu.output(600)
    ops.increase_tune(total + 4 * third, x + 4 * first, between, 600)
    assert np.array_equal(between.get(), values(604)[third:][:600] + 2 * values(604)[first:][:600])


@on_device
@pytest.mark.parametrize(("rows", "cols"), [(0, 9), (1, 16), (5, 17), (101, 32)])
def test_branches_constants_and_floats_follow_the_sizes(ops, gpu, rows, cols):
    out, means = gpu.output((rows, cols)), gpu.output(rows)
    ops.center(gpu.array(values(rows, cols)), out, means, rows, cols)
    x = values(rows, cols) * (3 if rows > 100 else 1)
    np.testing.assert_allclose(means.get(), x.mean(1), atol=1e-4)
    np.testing.assert_allclose(out.get(), (x - x.mean(1, keepdims=True)) / np.sqrt(cols), atol=1e-4)


@on_device
def test_a_refused_call_names_the_cause_and_launches_nothing(ops, gpu):
    x, out = gpu.array(values(70000)), gpu.output(70000)
    for name, arguments, code, saying in [
        ("center", (x, out, out, 2, 13), INVALID_ARGUMENT, r"^ops_center: .*13 columns are unlucky.*launchers.py:\d+"),
        ("center", (x, out, out, 2, 33), NO_VARIANT, "break WHERE '8 < cols <= 32'"),
        ("center", (x, out, out, -1, 16), INVALID_ARGUMENT, "the size 'rows' is negative"),
        ("center", (x, out, None, 2, 16), INVALID_ARGUMENT, "the result 'means' is NULL"),
        ("axpy", (x, None, 1.0, out, 5, DTYPE["bf16"]), NO_VARIANT, r"T = \d+; built: TRITON_AOT_FP32"),
        ("powers", (x + 4, out, 5), NO_VARIANT, "'x' is not aligned to 16 bytes"),
        ("tall_grid", (x, out, 70000), INVALID_ARGUMENT, r"ops_tall_grid/axpy_kernel.*the grid is \(1, 70000, 1\)"),
    ]:
        ops.refuses(name, *arguments, code=code, saying=saying)
        ops.refuses(f"{name}_tune", *arguments, code=code, saying=saying)
    assert (out.get() == 77).all()


@on_device
def test_results_have_the_layout_that_the_python_gives_them(ops, gpu):
    x, out = gpu.array(values(5, 3)), gpu.output((5, 3))
    assert shapes(ops, "as_columns", x, 5) == ([([3, 5], [1, 3])], 0)
    assert shapes(ops, "center", None, 7, 20, results=2) == ([([7, 20], [20, 1]), ([7], [1])], 0)
    assert shapes(ops, "center", None, 128, 20, results=2)[1] == 128 * 20 * 4
    ops.as_columns(x, out, 5)
    assert np.array_equal(out.get(), 2 * values(5, 3))


@on_device
def test_the_sm_count_is_the_cards(ops, gpu):
    count, multiprocessor_count = ctypes.c_int(), 16
    gpu.call("cuDeviceGetAttribute", ctypes.byref(count), multiprocessor_count, 0)
    assert shapes(ops, "one_for_each_sm", None)[0] == [([count.value], [1])]
    out = gpu.output(512)
    ops.one_for_each_sm(gpu.array(values(512)), out)
    assert np.array_equal(out.get(), np.where(np.arange(512) < count.value, values(512), 77))


@on_device
def test_temporaries_share_one_block_from_the_allocator(ops, gpu):
    block, events = gpu.output(2048), []

    def allocate(context, memory, size, alignment, stream):
        events.append((size, alignment))
        memory[0] = block.address
        return size > block.get().nbytes

    allocator = Allocator(ALLOCATE(allocate), RELEASE(lambda context, memory, stream: events.append(memory)))
    x, out = gpu.array(values(2000)), gpu.output(1000)
    ops.dll.ops_aot_set_allocator(ctypes.byref(allocator))
    try:
        ops.powers(x, out, 1000)
        ops.refuses("powers", x, out, 2000, code=OUT_OF_MEMORY, saying="your allocator gave no 16384 bytes")
    finally:
        ops.dll.ops_aot_set_allocator(None)
    assert events == [(2 * 4096, 256), block.address, (16384, 256)]  # four temporaries, of which two live at once
    assert shapes(ops, "powers", x, 1000)[1] == 2 * 4096
    assert np.array_equal(out.get(), 32 * values(2000)[:1000])


@on_device
def test_a_long_function(ops, gpu):
    out = gpu.output(8)
    ops.many_steps(gpu.array(values(8)), out)
    assert np.array_equal(out.get(), -values(8))


@on_device
def test_a_graph_replays_it_and_tuning_refuses_capture(ops, gpu):
    stream, total, x, between = gpu.stream(), gpu.array(values(300)), gpu.array(values(300)), gpu.output(300)
    with gpu.capture(stream) as replay:
        ops.refuses("increase_tune", total, x, between, 300, stream=stream, code=INVALID_ARGUMENT, saying="captured")
        ops.increase(total, x, between, 300, stream=stream)
    assert np.array_equal(total.get(), values(300))
    replay()
    replay()
    assert np.array_equal(total.get(), 9 * values(300)) and np.array_equal(between.get(), 7 * values(300))


@on_device
@pytest.mark.parametrize("streams", [1, 4])
def test_threads_never_share_a_workspace(ops, gpu, streams):
    queues = [gpu.stream() for _ in range(streams)]
    inputs, outputs = [gpu.array(values(600) + k) for k in range(4)], [gpu.output(600) for _ in range(4)]

    def work(k):
        for _ in range(2 if gpu.emulated else 500):
            ops.powers(inputs[k], outputs[k], 600, stream=queues[k % streams])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert all(np.array_equal(outputs[k].get(), 32 * (values(600) + k)) for k in range(4))


@on_device
def test_tuning_leaves_the_results_of_one_call(ops, gpu):
    total, x, between = gpu.array(values(200)), gpu.array(values(200)), gpu.output(200)
    ops.increase_tune(total, x, between, 200)
    assert np.array_equal(between.get(), 3 * values(200)) and np.array_equal(total.get(), 5 * values(200))
    with gpu.capture(stream := gpu.stream()) as replay:  # it has its winners, so it is an ordinary call
        ops.increase_tune(total, x, between, 200, stream=stream)
    replay()
    assert np.array_equal(total.get(), 9 * values(200))


@on_device
def test_descriptors_of_a_result_are_restored_by_tuning(ops, gpu):
    for call in (ops.double_tiles, ops.double_tiles_tune):
        out = gpu.output((20, 16))
        call(gpu.array(values(20, 16)), out, 20)
        assert np.array_equal(out.get(), 2 * values(20, 16))


@on_device
def test_hooks_and_later_launches_follow_the_config_that_runs(ops, gpu, tmp_path):
    x, path = gpu.array(values(1000)), tmp_path / "tuning.txt"

    def parts(call):
        total, scaled = gpu.output(1), gpu.output(1)
        call(x, total, scaled, 1000)
        assert total.get() == values(1000).sum()
        return scaled.get()[0] / total.get()[0]

    assert parts(ops.split_total) == 1
    assert parts(ops.split_total_tune) == parts(ops.split_total)
    assert ops.dll.ops_aot_save_tuning(bytes(path)) == 0
    saved = path.read_text()
    (line,) = (line for line in saved.splitlines() if line.startswith("ops_split_total/total_kernel "))
    for algo, expected in ((1, 4), (0, 1)):
        path.write_text(saved.replace(line, with_winner(line, algo)))
        assert ops.dll.ops_aot_load_tuning(bytes(path)) == 0
        assert parts(ops.split_total) == parts(ops.split_total_tune) == expected


def with_winner(line, algo):
    """A line of a saved tuning, which ends in its FNV-1a checksum."""
    text, checksum = re.sub(r"algo \d", f"algo {algo}", line[:-8]), 2166136261
    for byte in text.encode():
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return f"{text}{checksum:08x}"


@on_device
def test_constants_that_a_kernel_cannot_take_fail_only_their_own_calls(ops, gpu):
    x, out = gpu.array(values(4)), gpu.output(4)
    ops.refuses("in_one_block", x, out, 3, code=NO_VARIANT, saying="ops_in_one_block/axpy_kernel")
    ops.in_one_block(x, out, 4)
    assert np.array_equal(out.get(), values(4))


@on_emulator
def test_each_key_is_timed_once(ops, gpu):
    arguments = gpu.array(values(70)), gpu.array(values(70)), gpu.output(70), 70
    gpu.launches()
    ops.increase_tune(*arguments)
    assert len(gpu.launches()) > 4
    ops.increase_tune(*arguments)
    assert len(gpu.launches()) == 4


@on_device
def test_loading_and_unloading_cover_functions_and_kernels(ops, gpu):
    x, out = gpu.array(values(16)), gpu.output(16)
    for step in (ops.unload, ops.load):
        gpu.synchronize()
        step()
        ops.powers(x, out, 16)
        ops.axpy_kernel(out, out, 16, 0.5)
        assert np.array_equal(out.get(), 16 * values(16))


@on_device
def test_a_heuristic_in_floats_keeps_its_guard(ops, gpu):
    out = gpu.output(2)
    for m, n, expected in ((9, 0, [0, 1]), (9, 2, [1, 4]), (4, 2, [0, 1]), (-9, -2, [0, 1])):
        ops.spread(out, m, n)
        assert out.get().tolist() == expected
