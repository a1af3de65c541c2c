"""Projects whose builds can be watched: their ptxas is a script that logs each compile, and misbehaves if asked."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from support.projects import new_project

from triton_aot_build.support.locations import PACKAGE_DIR, cmake_modules_dir

TRITON_DIR = Path(importlib.util.find_spec("triton").origin).parent
GENERATORS = ["Ninja", "Unix Makefiles"]
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]  # what the command mounts, only it sees

# WATCH_HOOK is shell code to run first, with $kernel and $ptx set. $PPID is the process that holds Triton.
PTXAS = f"""#!/bin/sh
for word; do case "$word" in *.ptx) ptx=$word;; esac; done
[ -z "$ptx" ] && exec "{TRITON_DIR}/backends/nvidia/bin/ptxas" "$@"
kernel=$(sed -n 's/.*\\.entry \\([a-z0-9_]*\\).*/\\1/p' "$ptx")
echo "$kernel $PPID" >> "$WATCH_LOG"
eval "$WATCH_HOOK"
exec "{TRITON_DIR}/backends/nvidia/bin/ptxas" "$@"
"""

HEAD = "import triton\nimport triton.language as tl\n"
FILL = f"""{HEAD}
@triton.jit
def fill(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)
"""


def fill_project(count, first=1000):
    """One kernel with `count` configs. Each stores its own number, which can be found in its PTX."""
    configs = " ".join(f"VALUE={first + index}" for index in range(count))
    body = f"""
        triton_add_kernel(fill SOURCE kernels.py SIGNATURE "*i32:16" CONFIGS {configs} GRID 1)
        triton_link_kernels(ops KERNELS fill ARCHS 90)
    """
    return body, {"kernels.py": FILL}


def external_library(addend):
    """ours.ll, and external.py with `outside(x)`, which calls it to add `addend`."""
    caller = f"""{HEAD}
from triton.language import core

@core.extern
def outside(x, _semantic=None):
    functions = {{(core.dtype("int32"),): ("outside", core.dtype("int32"))}}
    return core.extern_elementwise("ours", "", [x], functions, is_pure=True, _semantic=_semantic)
"""
    library = f"define i32 @outside(i32 %x) {{\n  %y = add i32 %x, {addend}\n  ret i32 %y\n}}\n"
    return {"external.py": caller, "ours.ll": library}


def copy_package(root):
    """Returns the copy's TritonAOT_DIR."""
    shutil.copytree(PACKAGE_DIR, root / "triton_aot_build", ignore=shutil.ignore_patterns("__pycache__"))
    modules = root / cmake_modules_dir().relative_to(PACKAGE_DIR.parent)
    shutil.copytree(cmake_modules_dir(), modules, dirs_exist_ok=True)
    return modules


def copy_triton(root):
    """Links, but for `__init__.py`, which is returned. Put `root` on PYTHONPATH."""
    shutil.copytree(TRITON_DIR, root / "triton", copy_function=os.symlink)
    (root / "triton/__init__.py").unlink()
    return Path(shutil.copy(TRITON_DIR / "__init__.py", root / "triton"))


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def cached_results(cache):
    return sorted(path for path in cache.glob("entries/*/[0-9a-f]*") if path.read_bytes().startswith(b"triton-aot"))


@functools.cache
def can_mount():
    probe = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "none", PACKAGE_DIR]
    return bool(shutil.which("unshare")) and subprocess.run(probe, capture_output=True).returncode == 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def processes_with(variable, value):
    """The ids of the live processes that inherited this setting."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"{variable}={value}".encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


class Watched:
    def __init__(self, root, body, files, tools, cache="off"):
        self.root, self.project, self._tools = root, new_project(root, body, files), tools
        self.source, self.log = self.project.source, root / "compiles.log"
        self.ptxas = write_script(root / "ptxas", PTXAS)
        self.env = tools.env | {"WATCH_LOG": str(self.log), "TRITON_AOT_CACHE_DIR": str(cache)}

    def configure(self, *arguments, rules=2, generator="Ninja"):
        ours = [f"-DTritonAOT_DIR={self._tools.cmake_dir}"]
        ours += [f"-DTRITON_AOT_PTXAS={self.ptxas}", f"-DTRITON_AOT_JOBS={rules}", "-DCMAKE_C_COMPILER_FORCED=ON"]
        self.project.configure(*ours, *arguments, generator=generator, env=self.env)
        return self

    def start(self, jobs=2, under=(), **env):
        """A build in a process group of its own, as a shell starts it."""
        self.log.write_text("")
        # The program itself: pip's older launcher for it prints a traceback of its own on Ctrl-C.
        cmake = re.search("^CMAKE_COMMAND:INTERNAL=(.*)", (self.project.build_dir / "CMakeCache.txt").read_text(), re.M)
        return subprocess.Popen(
            [*under, cmake[1], "--build", self.project.build_dir, "--parallel", str(jobs)],
            env=os.environ | self.env | {name: str(value) for name, value in env.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def finish(self, process, succeeds=True):
        """Returns how often each kernel was compiled."""
        self.output = process.communicate(timeout=600)[0]
        assert (process.returncode == 0) == succeeds and "Traceback" not in self.output, self.output
        return self.compiles()

    def build(self, jobs=2, succeeds=True, **env):
        return self.finish(self.start(jobs, **env), succeeds)

    def compiles(self):
        return Counter(line.split()[0] for line in self.log.read_text().splitlines())

    def compilers(self):
        """The ids of the processes that compiled something."""
        return {line.split()[1] for line in self.log.read_text().splitlines()}

    def processes(self):
        return processes_with("WATCH_LOG", self.log)

    def library(self):
        return (self.project.build_dir / "libops.so").read_bytes()
