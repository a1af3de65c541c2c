"""Many launches and many loads give right sums, and memory does not grow."""

import functools
import json
import os

import pytest
from support.projects import built, run

STRESS = "tests/projects/stress"
MIB = 1 << 20


def phases(output):
    print(output)
    found = [json.loads(line) for line in output.splitlines()]
    assert [(phase["name"], phase["wrong"]) for phase in found] == [("launches", 0), ("cycles", 0)]
    return found


@functools.cache
def soaked():
    return run(built(STRESS).build_dir / "soak", 1_000_000, 1000, timeout=120).stdout


def test_a_short_soak_on_the_emulator():
    project = built(STRESS)
    assert [phase["device"] for phase in phases(project.emulate(project.build_dir / "soak", 80, 3).stdout)] == [0, 0]


@pytest.mark.gpu
@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="it needs the card to itself: run it with -n0")
@pytest.mark.parametrize(("memory", "slack"), [("heap", MIB // 2), ("resident", 8 * MIB), ("device", 2 * MIB)])
def test_a_million_launches_and_a_thousand_loads(memory, slack):
    """The heap's slack is under a byte a launch, and a fraction of one image a load."""
    assert max(phase[memory] for phase in phases(soaked())) <= slack
