"""The command itself: its flags, its trace, and the processes and files that it must not leave."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("code", "status"), [("exit 0", 0), ("exit 37", 37), ("kill -TERM $$", 143)])
def test_the_exit_status_is_the_programs(emulate, code, status):
    result = emulate("sh", "-c", f"echo $TRITON_AOT_EMULATED; {code}")
    assert (result.status, result.stdout, result.stderr) == (status, "1\n", "")


@pytest.mark.parametrize(
    ("flags", "program", "message"),
    [
        ([], [], "no program to emulate"),
        ([], ["./missing"], "cannot run './missing'"),
        (["--arch=95"], ["true"], "unknown architecture '95'"),
        (["--arch=80,90", "--devices=3"], ["true"], "names 2 cards, but --devices is 3"),
        (["--arch=90,gfx942"], ["true"], "mixes NVIDIA and AMD"),
        (["--devices=0"], ["true"], "cannot emulate 0 devices"),
        (["--driver-version=12"], ["true"], "12080 for CUDA 12.8"),
        (["--build-dir=missing"], ["true"], "no Triton kernels have been built"),
        (["--trace=missing/trace"], ["true"], "cannot write the trace"),
    ],
)
def test_bad_input(emulate, flags, program, message):
    result = emulate(*program, flags=flags)
    assert result.status != 0 and message in result.stderr and "Traceback" not in result.stderr


def test_the_default_card_fits_the_build(build, script, command_line, tmp_path):
    for library, card in (("old", "90"), ("amd", "gfx942")):
        (tmp_path / library).mkdir()
        subprocess.run(["cp", "-r", build / f"{library}.triton-aot", tmp_path / library], check=True)
        command_line[-1] = str(tmp_path / library)
        result = script(f"kernel('where_am_i', None, library='{library}')", "--trace-only")
        assert result.events("launch")[0]["card"] == card


def test_the_trace(script):
    result = script(
        """
        start(1)
        x, stream = Buffer(np.zeros(1024, np.int32)), make("cuStreamCreate", 0)
        kernel("dependent", x, x, grid=(3,), stream=stream)
        kernel("scalars", x, float("inf"), 42.0, -1.5, c_double(0.1), c_int64(-5), c_uint64(2**63), -3, 1)
        ok("cuLibraryUnload", load()[0])
        print(x.address, stream.value)
        """,
        "--trace-only",
        "--arch=80,90",
    )
    address, stream = map(int, result.stdout.split())
    events = [record["event"] for record in result.trace]
    assert events == ["load", "launch", "load", "launch", "load", "unload", "exit"]
    cluster, scalars = result.events("launch")
    expected = {
        "kernel": "dependent",
        "arch": "90",
        "algo": 0,
        "device": 1,
        "stream": stream,
        "grid": [6, 1, 1],
        "block": [128, 1, 1],
        "entries": {"x": "*i32:16", "out": "*i32:16"},
        "attributes": {"cooperative": False, "pdl": True, "cluster": [2, 1, 1], "cluster_policy": 1},
    }
    assert {key: cluster[key] for key in expected} == expected
    assert list(scalars["arguments"].values()) == [address, "inf", 42, -1.5, 0.1, -5, 2**63, -3, True]
    assert [result.trace[-1][key] for key in ("libraries", "allocations", "streams", "pools")] == [2, 1, 1, 0]


def test_a_trace_that_cannot_be_written_fails_the_command_but_not_the_program(emulate):
    launch = "from harness import *; start(); print(try_kernel('where_am_i', None))"
    result = emulate(sys.executable, "-c", launch, flags=["--trace-only", "--trace=/dev/full"])
    assert (result.status, result.stdout) == (1, "0\n")
    assert "cannot write the trace '/dev/full'" in result.stderr and "Traceback" not in result.stderr


def test_injected_faults(script, monkeypatch):
    monkeypatch.setenv("TRITON_AOT_EMULATE_FAIL", "cuMemAlloc_v2:2:2,*:7")
    result = script("start(); print([allocation_status() for _ in range(5)])")
    assert result.stdout == "[0, 2, 0, 999, 0]\n"
    assert result.events("exit")[0]["calls"] == 8


def test_with_no_cache_nothing_is_left(emulate, monkeypatch, tmp_path):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TRITON_AOT_CACHE_DIR", "off")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    result = emulate(sys.executable, "-c", "from harness import *; start()")
    assert result.status == 0 and len(result.events("exit")) == 1
    assert not list((tmp_path / "temporary").iterdir())


def test_only_running_a_kernel_needs_triton_and_numpy(command_line, tmp_path):
    launch = "from harness import *; start(); print(try_kernel('where_am_i', None))"
    watched = (
        "import sys; sys.modules['numpy'] = None; from triton_aot_build.cli import main\n"
        "try: main()\nfinally: print('triton' in sys.modules)"
    )
    command = [sys.executable, "-c", watched, *command_line[3:], "--", sys.executable, "-c", launch]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "801\nFalse\n" and "pip install 'triton-aot-build[emulator]'" in result.stderr


ENDLESS = """
import numpy as np
from harness import *
start()
print(os.getpid(), flush=True)
print(try_kernel("endless", Buffer(np.zeros(2, np.int32))), flush=True)
ok("cuDevicePrimaryCtxReset_v2", 0)
start()
print(try_kernel("where_am_i", Buffer(np.zeros(1, np.int32))))
"""


def children(pid):
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    return {child for child, parent in stats.items() if parent == pid}


@pytest.mark.parametrize(
    ("victim", "number", "status", "output"),
    [
        ("interpreter", signal.SIGKILL, 0, "719\n0\n"),
        ("program", signal.SIGKILL, 137, ""),
        ("command", signal.SIGTERM, 143, ""),
        ("command", signal.SIGKILL, -9, "999\n"),
    ],
)
def test_a_death_during_a_launch_ends_everything(command_line, monkeypatch, tmp_path, victim, number, status, output):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [*command_line, "--", sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        program = int(process.stdout.readline())
        assert b"spinning" in process.stdout.readline()
        (interpreter,) = children(process.pid) - {program}
        os.kill({"interpreter": interpreter, "program": program, "command": process.pid}[victim], number)
        # The pipes close only when all three have ended.
        stdout, stderr = (text.decode() for text in process.communicate(timeout=120))
    assert process.returncode == status and stdout.startswith(output)
    assert ("kernel 'endless': the interpreter died (Killed)" in stderr) == (victim == "interpreter")
    assert not list(tmp_path.iterdir())
