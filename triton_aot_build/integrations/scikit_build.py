"""Our hook in scikit-build-core. It runs for every project built in the environment."""

import re
from pathlib import Path
from typing import Any


def defaults(**_: Any) -> dict[str, Any]:
    """Tells CMake where `[tool.triton-aot]` is, which need not be beside the top CMakeLists.txt."""
    from ..errors import BuildError
    from ..spec.settings import read_table

    pyproject = Path("pyproject.toml").absolute()
    try:
        uses_us = bool(read_table(pyproject))
    except BuildError:  # configuring reports it, and only in a project that calls us
        uses_us = pyproject.is_file() and re.search(rb"(?i)triton[-_]?aot", pyproject.read_bytes()) is not None
    return {"cmake": {"define": {"TRITON_AOT_PYPROJECT": str(pyproject)}}} if uses_us else {}
