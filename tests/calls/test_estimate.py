"""SELECT estimate: what the model reads from compiled code, and what a library picks with it."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.library import descriptor
from support.projects import TRITON_AOT, built, run

from triton_aot_build.model import estimate
from triton_aot_build.spec import expressions

PROJECT = "tests/projects/estimate"
EMULATED_CARD, H100 = estimate.Card(4, 227 * 1024), estimate.Card(132, 227 * 1024)
traced = pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only --arch 90")


def value_of(text, known):
    return expressions.fold(expressions.parse(text), known).value


def ranked_in_python(project, name, card, arch="90", **sizes):
    """The algo that the Python copy of the model picks."""
    build = next(each for each in project.kernel(name).builds if each.arch.name == arch)
    rounded, times = {key: estimate.rounded(size) for key, size in sizes.items()}, {}
    for instance in build.cases[0].instances:
        if all(value_of(check.expression, sizes) == check.value for check in instance.checks):
            binary = next(each.binary for each in instance.variants if holds(each, sizes))
            of_card = {"num_sms": card.num_sms, "occupancy": estimate.occupancy(binary, build.arch, card.shared_memory)}
            grid = [value_of(axis, rounded | of_card) for axis in instance.grid]
            times[instance.algo] = estimate.cycles(binary, build.arch, card, grid, rounded)
    return min(times, key=times.get)


def holds(variant, sizes):
    promised = {name: getattr(entry, "promise", 0) for name, entry in variant.entries.items() if name in sizes}
    return all(sizes[name] == 1 if hint == 1 else sizes[name] % (hint or 1) == 0 for name, hint in promised.items())


def work_of(name, algo):
    instance = next(each for each in built(PROJECT).kernel(name).builds[-1].cases[0].instances if each.algo == algo)
    return instance.variants[0].binary.work


def test_a_matrix_products_work_is_counted():
    (loop,) = (stage for stage in work_of("product", 1) if stage.trips != "1")
    assert [value_of(loop.trips, {"K": k}) for k in (0, 32, 4096)] == [0, 1, 128]
    assert (loop.group_flops, loop.warp_flops, loop.loaded_bytes) == (2 * 64 * 64 * 32, 0, 2 * 64 * 32 * 2)
    assert (loop.waits, loop.ahead) == (0, 2)
    assert sum(stage.stored_bytes for stage in work_of("product", 1)) == 64 * 64 * 4
    assert sum(stage.warp_flops for stage in work_of("product", 2)) == 2 * 16 * 32 * 32


def test_trips_follow_each_kind_of_loop_and_branch():
    known = {"sizes[0]": 100, "sizes[1]": 50, "repeats": 3, "tiles.shape[0]": 21}
    known |= {"_program_id[0]": 1, "_num_programs[0]": 4}
    trips = {stage.stored_bytes // 4: value_of(stage.trips, known) for stage in work_of("loops", 0)}
    assert {size: count for size, count in trips.items() if size} == {32: 7, 64: 1024 // 16, 128: 3 * 4, 256: 1, 512: 5}


def test_small_products_get_small_tiles_and_large_ones_large():
    shapes = [(1, 4096, 4096), (512, 1024, 1024), (8192, 8192, 4096)]
    picked = [ranked_in_python(built(PROJECT), "product", H100, M=m, N=n, K=k) for m, n, k in shapes]
    assert picked == [2, 1, 0]


def test_the_build_says_what_an_untuned_call_runs():
    project = built(PROJECT)
    (project.folder() / "kernels.c").unlink()  # so that it is generated again
    said = [line for line in project.build().stdout.splitlines() if "first config" in line]
    assert [(line.partition(":")[0], "spills" in line) for line in said] == [
        ("ops_centre_first", True),
        ("ops_centre_unsaid", False),
        ("ops_centre_unsaid", True),
    ]
    assert "Add SELECT estimate" in said[1] and "algo 1 spills none" in said[2]


def test_inspect_shows_what_the_model_knows():
    inspect = *TRITON_AOT, "inspect", built(PROJECT).build_dir, "--kernel", "product", "--arch", "90"
    assert re.search(r"cdiv\(K, 32\), 0\) times: .*262144 tensor-core flops, 8192 bytes loaded", run(*inspect).stdout)
    (kernel,) = json.loads(run(*inspect, "--json").stdout)["libraries"][0]["kernels"]
    variant = kernel["builds"][0]["variants"][1]
    assert kernel["select"] == "estimate" and variant["occupancy"] > 1
    assert [stage["cycles"]["tensor"] for stage in variant["work"]] == [0, 64]


@traced
def test_the_library_and_python_agree(ops, gpu, project):
    rng, x = random.Random(0), gpu.output(4096)

    def size(largest):
        return int(largest ** rng.random())

    calls = []
    for _ in range(60):
        m, n, k, count = size(3000), 16 * size(200), 32 * size(200), size(100)
        length = rng.choice([1, 16, 1024]) * size(50)
        calls += [("product", [x, x, x, m, n, k], {"M": m, "N": n, "K": k})]
        calls += [("prefix_sums", [x, x, length, count], {"n": length, "count": count})]
        tiles = descriptor(x, (k, 64), (64, 1))
        calls += [("loops", [x, x, tiles, m, n], {"sizes[0]": m, "sizes[1]": n, "tiles.shape[0]": k, "repeats": 3})]
    expected = [ranked_in_python(project, name, EMULATED_CARD, **sizes) for name, _, sizes in calls]
    assert len({(name, algo) for (name, _, _), algo in zip(calls, expected, strict=True)}) >= 6
    gpu.events()
    for name, arguments, _ in calls * 2:  # the second time from the memo
        getattr(ops, name)(*arguments)
    assert [launch["algo"] for launch in gpu.launches()] == expected * 2


@pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only --arch 80,90")
def test_each_card_has_its_own_estimate(ops, gpu, project):
    shapes, picked = [(m, n, 512) for m in (16, 48, 128, 200, 512) for n in (64, 128, 256, 1024)], {}
    for device, arch, shared_memory in ((0, "80", 163 * 1024), (1, "90", 227 * 1024)):
        gpu.use(device)
        x, card = gpu.output(4096), estimate.Card(4, shared_memory)
        for shape in shapes:
            ops.product(x, x, x, *shape)
        picked[arch] = [launch["algo"] for launch in gpu.launches()]
        assert picked[arch] == [ranked_in_python(project, "product", card, arch, M=m, N=n, K=k) for m, n, k in shapes]
    assert picked["80"] != picked["90"]


@traced
def test_the_pick_does_not_depend_on_earlier_calls(ops, gpu, project):
    """Neighbours share an entry of the memo, unless a condition tells them apart."""
    x, lengths = gpu.output(4096), [65536 - 16, 65536, 65536 - 32, 65535, 65536]
    gpu.events()
    for n in lengths:
        ops.prefix_sums(x, x, n, 4)
    assert [launch["algo"] for launch in gpu.launches()] == [0, 1, 0, 0, 1]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda m: ops.product(x, x, x, m, 64, 256), range(1, 300)))
    expected = [ranked_in_python(project, "product", EMULATED_CARD, M=m, N=64, K=256) for m in range(1, 300)]
    assert sorted(launch["algo"] for launch in gpu.launches()) == sorted(expected)


@traced
def test_a_config_whose_grid_is_too_large_is_passed_over(ops, gpu):
    x, most = gpu.output(4096), 65535 * 1024
    gpu.events()
    for n in (4096, most, most + 16, most, 0):
        ops.centre(x, n)
    assert [launch["algo"] for launch in gpu.launches()] == [1, 1, 0, 1]


@traced
def test_without_the_keyword_the_first_config_runs(ops, gpu):
    x = gpu.output(4096)
    gpu.events()
    for function in (ops.centre_unsaid, ops.centre_first, ops.centre):
        function(x, 4096)
    assert [launch["algo"] for launch in gpu.launches()] == [0, 0, 1]


@pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only --arch 90", fresh=True)
def test_a_tuned_winner_outranks_the_estimate(ops, gpu):
    x = gpu.output(4096)
    ops.centre_tune(x, 1 << 20)  # the emulator's time goes by blocks, so the config that spills wins
    gpu.events()
    for n in (1 << 20, 4096):
        ops.centre(x, n)
    assert [launch["algo"] for launch in gpu.launches()] == [0, 1]


@pytest.mark.on_device(PROJECT, only="emulator", flags="--trace-only --arch 90", fresh=True)
def test_the_estimate_stands_in_for_a_winner_that_cannot_run(ops, gpu):
    x = gpu.output(4096)
    ops.bounded_tune(x, 1 << 16)
    gpu.events()
    for n in (1 << 16, (1 << 16) + 16):
        ops.bounded(x, n)
    assert [launch["constants"]["BLOCK"] for launch in gpu.launches()] == ["8192", "1024"]


@pytest.mark.on_device(PROJECT)
@pytest.mark.parametrize("m", [1, 100, 300])
def test_results_are_right(ops, gpu, m):
    a, b = (np.random.default_rng(m).integers(-3, 4, shape).astype(np.float16) for shape in ((m, 64), (64, 256)))
    c = gpu.output((m, 256))
    ops.product(gpu.array(a), gpu.array(b), c, m, 256, 64)
    np.testing.assert_array_equal(c.get(), a.astype(np.float32) @ b)
