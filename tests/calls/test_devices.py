"""Threads, contexts, devices, graphs and architectures."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.library import NO_VARIANT, UNSUPPORTED_GPU, Library

BASICS = "tests/projects/basics"
fresh = pytest.mark.on_device(BASICS, fresh=True)
on_cards = pytest.mark.on_device(BASICS, only="emulator")


def check_add(ops, gpu, stream=None):
    x, out = gpu.array(np.arange(300), np.float32), gpu.output(300)
    ops.add(x, x, out, 300, stream=stream)
    np.testing.assert_array_equal(out.get(), 2 * np.arange(300))


def check_product(gpu, function, *algo):
    a, b = np.random.default_rng(0).integers(-2, 3, (2, 64 * 256)).astype(np.float16)
    c = gpu.output((64, 64))
    function(gpu.array(a), gpu.array(b), c, 256, *algo)
    np.testing.assert_array_equal(c.get(), a.reshape(64, 256).astype(np.float32) @ b.reshape(256, 64))


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@fresh
def test_contexts_a_b_a(ops, gpu):
    contexts = [gpu.make("cuCtxCreate_v2", 0, 0) for _ in range(2)]
    for context in [*contexts, contexts[0]]:
        gpu.call("cuCtxSetCurrent", context)
        check_add(ops, gpu)
        check_product(gpu, ops.hungry)


@fresh
def test_a_context_reset_between_calls(ops, gpu):
    for _ in range(3):
        check_product(gpu, ops.hungry)
        gpu.call("cuDevicePrimaryCtxReset_v2", 0)
        gpu.use(0)


@fresh
def test_a_stream_of_another_context(ops, gpu):
    stream, x, out = gpu.stream(), gpu.array(np.ones(16), np.float32), gpu.output(16)
    other = gpu.make("cuCtxCreate_v2", 0, 0)
    ops.add(x, x, out, 16, stream=stream)
    assert gpu.make("cuCtxGetCurrent") == other
    gpu.use(0)
    assert (out.get() == 2).all()


@fresh
def test_a_thread_with_no_context(ops, gpu):
    primary, stream = gpu.make("cuCtxGetCurrent"), gpu.stream()
    x, first, second = gpu.array(np.ones(16), np.float32), gpu.output(16), gpu.output(16)
    assert in_new_thread(lambda: ops.add(x, x, first, 16, stream=stream) or gpu.make("cuCtxGetCurrent")) is None
    assert in_new_thread(lambda: ops.add(x, x, second, 16) or gpu.make("cuCtxGetCurrent")) == primary
    assert (first.get() == 2).all() and (second.get() == 2).all()


@fresh
def test_eight_threads_make_the_first_call(ops, gpu):
    x, outs = gpu.array(np.ones(64), np.float32), [gpu.output(64) for _ in range(8)]
    add, barrier = ops.add, threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda out: (barrier.wait(), add(x, x, out, 64)), outs))
    assert all((out.get() == 2).all() for out in outs)
    if gpu.emulated:
        assert sorted(event["event"] for event in gpu.events()) == ["launch"] * 8 + ["load"]


@fresh
def test_the_first_call_is_captured_in_a_graph(ops, gpu):
    stream, x = gpu.stream(), gpu.array(np.ones(32), np.float32)
    with gpu.capture(stream) as replay:
        ops.add(x, x, x, 32, stream=stream)
    assert (x.get() == 1).all()
    for _ in range(3):
        replay()
    assert (x.get() == 8).all()


@fresh
def test_load_and_unload(ops, gpu):
    ops.unload()
    ops.load()
    if gpu.emulated:
        loads = gpu.events()
        assert {(event["event"], event["arch"]) for event in loads} == {("load", "90")}
        check_add(ops, gpu)
        assert [event["event"] for event in gpu.events()] == ["launch"]
    ops.unload()
    ops.unload()
    if gpu.emulated:
        assert [event["event"] for event in gpu.events()] == ["unload"] * len(loads)
    check_add(ops, gpu)


@fresh
def test_closing_the_library_unloads_it(project, gpu):
    dlclose = ctypes.CDLL(None).dlclose
    for _ in range(3):
        portable = Library(project, "portable")
        check_add(portable, gpu)
        assert dlclose(ctypes.c_void_p(portable.dll._handle)) == 0
        if gpu.emulated:
            assert [event["event"] for event in gpu.events()] == ["load", "launch", "unload"]


@pytest.mark.on_device(BASICS)
def test_each_thread_has_its_own_last_error(ops, gpu):
    ops.refuses("middle", gpu.output(1), 7, 0, code=NO_VARIANT, saying="'n'")
    assert in_new_thread(ops.last_error) == ""
    assert ops.last_error().startswith("ops_middle: ")


@pytest.mark.on_device(BASICS, target="portable")
def test_ptx_runs_on_a_newer_card(ops, gpu):
    check_add(ops, gpu)
    check_product(gpu, ops.product)
    if gpu.emulated:
        assert {(launch["arch"], launch["format"], launch["card"]) for launch in gpu.launches()} == {
            ("80", "ptx", "90")
        }


@pytest.mark.on_device(BASICS, only="emulator", flags="--arch 80,86,90,120,75")
def test_each_device_gets_its_own_image(ops, gpu, project):
    portable, streams, outs = Library(project, "portable"), [], []
    for device in range(5):
        gpu.use(device)
        streams.append(gpu.stream())
        outs.append(gpu.output(1, np.int32))
    for device, arch in enumerate(["80", "80", "90"]):  # the stream decides, whichever device is current
        ops.is_hopper(outs[device], stream=streams[device])
        launch = gpu.launch()
        assert (launch["device"], launch["arch"], launch["format"]) == (device, arch, "cubin")
        assert outs[device].get()[0] == (arch == "90")
    ops.refuses("is_hopper", outs[3], stream=streams[3], code=UNSUPPORTED_GPU, saying="is sm_120, .* built for 80, 90")
    portable.is_hopper(outs[3], stream=streams[3])
    assert gpu.launch()["format"] == "ptx"
    portable.refuses("is_hopper", outs[4], code=UNSUPPORTED_GPU, saying=r"is sm_75, .* built for 80\+PTX")
    portable.refuses("load", code=UNSUPPORTED_GPU, saying="sm_75")


@on_cards
@pytest.mark.parametrize(("flags", "algo"), [("--arch 80", 0), ("--arch 86", 2), ("--arch 90", 0)])
def test_the_first_config_that_fits_runs(ops, gpu, flags, algo):
    check_product(gpu, ops.product)
    launch = gpu.launch()
    assert launch["algo"] == algo
    assert (launch["shared"] > 99 * 1024) == (algo == 0)
    assert ops.product_num_algos() == 3
    ops.refuses("product_algo", None, None, None, 0, 1, code=NO_VARIANT, saying="algo 1 is left out on sm_")


@pytest.mark.on_device(BASICS, only="emulator", flags="--arch 86")
def test_no_config_fits(ops, gpu):
    ops.refuses("hungry", None, None, None, 0, code=NO_VARIANT, saying=r"\d{6} bytes of shared memory, .* has 101376")
    ops.refuses("constant_algo", None, 0, code=UNSUPPORTED_GPU, saying="built for 90")
    ops.load()
