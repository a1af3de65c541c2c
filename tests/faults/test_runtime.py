"""The runtime under the sanitizers, against a fake driver. The programs check for leaks and retry each failed call."""

import re
import shutil
import tempfile

import pytest
from support.library import DAMAGED_IMAGE, INVALID_ARGUMENT, NO_DRIVER, OUT_OF_MEMORY
from support.projects import built, run

from triton_aot_build.support.locations import RUNTIME_DIR

RIG = "tests/faults/samples"
UNSUPPORTED_PTX_VERSION = 222
each_vendor = pytest.mark.parametrize("vendor", ["cuda", "hip"])
before_main_or_not = pytest.mark.parametrize("before_main", [False, True], ids=["loaded late", "loaded before main"])

# What only TritonAOT::driver calls, and what puts a failure into words.
NEVER_FAILED = {"synchronize", "allocate", "free_memory", "copy_to_device", "copy_to_host"}
NEVER_FAILED |= {"error_name", "error_string", "take_error"}
# For drivers with no green contexts, and for cooperative clusters, which AMD cannot build.
NEVER_NEEDED = {"stream_context", "cluster_occupancy"}
# No kernel for AMD asks for scratch memory.
SCRATCH = {"set_pool_attribute"}
# Tidying up once tuning has its result; a question with a slower answer; a config that tuning then passes over.
HARMLESS = {"destroy_graph", "destroy_graph_instance", "destroy_event", "destroy_stream", "synchronize_stream"}
HARMLESS |= {"get_context", "stream_device"}
# Tuning can do without memory for a flush.
HARMLESS_IN_TUNING = {"create_pool", "destroy_pool", "allocate_from_pool", "free_on_stream"}


def scenario(name, *arguments, library=None, env=None):
    folder = built(RIG).build_dir
    with tempfile.TemporaryDirectory() as scratch:
        command = folder / f"{name}_program", library or folder / f"{name}.so", *arguments
        output = run(*command, env={"TUNING_FILE": f"{scratch}/tuning.txt"} | (env or {}), timeout=120).stdout
    return [line.split("\t") for line in output.splitlines()]


def loading(name, before_main):
    return {"LOAD_BEFORE_MAIN": built(RIG).build_dir / f"{name}.so"} if before_main else {}


def driver_functions(vendor):
    """Our name for each of the driver's symbols."""
    return {
        symbol: name for name, symbol in re.findall(r"X\((\w+), (\w+),", (RUNTIME_DIR / f"stub_{vendor}.h").read_text())
    }


@each_vendor
def test_every_driver_call_fails_in_turn(vendor):
    names, faults = driver_functions(vendor), scenario(vendor, "driver-calls")
    print(len(faults), "faults")
    for symbol, status, message, tuning in faults:
        if status == "0":
            assert names[symbol] in HARMLESS or (tuning == "1" and names[symbol] in HARMLESS_IN_TUNING)
        elif symbol == "hipGetStreamDeviceId":  # it has no status to return
            assert int(status) == INVALID_ARGUMENT and "does not know the stream" in message
        else:
            assert status == "999" and f"{symbol} failed with INJECTED (999): as asked." in message
    reached = {names[symbol] for symbol, *_ in faults}
    assert reached == set(names.values()) - NEVER_FAILED - NEVER_NEEDED - (SCRATCH if vendor == "hip" else set())


@each_vendor
def test_every_allocation_fails_in_turn(vendor):
    faults = scenario(vendor, "allocations")
    print(len(faults), "faults")
    assert len(faults) > 20
    for _, status, message, _ in faults:
        assert int(status) == OUT_OF_MEMORY and re.fullmatch(r"ops_\w+: the host is out of memory\.", message)


@pytest.mark.parametrize(("vendor", "needed"), [("cuda", "CUDA 12.0 or later"), ("hip", "ROCm 6.0 or later")])
def test_a_driver_that_lacks_any_entry_point_says_what_is_needed(vendor, needed):
    faults = scenario(vendor, "symbols")
    assert [symbol for symbol, *_ in faults] == list(driver_functions(vendor))
    for symbol, status, message, _ in faults:
        if re.search("GreenCtx|cuStreamGetCtx_v2", symbol):  # they came after CUDA 12.0
            assert status == "0"
        else:
            assert int(status) == NO_DRIVER and f"too old: it lacks {symbol}." in message and needed in message


@pytest.mark.on_device(
    "tests/emulator/kernels", only="emulator", target="old", flags="--arch 90 --driver-version 12000"
)
def test_a_driver_too_old_for_an_image_says_what_is_needed(ops, gpu):
    needed = r"needs a driver for CUDA 1\d\.\d+ and this one is for 12\.0: upgrade it"
    ops.refuses("where_am_i", (1,), gpu.output(1), code=UNSUPPORTED_PTX_VERSION, saying=needed)


@each_vendor
@pytest.mark.parametrize("place", [0, 0.5, 1], ids=["header", "middle", "checksum"])
def test_a_damaged_image_fails_its_own_kernel_alone(vendor, place, tmp_path):
    project = built(RIG)
    image = project.kernel("described", vendor).builds[0].variants()[0].binary.images[0]
    extent = project.manifest(vendor).extents[image.sha256]
    library = shutil.copy(project.build_dir / f"{vendor}.so", tmp_path / "damaged.so")
    content = bytearray(library.read_bytes())
    start = content.index((project.folder(vendor) / "images.bin").read_bytes()) + extent.offset
    content[start + int(place * (extent.size - 1))] ^= 1
    library.write_bytes(content)
    failures = [each for each in scenario(vendor, "once", library=library) if each[0] != "0"]
    message = "ops_described: an image inside the library is damaged. Reinstall or rebuild it."
    assert failures == [[str(DAMAGED_IMAGE), message]] * 2  # its launch, and ops_load


@each_vendor
def test_a_launch_allocates_nothing_and_takes_no_lock(vendor):
    (first,), (later,) = scenario(vendor, "hot-path")
    assert all(map(int, first.split()))
    assert later == "0 0"


@pytest.mark.parametrize(
    ("name", "kind", "openings"),
    [
        *((name, "threads", 3) for name in ("cuda", "hip", "races")),
        *((name, "many-threads", 1) for name in ("cuda", "races")),
    ],
)
def test_threads_mix_every_call_while_the_library_is_opened_and_closed(name, kind, openings):
    assert scenario(name, kind, openings) == [[str(3200 * openings)]]


@pytest.mark.parametrize("name", ["cuda", "races"])
@before_main_or_not
def test_a_program_may_exit_while_threads_launch(name, before_main):
    assert scenario(name, "exit", env=loading(name, before_main)) == [["leaving"]]


@before_main_or_not
@pytest.mark.parametrize(("then_unload", "output"), [(0, []), (1, [[str(INVALID_ARGUMENT)]])])
def test_a_signal_handler_may_exit_during_a_launch(before_main, then_unload, output):
    assert scenario("cuda", "signal", then_unload, env=loading("cuda", before_main)) == output


@pytest.mark.parametrize(
    ("moment", "before_main"),
    [("init", False), ("load", False), ("launch", False), ("launch", True), ("launch 1", False), ("launch 1", True)],
)
def test_a_child_of_fork_waits_for_no_thread_of_its_parent(moment, before_main):
    env = loading("cuda", before_main) | {"ASAN_OPTIONS": "detect_leaks=0"}  # it would look for the lost threads
    ((*statuses, message),) = scenario("cuda", *f"fork-in-{moment}".split(), env=env)
    assert statuses == ["0", "3", "3"] and "was forked after the driver had started" in message


def test_a_child_of_fork_may_make_the_first_call():
    assert scenario("cuda", "fork-first") == [["0"]]


@pytest.mark.parametrize("microseconds", [2, 5000])
@pytest.mark.parametrize("kind", ["tuning", "tuning-on-a-full-card"])
def test_the_fastest_wins_for_short_and_long_kernels(kind, microseconds):
    assert scenario("cuda", kind, microseconds) == [["32"], ["64"]]


@pytest.mark.parametrize("name", ["cuda", "races"])
def test_an_allocator_may_call_the_library(name):
    ((status, message),) = scenario(name, "allocator")
    assert int(status) == INVALID_ARGUMENT and "allocator" in message


@pytest.mark.parametrize(
    ("name", "marks"), [("cuda", ["__asan_report", "__ubsan_handle"]), ("races", ["__tsan_atomic", "__tsan_read"])]
)
def test_the_rig_sees_all_of_the_runtime(name, marks):
    """A target's sanitizer flags reach our C, and it has no way to allocate or wait but those that are counted."""
    folder = built(RIG).build_dir
    (runtime,) = (path for path in folder.glob("CMakeFiles/**/runtime.c.o") if f"/{name}.triton-aot/" in str(path))
    needed = run("nm", "--undefined-only", "--just-symbols", runtime).stdout.split()
    assert all(any(symbol.startswith(mark) for symbol in needed) for mark in marks)
    ours = [symbol for symbol in needed if not re.match(r"__(a|ub|t)san", symbol)]
    risky = {
        symbol for symbol in ours if re.search(r"alloc|memalign|dup|mmap|_lock|lock$|wait|once|exit|abort", symbol)
    }
    risky -= {"flock"}  # saving a tuning file takes it, and never blocks in it
    risky -= {"pthread_once"}  # round one getenv, which cannot fail
    assert risky == {"calloc", "pthread_mutex_lock", "pthread_mutex_trylock", "pthread_mutex_unlock", "__cxa_atexit"}
