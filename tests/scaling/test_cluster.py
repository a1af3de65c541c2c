"""A scheduler and two workers on loopback, started as users start them."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest
from scaling.harness import (
    HEAD,
    OWN_MOUNTS,
    can_mount,
    copy_triton,
    external_library,
    fill_project,
    processes_with,
    replace_in,
    wait_until,
)

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("distributed"), reason="needs the extra `cluster`")


class Dask:
    def __init__(self, root, tools):
        self._root, self._processes = root, []
        self._tools = tools
        self.log, self.gate = root / "compiles.log", root / "gate"
        self._start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={root}/address")
        self.address = wait_until(self._address)

    def add_worker(self, name, *python_path):
        """Its compiles are logged under its name, and wait for as long as the gate exists."""
        hook = f'echo {name} >> "{self.log}"; while [ -e "{self.gate}" ]; do sleep 0.1; done'
        flags = ["--nthreads=1", "--no-nanny", f"--local-directory={self._root}", "--dashboard-address=127.0.0.1:0"]
        process = self._start("worker", self.address, *flags, name=name, python_path=python_path, hook=hook)
        wait_until(lambda: "Registered to" in (self._root / f"{name}.log").read_text())
        return process

    def compiles(self):
        return Counter(self.log.read_text().split() if self.log.exists() else [])

    def lose_scheduler(self):
        self._processes[0].kill()

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        wait_until(lambda: not processes_with("WATCH_LOG", self._root / "unread.log"), seconds=10)

    def _start(self, *words, name="scheduler", python_path=(), hook=""):
        env = {"WATCH_LOG": str(self._root / "unread.log"), "WATCH_HOOK": hook, "TRITON_AOT_CACHE_DIR": "off"}
        env |= {"PYTHONPATH": os.pathsep.join(map(str, [*python_path, self._tools.root])), **self._tools.env}
        env["TRITON_AOT_PTXAS"] = str(self._tools.ptxas)  # not where the build has its own
        with open(self._root / f"{name}.log", "w") as log:
            command = [sys.executable, "-m", "dask", *words, "--host=127.0.0.1", "--no-dashboard"]
            if can_mount():  # as on another machine, the projects are not there
                hide = 'mkdir -p "$0" && mount -t tmpfs none "$0" && exec "$@"'
                command = [*OWN_MOUNTS, "sh", "-c", hide, self._root.parent / "projects", *command]
            process = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log, cwd=self._root)
        self._processes.append(process)
        return process

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads((self._root / "address").read_text())["address"]


@pytest.fixture
def dask(tmp_path, tools):
    (tmp_path / "dask").mkdir()
    cluster = Dask(tmp_path / "dask", tools)
    yield cluster
    cluster.close()


def test_two_workers_give_the_same_bytes_and_a_lost_one_costs_a_retry(watched, dask, clean_library, tmp_path):
    project = watched(*fill_project(6), cache=tmp_path / "cache").configure(rules=3)
    doomed = dask.add_worker("a")
    dask.add_worker("b")
    dask.gate.touch()
    process = project.start(jobs=3, TRITON_AOT_SCHEDULER=dask.address)
    wait_until(lambda: dask.compiles() == {"a": 1, "b": 1} or process.poll() is not None)
    doomed.send_signal(signal.SIGKILL)
    doomed.wait()
    dask.gate.unlink()
    assert project.finish(process) == {}  # no rule compiled here
    assert dask.compiles() == {"a": 1, "b": 6}
    assert project.library() == clean_library

    # An external library, and an analysis job.
    kernel = f"{HEAD}from external import outside\n@triton.jit\ndef linked(x):\n    tl.store(x, outside(tl.load(x)))\n"
    body = """
        triton_add_kernel(linked SOURCE kernels.py SIGNATURE "*i32" GRID 1 OPTIONS "extern_libs={'ours': 'ours.ll'}")
        triton_link_kernels(ops KERNELS linked ARCHS 90)
    """
    here, there = (watched(body, external_library(17) | {"kernels.py": kernel}).configure(rules=1) for _ in range(2))
    assert here.build()["linked"] > 0
    assert there.build(TRITON_AOT_SCHEDULER=dask.address) == {}
    assert there.library() == here.library()

    # What the cache holds needs no cluster.
    dask.lose_scheduler()
    (project.project.folder() / "loaded.json").unlink()
    for result in (project.project.folder() / "results").iterdir():
        result.unlink()
    assert project.build(TRITON_AOT_SCHEDULER=dask.address) == {}


def test_each_fault_of_a_cluster_is_a_clear_error(watched, dask, tmp_path):
    project = watched(*fill_project(2)).configure(rules=1)

    def refused(address, words, **env):
        assert project.build(succeeds=False, TRITON_AOT_SCHEDULER=address, **env) == {}
        assert f"TRITON_AOT_SCHEDULER={address}: " in project.output and words in project.output, project.output

    (tmp_path / "distributed.py").write_text("raise ModuleNotFoundError('distributed')")
    refused(dask.address, "pip install 'triton-aot-build[cluster]'", PYTHONPATH=tmp_path)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        refused(f"tcp://127.0.0.1:{silent.getsockname()[1]}", "cannot reach a Dask scheduler")
    refused(dask.address, "the scheduler has no workers")

    init = copy_triton(tmp_path / "site")
    original = init.read_text()
    only_worker = dask.add_worker("other", tmp_path / "site")
    replace_in(init, "__version__ = '3.", "__version__ = '33.")
    refused(dask.address, "it has Triton 33.")
    init.write_text(original + "# patched\n")
    refused(dask.address, "its compiler is not the same")

    init.write_text(original)
    dask.gate.touch()
    process = project.start(TRITON_AOT_SCHEDULER=dask.address)
    wait_until(lambda: dask.compiles() or process.poll() is not None)
    only_worker.kill()
    project.finish(process, succeeds=False)
    assert "the scheduler has no workers" in project.output, project.output

    dask.add_worker("next")
    process = project.start(TRITON_AOT_SCHEDULER=dask.address)
    wait_until(lambda: dask.compiles()["next"] or process.poll() is not None)
    dask.lose_scheduler()
    project.finish(process, succeeds=False)
    assert "lost the scheduler" in project.output and "ERROR" not in project.output, project.output
