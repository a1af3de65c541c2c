"""After a kill or a full disk, the next build gives what a clean one would.

TRITON_AOT_TEST_KILLS=50 kills that many builds; the default is a few.
"""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from scaling.harness import GENERATORS, OWN_MOUNTS, cached_results, can_mount, fill_project, wait_until
from support.projects import run

KILLS = int(os.environ.get("TRITON_AOT_TEST_KILLS", 3))


def kill_all(project, process):
    """As the end of a container does. These are the processes of this build, known by their environment."""
    while processes := project.processes():
        for pid in processes:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    process.communicate()


def test_kills_at_random_moments(watched, clean_library, tmp_path):
    cache, generator = tmp_path / "cache", random.Random(KILLS)
    project = watched(*fill_project(6, first=2000), cache=cache).configure()
    project.build()
    libraries = {2000: project.library(), 1000: clean_library}
    first, killed, seconds = 2000, 0, None
    while killed < KILLS:
        # From one set of variants to the other, so that what is left over is wrong, and not just missing.
        first = 3000 - first
        lists = project.source / "CMakeLists.txt"
        lists.write_text(lists.read_text().replace(f"VALUE={3 - first // 1000}00", f"VALUE={first // 1000}00"))
        shutil.rmtree(cache)
        start, process = time.monotonic(), project.start()
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds and generator.uniform(0, seconds))
        if process.returncode is None:
            killed += 1
            kill_all(project, process)
            project.build()
        else:
            seconds = time.monotonic() - start
            project.finish(process)
        assert project.library() == libraries[first]


@pytest.mark.parametrize(
    ("generator", "number"), [*((each, signal.SIGINT) for each in GENERATORS), ("Unix Makefiles", signal.SIGKILL)]
)
def test_an_interrupt_leaves_no_process_and_keeps_finished_work(watched, clean_library_of, generator, number):
    project = watched(*fill_project(6)).configure(generator=generator)
    process = project.start(WATCH_HOOK='! grep -qwE "1004|1005" "$ptx" || sleep 1000')
    wait_until(lambda: project.compiles() == {"fill": 6})
    assert len(project.processes()) >= 7  # the build tool, and twice a rule, its Triton and a ptxas
    os.killpg(process.pid, number)  # what a terminal does on Ctrl-C
    project.finish(process, succeeds=False)
    wait_until(lambda: not project.processes(), seconds=10)
    assert project.build() == {"fill": 2}
    assert project.library() == clean_library_of(generator)


class Disk:
    """A small file system that only the commands behind `self.enter` see."""

    def __init__(self, path):
        path.mkdir(parents=True, exist_ok=True)
        script = 'mount -t tmpfs -o size=32m none "$0" && echo mounted && read stay'
        command = [*OWN_MOUNTS, "sh", "-c", script, path]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self.path, self.outside = path, Path(f"/proc/{self._holder.pid}/root{path}")
        self.enter = ["nsenter", "--user", "--mount", "--preserve-credentials", f"--target={self._holder.pid}"]

    def remount(self, options):
        run(*self.enter, "mount", "-o", f"remount,{options}", "--options-mode=ignore", self.path)

    def leave_free(self, kilobytes):
        self.remount("size=32m")
        status = os.statvfs(self.outside)
        self.remount(f"size={(status.f_blocks - status.f_bfree) * status.f_frsize + kilobytes * 1024}")

    def close(self):
        self._holder.communicate(b"\n")


@pytest.fixture
def disk(tmp_path):
    if not can_mount():
        pytest.skip("needs a user namespace to mount a small disk in")
    disk = Disk(tmp_path / "disk")
    yield disk
    disk.close()


def test_a_full_or_read_only_cache(watched, clean_library, disk):
    projects = [watched(*fill_project(6), cache=disk.path).configure(rules=1) for _ in range(2)]
    disk.leave_free(28)
    assert projects[0].build(under=disk.enter) == {"fill": 6}
    kept = len(cached_results(disk.outside))
    assert 0 < kept < 6
    disk.remount("ro")
    assert projects[1].build(under=disk.enter) == {"fill": 6 - kept}
    assert projects[0].library() == projects[1].library() == clean_library


def test_a_full_build_disk(watched, clean_library, disk, tmp_path):
    project = watched(*fill_project(6), cache=tmp_path / "cache")
    project.project.build_dir = disk.path
    project.configure(rules=1)
    shutil.copytree(disk.path, disk.outside, dirs_exist_ok=True)
    failures, step = [], 4 if KILLS >= 50 else 36
    for kilobytes in range(4, 1000, step):
        disk.leave_free(kilobytes)
        process = project.start(under=disk.enter)
        output = process.communicate()[0]
        if process.returncode == 0:
            break
        failures.append(output)
        assert "Traceback" not in output and "No space left" in output, output
    assert failures and process.returncode == 0
    assert (disk.outside / "libops.so").read_bytes() == clean_library
    # Nothing that the full disk cut short has reached the cache.
    fresh = watched(*fill_project(6), cache=tmp_path / "cache").configure(rules=1)
    assert fresh.build() == {} and fresh.library() == clean_library
