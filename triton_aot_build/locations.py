"""Where this package keeps its files."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent
RUNTIME_DIR = PACKAGE_DIR / "runtime"


def cmake_dir() -> Path:
    """The value for CMake's `TritonAOT_DIR`."""
    installed = PACKAGE_DIR / "cmake"
    return installed if installed.is_dir() else PACKAGE_DIR.parent / "cmake"
