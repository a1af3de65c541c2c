"""Functions under the sanitizers, against a fake driver. The program checks for leaks and retries each failed call."""

import importlib.util
import re

import pytest
from support.library import OUT_OF_MEMORY
from support.projects import REPOSITORY, Project, built, run

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="tracing needs torch")
RIG = "tests/functions/samples"


def scenario(kind, name="cuda", project=None):
    folder = (project or built(RIG)).build_dir
    output = run(folder / f"{name}_program", folder / f"{name}.so", kind, timeout=120).stdout
    return [line.split("\t") for line in output.splitlines()]


def test_every_driver_call_fails_in_turn():
    faults = scenario("driver-calls")
    print(len(faults), "faults")
    for symbol, status, message in faults:
        if status != "0":
            assert status == "999" and message.startswith("ops_brief") and f"{symbol} failed with INJECTED" in message
    reported = {symbol for symbol, status, _ in faults if status != "0"}
    assert {"cuLaunchKernel", "cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemcpyDtoDAsync_v2"} <= reported
    assert "cuLaunchKernel" not in {symbol for symbol, status, _ in faults if status == "0"}


def test_every_allocation_fails_in_turn():
    faults = scenario("allocations")
    print(len(faults), "faults")
    for _, status, message in faults:
        assert int(status) == OUT_OF_MEMORY and re.fullmatch(r"ops_[\w/#]+: the host is out of memory\.", message)
    assert {"ops_brief", "ops_brief/tuned_put", "ops_lengthy"} <= {message.partition(":")[0] for *_, message in faults}


def test_a_call_allocates_nothing_on_the_host_and_takes_no_lock():
    first, later = scenario("hot-path")
    assert "0" not in first and later == ["0", "0"]


def test_threads_mix_calls_tuning_and_unloading():
    assert scenario("threads") == [["done"]]


@pytest.mark.exhaustive
def test_threads_have_no_races(tmp_path):
    project = Project(REPOSITORY / RIG, tmp_path)
    project.configure("-DRACES=ON")
    project.build("--target", "races", "races_program")
    assert scenario("threads", "races", project) == [["done"]]
