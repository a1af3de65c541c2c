import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.projects import TRITON_AOT, built

HERE = Path(__file__).parent


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    trace: list[dict]

    def events(self, name):
        return [record for record in self.trace if record["event"] == name]


@pytest.fixture(scope="session")
def build():
    return built("tests/emulator/kernels").build_dir


@pytest.fixture
def command_line(build, monkeypatch):
    """`triton-aot emulate` for that build. Its Python programs can import the scenarios' harness."""
    monkeypatch.setenv("SCENARIO_BUILD", str(build))
    monkeypatch.setenv("PYTHONPATH", str(HERE / "scenarios"), prepend=":")
    return [*TRITON_AOT, "emulate", "--build-dir", str(build)]


@pytest.fixture
def emulate(command_line, tmp_path):
    def run(*program, flags=()):
        trace = tmp_path / "trace.jsonl"
        command = [*command_line, "--trace", str(trace), *flags, "--", *map(str, program)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        records = [json.loads(line) for line in trace.read_text().splitlines()] if trace.exists() else []
        return Run(result.returncode, result.stdout, result.stderr, records)

    return run


@pytest.fixture
def script(emulate):
    """Runs Python with the harness's names in scope, and requires that it succeeds."""

    def run(code, *flags):
        preamble = "from ctypes import *\nimport numpy as np\nfrom harness import *\nfrom driver_rules import *\n"
        indented = f"{preamble}if True:\n{code}" if code.startswith("\n") else preamble + code
        result = emulate(sys.executable, "-c", indented, flags=flags)
        assert result.status == 0, result.stderr
        return result

    return run
