"""Runs `python -m triton.tools.compile` once for each JSON list of flags, with only a target for a driver."""

import json
import sys
import types

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import ty_to_cpp
from triton.tools import compile as tool

target = GPUTarget("cuda", 90, 32)
triton.runtime.driver.set_active(
    types.SimpleNamespace(get_current_target=lambda: target, map_python_to_cpp_type=ty_to_cpp)
)
for flags in map(json.loads, sys.argv[1:]):
    sys.argv[1:] = flags
    tool.main()
