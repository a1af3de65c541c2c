"""`_tune`. On the emulator a launch takes time in proportion to its blocks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.library import INVALID_ARGUMENT

FEATURES = "tests/projects/features"


def config_for(ops, gpu, n, function="tiles", **options):
    out = gpu.output(1, np.int32)
    getattr(ops, function)(out, gpu.output(1, np.int32), n, **options)
    return out.get()[0]


@pytest.mark.on_device(FEATURES, only="emulator", flags="--devices 2", fresh=True)
def test_the_winner_is_kept_for_its_key_and_device(ops, gpu):
    assert config_for(ops, gpu, 512, "tiles_tune", stream=gpu.stream()) == 256
    assert {launch["algo"] for launch in gpu.launches()} == {1, 2, 3}  # never the one that WHERE forbids
    assert config_for(ops, gpu, 128, "tiles_tune") == 64  # WHERE forbids 256 at this size
    ops.unload()
    # The nearest tuned key decides, by ratio. Where WHERE forbids its winner, the first config that fits runs.
    assert [config_for(ops, gpu, n) for n in (512, 128, 513, 9000, 260, 250, 64, 32)] == [
        *[256, 64],
        *[256] * 3,
        64,
        64,
        16,
    ]
    gpu.use(1)
    assert config_for(ops, gpu, 512) == 16


@pytest.mark.on_device(FEATURES, only="emulator", flags="--trace-only", fresh=True)
def test_many_keys_are_tuned_beside_launches(ops, gpu):
    out, sizes = gpu.output(1, np.int32), range(300, 340)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(function, out, out, n) for n in sizes for function in (ops.tiles_tune, ops.tiles)]
    assert [call.result() for call in calls] == [0] * 80
    for n in sizes[::2]:  # again with nothing beside it, since other launches disturb the timing
        ops.aot_retune_tiles(out, out, n)
    for n in range(400, 440):  # the table outgrows itself
        ops.tiles_tune(out, out, n)
    gpu.events()
    for n in sizes[::2]:
        ops.tiles(out, out, n)
    assert [launch["algo"] for launch in gpu.launches()] == [3] * 20


@pytest.mark.on_device(FEATURES, only="gpu", fresh=True)
@pytest.mark.parametrize("n", [4, 20000])
def test_later_calls_run_what_real_timings_picked(ops, gpu, n):
    """Other work on the card can change the winner, so tests/faults checks which wins, on a clock of its own."""
    tuned, later = gpu.output(2), gpu.output(2)
    ops.spin_tune(tuned, n)
    ops.spin(later, n)
    assert tuned.get()[0] in (8, 2, 3) and later.get()[0] == tuned.get()[0]


@pytest.mark.on_device(FEATURES, only="emulator", fresh=True)
def test_tuning_an_empty_grid_launches_nothing(ops, gpu):
    ops.affine_tune(None, None, None, None, 0)
    assert gpu.launches() == []


@pytest.mark.on_device(FEATURES)
def test_tuning_is_refused_during_capture(ops, gpu):
    stream, out, calls = gpu.stream(), gpu.output(1, np.int32), gpu.output(1, np.int32)
    with gpu.capture(stream) as replay:
        ops.refuses("tiles_tune", out, calls, 64, stream=stream, code=INVALID_ARGUMENT, saying="before the capture")
        ops.tiles(out, calls, 64, stream=stream)
    replay()
    assert calls.get()[0] == 78
    assert "This one updates calls." in ops.header


@pytest.mark.on_device("tests/projects/profiled", only="emulator", flags="--trace-only", fresh=True)
def test_tuned_keys_compete_with_a_profiles_by_distance(ops, gpu):
    """The profile has algo 1 at 1 and 256, and algo 3 at 4096. Tuning finds algo 3."""
    x, sizes = gpu.output(1), (2, 255, 300, 600)
    assert [ops.select("double", x, x, n) for n in sizes] == [1, 1, 1, 1]
    ops.double_tune(x, x, 900)
    assert [ops.select("double", x, x, n) for n in sizes] == [1, 1, 1, 3]
    ops.double_tune(x, x, 256)
    assert [ops.select("double", x, x, n) for n in sizes] == [1, 3, 3, 3]
