"""Grids and clusters that must fit the card, or the share of it that a green context has."""

import ctypes

import numpy as np
import pytest
from support.library import NO_VARIANT

HARDWARE = "tests/projects/hardware"
pytestmark = pytest.mark.on_device(HARDWARE)
SM_COUNT = 16  # the device attribute


def programs(gpu, function, *algo, stream=None):
    out = gpu.output(4096, np.int32)
    function(out, *algo, stream=stream)
    gpu.call("cuStreamSynchronize", stream)
    return out.get()[0]


def green_context(gpu):
    """Its handle, and its number of SMs."""
    whole, share = ((ctypes.c_uint32 * 36)() for _ in range(2))
    gpu.call("cuDeviceGetDevResource", 0, whole, 1)
    gpu.call("cuDevSmResourceSplitByCount", share, ctypes.byref(ctypes.c_uint(1)), whole, 0, 0, min(16, whole[24] // 2))
    assert 0 < share[24] < whole[24]
    return gpu.make("cuGreenCtxCreate", gpu.make("cuDevResourceGenerateDesc", share, 1), 0, 1), share[24]


@pytest.mark.on_device(HARDWARE, fresh=True)
def test_a_green_contexts_stream_has_its_own_sms(ops, gpu):
    (green, sms), before = green_context(gpu), gpu.make("cuCtxGetCurrent")
    stream = gpu.make("cuGreenCtxStreamCreate", green, 1, 0)
    assert programs(gpu, ops.one_for_each_sm, stream=stream) == sms
    assert programs(gpu, ops.one_for_each_sm) == gpu.make("cuDeviceGetAttribute", SM_COUNT, 0)
    assert programs(gpu, ops.all_at_once, stream=stream) == 16 * sms
    assert programs(gpu, ops.all_at_once_tune, stream=stream) <= 16 * sms
    source, out = gpu.array([5], np.float32), gpu.output(512)
    ops.fill_slowly(out, source, 0, stream=stream)  # with scratch memory
    gpu.call("cuStreamSynchronize", stream)
    assert (out.get() == 5).all()
    assert gpu.make("cuCtxGetCurrent") == before


@pytest.mark.on_device(HARDWARE, only="emulator", flags="--driver-version 12080 --arch 80", target="orin")
def test_a_driver_whose_older_call_refuses_green_streams(ops, gpu):
    green, sms = green_context(gpu)
    stream = gpu.make("cuGreenCtxStreamCreate", green, 1, 0)
    assert gpu.status("cuStreamGetCtx", stream, ctypes.byref(ctypes.c_void_p())) == 801
    assert programs(gpu, ops.one_for_each_sm, stream=stream) == sms


@pytest.mark.on_device(HARDWARE, only="emulator", flags="--driver-version 12000 --arch 80", target="orin")
def test_a_driver_without_green_contexts(ops, gpu):
    assert programs(gpu, ops.one_for_each_sm, stream=gpu.stream()) == 4


def test_a_green_context_that_is_current(ops, gpu):
    green, sms = green_context(gpu)
    gpu.call("cuCtxSetCurrent", gpu.make("cuCtxFromGreenCtx", green))
    assert programs(gpu, ops.one_for_each_sm) == sms
    assert programs(gpu, ops.one_for_each_sm, stream=gpu.stream()) == sms


@pytest.mark.parametrize("algo", [0, 1, 2])
@pytest.mark.parametrize("share", ["the card", "a green context"])
def test_the_documented_cooperative_grid_fits(ops, gpu, algo, share):
    green, sms = green_context(gpu) if share != "the card" else (None, gpu.make("cuDeviceGetAttribute", SM_COUNT, 0))
    stream = gpu.make("cuGreenCtxStreamCreate", green, 1, 0) if green else gpu.stream()
    count, out = programs(gpu, ops.all_at_once_algo, algo, stream=stream), gpu.output(4096, np.int32)
    assert count * 2**algo >= sms
    with gpu.capture(stream) as replay:
        ops.all_at_once_algo(out, algo, stream=stream)
    replay()
    gpu.call("cuStreamSynchronize", stream)
    assert out.get()[0] == count


def check_clusters(ops, gpu, sizes):
    assert programs(gpu, ops.large_clusters) == sizes[0]
    selected = ops.select("large_clusters", None)
    assert ops.constant_of("large_clusters", selected, "num_ctas") == sizes[0]
    ops.refuses("large_clusters_algo", None, 0, code=NO_VARIANT, saying="num_ctas is 32, and no card runs")
    assert programs(gpu, ops.large_clusters_tune) in sizes
    ops.load()


@pytest.mark.on_device(HARDWARE, fresh=True)
def test_a_cluster_that_no_card_runs_is_passed_over(ops, gpu, project):
    check_clusters(ops, gpu, [16, 1])
    assert any("algo 0 cannot run on sm_90" in text for text in project.kernel("large_clusters").builds[0].notices)


@pytest.mark.on_device(HARDWARE, only="emulator", target="small_clusters", flags="--arch 120")
def test_a_cluster_that_this_card_refuses_is_passed_over(ops, gpu):
    check_clusters(ops, gpu, [1])
    ops.refuses("large_clusters_algo", None, 1, code=912, saying="INVALID_CLUSTER_SIZE")
