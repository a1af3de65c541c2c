"""What Triton's own tools get wrong. One link holds every kernel, and the tests call it on the emulator."""

import ctypes
import shutil
import sys
import threading

import numpy as np
import pytest
from support.environments import once
from support.library import descriptor
from support.projects import REPOSITORY, TRITON_AOT, run

INVALID_VALUE, NO_BINARY_FOR_GPU = 1, 209
ONE_BLOCK = ["-g", "1, 1, 1"]
OPTIONS = ["--option", "num_ctas=2", "--option", "launch_pdl=True", "--option", "maxnreg=64"]
VARIANTS = [
    ["-n", "middle", "-s", "*i32:16, 8, i32:16, i32", *ONE_BLOCK, "-t", "cuda:80:32,cuda:90:32"],
    ["-n", "scalars", "-s", "*fp32:16, fp32, fp16, i32, i64:1", "-g", "stream / 5, one, 1"],
    ["-n", "constants", "-s", "*fp32, i32, True, None, relu, tl.float16, 0.5, -1", *ONE_BLOCK],
    ["-n", "descriptors", "-s", "tensordesc<fp32[8]>, tensordesc<fp32[8, 8]>, *fp32:16", *ONE_BLOCK, "-w", 4],
    ["-n", "pair", "-s", "(*i32, i32), i32, i32", "-g", "rows * rows / 4, columns, 1", *OPTIONS],
]
WARP_SPECIALISED = [REPOSITORY / "tests/projects/hardware/gluon_kernels.py", "-n", "two_partitions", "-w", 4]


@pytest.fixture(scope="module")
def linked(tools, gather, tmp_path_factory):
    def make(folder):
        shutil.copytree(gather / "kept", folder / "kept")
        shared = ["-t", "cuda:90:32", "--build-dir", folder / "kept", "-o", folder / "variant"]
        for flags in ([*WARP_SPECIALISED, "-s", "*i32", *ONE_BLOCK], *([tools.KERNELS, *each] for each in VARIANTS)):
            assert tools.triton_aot("compile", *shared, *flags) == 0
        headers = [*tools.headers_in(gather), *folder.glob("*.h")]
        assert tools.triton_aot("link", *headers, "-o", folder / "linked", "--prefix", "my_") == 0
        sources = [*gather.glob("[0-9]/*.c"), *folder.glob("*.c")]
        run("gcc", *tools.INCLUDES, *tools.STRICT, "-shared", "-fPIC", *sources, "-o", folder / "linked.so")

    return once(tmp_path_factory, "linked", make)


class Linked:
    """The library through ctypes. An integer is passed as 64 bits, and a float as a double."""

    def __init__(self, folder):
        self.dll = ctypes.CDLL(f"{folder}/linked.so")

    def __getattr__(self, name):
        def to_c(value):
            value = getattr(value, "address", value)
            return {int: ctypes.c_int64, float: ctypes.c_double}.get(type(value), ctypes.byref)(value)

        return lambda *arguments: self.dll[name](None, *map(to_c, arguments))

    def last_error(self, kernel):
        function = self.dll[f"{kernel}_last_error"]
        function.restype = ctypes.c_char_p
        return function().decode()


SCENARIOS = {}


def emulated(flags=""):
    """Registers a scenario. Those with the same flags for the emulator share a process."""
    return lambda scenario: SCENARIOS.setdefault(flags, []).append(scenario)


@emulated()
def floats_an_alias_and_an_argument_named_stream(ops, gpu):
    out = gpu.output(3)
    assert ops.scalars_default(out, 0.1, 2.5, 6, 1) == 0
    assert out.get().tolist() == [np.float32(0.1), 2.5, 7]


@emulated()
def a_64_bit_argument_that_must_be_1_keeps_its_width(ops, gpu):
    assert ops.scalars_default(gpu.output(3), 0.0, 0.0, 6, 2**32 + 1) == INVALID_VALUE


@emulated()
def a_hint_after_a_constant_tests_its_own_argument(ops, gpu):
    out = gpu.output(1, np.int32)
    assert ops.middle_default(out, 32, 5) == 0 and out.get()[0] == 83205
    assert ops.middle_default(out, 5, 32) == INVALID_VALUE and "n:16" in ops.last_error("middle")


@emulated()
def an_unaligned_pointer_runs_the_unhinted_variant_or_is_explained(ops, gpu):
    x, out = gpu.array(range(32), np.float32), gpu.output(16)
    for start, entry in [(0, "*fp32:16"), (1, "*fp32")]:
        assert ops.my_gather_default(x + 4 * start, out, 16, 1) == 0
        assert out.get()[0] == start + 64 and gpu.launch()["entries"]["x"] == entry
    assert ops.gather(x + 4, out, 16, 1, 1) == INVALID_VALUE and "x:16" in ops.last_error("gather")


@emulated()
def each_kernel_of_a_link_has_its_own_algos(ops, gpu):
    assert (ops.dll.gather_get_num_algos(), ops.dll.middle_get_num_algos()) == (2, 1)
    for algo_id in (-1, 1):
        assert ops.middle(gpu.output(1), 16, 0, algo_id) == INVALID_VALUE
    assert "algo_id must be 0 to 0" in ops.last_error("middle")


@emulated()
def an_empty_grid_succeeds(ops, gpu):
    assert ops.gather_default(0, 0, 0, 1) == 0 and gpu.launches() == []


@emulated()
def constants_of_every_kind_under_autotune_and_heuristics(ops, gpu):
    out = gpu.output(1)
    for n, expected in [(2, 107), (3, 7)]:
        assert ops.constants_default(out, n) == 0 and out.get()[0] == expected
        assert gpu.launch()["block"] == [32, 1, 1]


@emulated()
def host_and_device_descriptors(ops, gpu):
    row, tile, out = np.arange(8.0), np.arange(64.0).reshape(8, 8), gpu.output((8, 8))
    described = descriptor(gpu.array(row, "f4"), [8], [1]), descriptor(gpu.array(tile, "f4"), [8, 8], [8, 1])
    assert ops.descriptors_default(*described, out) == 0
    assert (out.get() == tile + row).all()


@emulated()
def eight_threads_load_once_after_an_unload(ops, gpu):
    out, barrier, results = gpu.output(1, np.int32), threading.Barrier(8), []
    assert ops.middle_default(out, 16, 0) == 0
    ops.unload_middle()
    ops.unload_middle()
    assert [event["event"] for event in gpu.events()].count("unload") == 1

    def call():
        barrier.wait()
        results.append(ops.middle_default(out, 16, 1))

    threads = [threading.Thread(target=call) for _ in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert results == [0] * 8 and out.get()[0] == 81601
    assert [event["event"] for event in gpu.events()].count("load") == 1


TWO_CARDS = "--arch 90,80 --trace-only"


@emulated(TWO_CARDS)
def two_devices_of_two_architectures(ops, gpu):
    for device, card in [(0, "90"), (1, "80"), (0, "90")]:
        gpu.use(device)
        assert ops.middle_default(gpu.output(1), 16, 0) == 0
        assert gpu.launch()["card"] == card


@emulated(TWO_CARDS)
def a_failed_load_does_not_end_the_process(ops, gpu):
    gpu.use(1)
    ops.load_gather()
    assert ops.gather_default(gpu.output(1), gpu.output(1), 1, 1) == NO_BINARY_FOR_GPU
    assert "sm_80" in ops.last_error("gather")


@emulated(TWO_CARDS)
def warp_specialisation_launches_every_warp(ops, gpu):
    assert ops.two_partitions_default(gpu.output(256)) == 0
    assert gpu.launch()["block"] == [256, 1, 1]


@emulated(TWO_CARDS)
def tuples_and_options(ops, gpu):
    assert ops.pair_default(gpu.output(1), 5, 2, 1) == 0
    launch = gpu.launch()
    assert launch["grid"] == [2, 1, 1] and launch["options"]["maxnreg"] == "64"
    assert launch["attributes"]["pdl"] and launch["attributes"]["cluster"] == [2, 1, 1]


@emulated(TWO_CARDS)
def large_grids_launch_and_impossible_ones_fail(ops, gpu):
    out = gpu.output(1)
    assert ops.pair_default(out, 5, 1024, 16384) == 0  # 2^32 programs
    assert gpu.launch()["grid"] == [2 * 262144, 16384, 1]
    for rows, columns in [(2, -1), (2, 65536), (2**16, 1), (2**17, 1)]:  # in 32 bits, the last two square to 0
        assert ops.pair_default(out, 5, rows, columns) == INVALID_VALUE and "grid" in ops.last_error("pair")
    assert gpu.launches() == []


@pytest.mark.parametrize("flags", SCENARIOS)
def test_on_the_emulator(linked, tmp_path, flags):
    emulate = [*TRITON_AOT, "emulate", "--build-dir", linked / "kept", "--trace", tmp_path / "trace", *flags.split()]
    script = f"import sys, support.remote as r; r.import_file({__file__!r}).run_scenarios(*sys.argv[1:])"
    command = [sys.executable, "-c", script, linked, tmp_path / "trace", flags]
    printed = run(*emulate, "--", *command, cwd=REPOSITORY / "tests").stdout
    assert printed.split("\n")[-2] == f"{len(SCENARIOS[flags])} ran"


def run_scenarios(folder, trace, flags):
    from support.device import Device

    ops, gpu = Linked(folder), Device(trace)
    for scenario in SCENARIOS[flags]:
        gpu.use(0)
        gpu.events()
        scenario(ops, gpu)
    print(len(SCENARIOS[flags]), "ran")


def test_cxx_calls_what_was_compiled_as_c(tools, linked, tmp_path):
    (tmp_path / "main.cpp").write_text('#include "linked.h"\nint main() { return gather_get_num_algos(); }')
    run("g++", *tools.INCLUDES, f"-I{linked}", tmp_path / "main.cpp", linked / "linked.so", "-o", tmp_path / "main")
    assert run(tmp_path / "main", check=False).returncode == 2


def test_builds_for_two_types_cannot_share_a_name(tools, gather, tmp_path, capsys):
    flags = [word.replace("fp32", "fp16") for word in tools.GATHER[0]]
    assert tools.triton_aot("compile", tools.KERNELS, "-n", "gather", *flags, "-t", "90", "-o", tmp_path / "half") == 0
    assert tools.triton_aot("link", *tools.headers_in(gather), *tmp_path.glob("*.h"), "-o", tmp_path / "linked") == 1
    assert "a call's arguments cannot show" in capsys.readouterr().err
