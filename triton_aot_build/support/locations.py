"""Where this package keeps its files."""

import os
import sys
from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parents[1]
RUNTIME_DIR = PACKAGE_DIR / "runtime"
LAUNCHER = PACKAGE_DIR / "launch.py"


def cmake_modules_dir() -> Path:
    installed = PACKAGE_DIR / "cmake"
    return installed if installed.is_dir() else PACKAGE_DIR.parent / "cmake"


def cmake_dir() -> Path:
    """The value for CMake's `TritonAOT_DIR`."""
    modules = cmake_modules_dir()
    # In an editable install only the environment's own copy leads back to this interpreter.
    in_environment = Path(sys.prefix, "share", "cmake", "TritonAOT")
    return in_environment if modules.parent != PACKAGE_DIR and in_environment.is_dir() else modules


def cache_dir() -> Path | None:
    """The cache that builds share, or None if it is turned off."""
    chosen = os.environ.get("TRITON_AOT_CACHE_DIR", "")
    if chosen:
        return None if chosen.lower() == "off" else Path(os.path.expanduser(chosen)).absolute()
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return base / "triton-aot" if base.is_absolute() else None


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def is_ours(file: str) -> bool:
    return file.startswith(f"{PACKAGE_DIR}/")
