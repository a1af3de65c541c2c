"""Configuring and building CMake projects against this checkout."""

import fcntl
import functools
import importlib.metadata
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from triton_aot_build.model import manifest
from triton_aot_build.support.locations import cmake_modules_dir

REPOSITORY = Path(__file__).resolve().parents[2]
TRITON_VERSION = importlib.metadata.version("triton")
UNOPTIMISED = REPOSITORY / "tests/support/unoptimised"
TRITON_AOT = [sys.executable, "-m", "triton_aot_build"]


def run(*command, check=True, env=None, **options):
    """Output and errors are both in `.stdout`. `env` is added to the environment."""
    result = subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        **options,
    )
    assert not check or result.returncode == 0, result.stdout
    return result


class Project:
    def __init__(self, source, build_dir):
        self.source, self.build_dir = Path(source), Path(build_dir)

    def write(self, name, text):
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(textwrap.dedent(text))

    def configure(self, *arguments, generator="Ninja", cmake="cmake", **options):
        ours = [f"-DTritonAOT_DIR={cmake_modules_dir()}", f"-DTRITON_AOT_PYTHON={sys.executable}"]
        ours += ["-DTRITON_AOT_STRICT_C=ON", "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", "--no-warn-unused-cli"]
        return run(cmake, "-S", self.source, "-B", self.build_dir, "-G", generator, *ours, *arguments, **options)

    def build(self, *arguments, cmake="cmake", **options):
        return run(cmake, "--build", self.build_dir, "--parallel", os.cpu_count(), *arguments, **options)

    def emulate(self, *command, flags=(), **options):
        return run(*TRITON_AOT, "emulate", "--build-dir", self.build_dir, *flags, "--", *command, **options)

    def folder(self, target="ops", prefix=None):
        folders = manifest.find_library_folders(self.build_dir)
        return next(path for path in folders if path.parent.stem == target and prefix in (None, path.name))

    def manifest(self, target="ops", prefix=None):
        return manifest.read_manifest(self.folder(target, prefix))

    def kernel(self, name, target="ops"):
        return next(kernel for kernel in self.manifest(target).kernels if kernel.interface.name == name)


def new_project(root, body, files=None, languages="C"):
    """A project in `root` whose CMakeLists.txt ends in `body`."""
    project = Project(root / "source", root / "build")
    head = f"cmake_minimum_required(VERSION 3.23)\nproject(demo {languages})\nfind_package(TritonAOT CONFIG REQUIRED)\n"
    project.write("CMakeLists.txt", head + textwrap.dedent(body))
    for name, text in (files or {}).items():
        project.write(name, text)
    return project


@functools.cache
def built(source):
    """A checked-in project, such as "tests/projects/basics", built once under build/ and kept up to date.

    With TRITON_AOT_PREBUILT set, what `scripts/gpu prepare` built on another machine is used as it is.
    """
    name = source.replace("/", "-")
    if prebuilt := os.environ.get("TRITON_AOT_PREBUILT"):
        return Project(REPOSITORY / source, Path(prebuilt).resolve() / name)
    project = Project(REPOSITORY / source, REPOSITORY / "build" / Path(sys.prefix).name / name)
    project.build_dir.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{project.build_dir}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (project.build_dir / "build.ninja").exists():
            shutil.rmtree(project.build_dir, ignore_errors=True)
            project.configure(
                "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_COMPILER_LAUNCHER=", "-DCMAKE_CXX_COMPILER_LAUNCHER="
            )
        project.build()
    return project
