"""What a library that was built with a profile launches."""

import numpy as np
import pytest
from support.device import hints
from support.library import NO_VARIANT
from support.projects import built

PROFILED = "tests/projects/profiled"
emulated = pytest.mark.on_device(PROFILED, only="emulator", flags="--trace-only")


def block_of(launch):
    return int(launch["entries"]["BLOCK"])


def algos(name, target="ops"):
    (build,) = built(PROFILED).kernel(name, target).builds
    return [sorted({instance.algo for instance in case.instances}) for case in build.cases]


@emulated
def test_a_recorded_call_gets_its_config_and_specialisation(ops, gpu):
    x = gpu.output(65540)
    for arguments, block, assumed in [
        ((x, x, 1), 128, {"x": "16", "out": "16", "n": "1"}),
        ((x + 4, x, 256), 128, {"out": "16", "n": "16"}),
        ((x, x, 4096), 512, {"x": "16", "out": "16", "n": "4"}),  # which compiles to the same image as n:16
    ]:
        ops.double(*arguments)
        launch = gpu.launch()
        assert (block_of(launch), hints(launch)) == (block, assumed)


@emulated
def test_other_calls_get_the_nearest_winner_by_ratio(ops, gpu):
    x = gpu.output(1)
    for n, block in [(2, 128), (1000, 128), (1100, 512), (2**30, 512)] * 2:
        ops.double(x, x, n)
        assert block_of(gpu.launch()) == block, n


@emulated
def test_a_recorded_variant_takes_no_call_from_a_better_one(ops, gpu):
    x = gpu.output(1)
    ops.double(x, x, 256)
    assert hints(gpu.launch()) == {"x": "16", "out": "16", "n": "4"}


@pytest.mark.on_device(PROFILED)
def test_calls_unlike_any_recorded_give_right_results(ops, gpu):
    for n in (1, 3, 256, 1101):
        values = np.arange(n + 1, dtype=np.float32)
        out = gpu.output(n + 2)
        ops.double(gpu.array(values) + 4, out + 4, n)
        assert out.get().tolist() == [77, *(2 * values[1:]), 77]
        for value in (1, 2):
            out = gpu.output(n + 1, np.int32)
            ops.fill(out, n, value)
            assert out.get().tolist() == [value] * n + [77]


@emulated
def test_a_dropped_config_keeps_its_number(ops, gpu):
    x = gpu.output(1)
    assert ops.double_num_algos() == 4
    ops.double_algo(x, x, 16, 3)
    assert block_of(gpu.launch()) == 512
    ops.refuses("double_algo", x, x, 16, 2, code=NO_VARIANT, saying="profile")


@emulated
def test_winners_with_the_calls_heuristic_values_come_first(ops, gpu):
    out = gpu.output(1, np.int32)
    for n, block in [(1024, 128), (5000, 256), (1025, 256), (5120, 128)]:
        ops.fill(out, n, 1)
        assert block_of(gpu.launch()) == block, n


@emulated
def test_winners_at_one_key_are_told_apart_by_their_heuristic_values(ops, gpu):
    out = gpu.output(1, np.int32)
    for n, block in [(7, 128), (5000, 256)] * 2:
        ops.mark(out, n)
        assert block_of(gpu.launch()) == block, n


@emulated
def test_where_overrules_a_winner(ops, gpu):
    x = gpu.output(1)
    for name, n, block in [("limited", 256, 64), ("limited", 4096, 512), ("forbidden", 4096, 128)]:
        getattr(ops, name)(x, x, n)
        assert block_of(gpu.launch()) == block, (name, n)


@pytest.mark.on_device(PROFILED, target="ampere", only="emulator")
@pytest.mark.parametrize(("flags", "depth"), [("--trace-only --arch 80", "1024"), ("--trace-only --arch 86", "32")])
def test_a_smaller_card_still_has_a_config(ops, gpu, flags, depth):
    x = gpu.output(1)
    ops.product(x, x, x, 32)
    assert gpu.launch()["entries"]["K"] == depth


def test_only_configs_that_others_cover_are_dropped():
    assert algos("double") == [[1, 3]]
    assert algos("fill") == [[1, 2], [0]]  # VALUE=2 was never recorded
    assert algos("limited") == [[0, 1, 3]]
    assert algos("forbidden") == [[1]]
    assert algos("gridless") == [[0, 1, 2, 3]]
    assert algos("product", "ampere") == [[0, 2]]
