"""Builds every checked-in project, and copies what a GPU machine needs of each into one folder."""

import shutil
import sys
from pathlib import Path

from .projects import REPOSITORY, built

BUILD_ONLY = shutil.ignore_patterns(
    "CMakeFiles", "results", "runtime", "*.ninja", "*.a", "*.c", "loaded.*", "CMakeCache.txt"
)

if __name__ == "__main__":
    patterns = ["example_project", "tests/projects/*", "tests/emulator/kernels", "benchmarks/projects/*"]
    for lists in (path for pattern in patterns for path in sorted(REPOSITORY.glob(f"{pattern}/CMakeLists.txt"))):
        print("building", source := str(lists.parent.relative_to(REPOSITORY)), flush=True)
        build_dir = built(source).build_dir
        shutil.copytree(build_dir, Path(sys.argv[1]) / build_dir.name, ignore=BUILD_ONLY)
