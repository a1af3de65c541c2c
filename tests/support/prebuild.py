"""Builds every checked-in project, and copies what a GPU machine needs of each into one folder.

If GPU_PYTHON gives that machine's Python, as a version or a path, the example's wheel is built for it too.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from .environments import UV
from .projects import REPOSITORY, TRITON_VERSION, built, run

BUILD_ONLY = shutil.ignore_patterns(
    "CMakeFiles", "inputs", "results", "runtime", "*.ninja", "*.a", "*.c", "loaded.*", "CMakeCache.txt"
)


def build_example_wheel(python, destination):
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", scratch, cwd=REPOSITORY)
        (ours,), pins = Path(scratch).glob("*.whl"), Path(scratch, "pins.txt")
        pins.write_text(f"triton=={TRITON_VERSION}\ntriton-aot-build @ {ours.as_uri()}\n")
        options = ["--python", python, "--build-constraint", pins, "--out-dir", destination, "--no-create-gitignore"]
        run(UV, "build", "--wheel", *options, REPOSITORY / "example_project")


if __name__ == "__main__":
    patterns = ["example_project", "tests/projects/*", "tests/emulator/kernels", "benchmarks/projects/*"]
    for lists in (path for pattern in patterns for path in sorted(REPOSITORY.glob(f"{pattern}/CMakeLists.txt"))):
        print("building", source := str(lists.parent.relative_to(REPOSITORY)), flush=True)
        build_dir = built(source).build_dir
        shutil.copytree(build_dir, Path(sys.argv[1]) / build_dir.name, ignore=BUILD_ONLY)
    if python := os.environ.get("GPU_PYTHON"):
        print("building the example's wheel", flush=True)
        build_example_wheel(python, sys.argv[1])
