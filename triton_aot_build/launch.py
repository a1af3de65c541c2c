"""`python launch.py <module> [arguments]` runs a module of this copy of the package.

Unlike `python -m`, it works where the package is not installed (FetchContent), cannot pick up
another release, and puts no folder on the path where it could hide one of the user's modules.
"""

import importlib.util
import os
import runpy
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = importlib.util.spec_from_file_location("triton_aot_build", os.path.join(here, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    runpy.run_module(f"{spec.name}.{sys.argv.pop(1)}", run_name="__main__")
