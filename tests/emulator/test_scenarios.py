"""The same scenarios on the emulator and on a real Hopper GPU."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from support.projects import TRITON_AOT

SCENARIOS = Path(__file__).parent / "scenarios"
CHECKS = [
    (module, name)
    for module in ("driver_rules", "results")
    for name in re.findall(r"^def check_(\w+)", (SCENARIOS / f"{module}.py").read_text(), re.MULTILINE)
]


@cache
def outcomes(build, module, emulated):
    command = [sys.executable, SCENARIOS / "harness.py", module, build]
    if emulated:
        command = [*TRITON_AOT, "emulate", "--build-dir", build, "--", *command]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1]), result.stderr


@pytest.mark.parametrize(("module", "name"), CHECKS)
@pytest.mark.parametrize("driver", ["emulator", pytest.param("real", marks=pytest.mark.gpu)])
def test_scenario(build, driver, module, name):
    failures, messages = outcomes(build, module, driver == "emulator")
    sys.stderr.write(messages)
    if failure := failures[f"check_{name}"]:
        pytest.fail(failure, pytrace=False)
