"""What scenarios share. `python harness.py <module> <build folder>` runs those of one module.

A scenario is a function whose name starts with `check_`. The last line printed is JSON: for each, its
traceback, or an empty string.
"""

import ctypes
import importlib
import json
import os
import sys
import traceback
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from triton_aot_build.model import manifest
from triton_aot_build.spec import dtypes
from triton_aot_build.steps.folder import Folder


class Grid(ctypes.Structure):
    _fields_ = (("x", c_uint32), ("y", c_uint32), ("z", c_uint32))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("base", c_void_p),
        ("rank", c_int32),
        ("nan_padding", c_int32),
        ("shape", ctypes.c_int64 * 5),
        ("strides", ctypes.c_int64 * 5),
    )


def build_dir():
    return Path(os.environ["SCENARIO_BUILD"])


@cache
def driver():
    return ctypes.CDLL("libcuda.so.1")


def status(name, *arguments):
    return getattr(driver(), name)(*arguments)


def ok(name, *arguments):
    result = status(name, *arguments)
    assert result == 0, f"{name} returned {result}"


def make(name, *arguments, kind=c_void_p):
    """For the calls that return a value through their first parameter."""
    result = kind()
    ok(name, byref(result), *arguments)
    return result


def start(device=0):
    ok("cuInit", 0)
    context = make("cuDevicePrimaryCtxRetain", device)
    ok("cuCtxSetCurrent", context)
    return context


class Buffer:
    """A copy of a numpy array in device memory."""

    def __init__(self, array):
        self._like = array.copy()
        self._as_parameter_ = make("cuMemAlloc_v2", c_size_t(array.nbytes), kind=c_uint64)
        self.address = self._as_parameter_.value
        ok("cuMemcpyHtoD_v2", self, c_void_p(self._like.ctypes.data), c_size_t(array.nbytes))

    def read(self):
        array = self._like.copy()
        ok("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), self, c_size_t(array.nbytes))
        return array


def try_kernel(name, *arguments, grid=(1,), of=None, library="ops", stream=None):
    """Calls a generated function. `of` is the value of its type variable."""
    function = getattr(ctypes.CDLL(str(build_dir() / f"lib{library}.so")), f"{library}_{name}")
    choices = [] if of is None else [dtypes.ALL.index(dtypes.BY_NAME[of])]
    passed = [ctypes.c_float(value) if isinstance(value, float) else value for value in arguments]
    return function(stream, Grid(*(*grid, 1, 1)[:3]), *passed, *choices)


def kernel(name, *arguments, **keywords):
    result = try_kernel(name, *arguments, **keywords)
    assert result == 0, f"the launch of {name} returned {result}"


def image_of(name, library="ops", image_format="cubin"):
    """The bytes of a kernel's first variant, and its Binary."""
    folder = Folder.of(build_dir(), library, library).path
    built = manifest.read_manifest(folder)
    (found,) = (kernel for kernel in built.kernels if kernel.interface.name == name)
    binary = found.builds[0].cases[0].instances[0].variants[0].binary
    (image,) = (image for image in binary.images if image.format == image_format)
    return manifest.read_image(folder, built, image), binary


def parameters(*values):
    """The array of pointers that a launch takes, with the two hidden ones at its end."""
    kept = [getattr(value, "_as_parameter_", value) for value in (*values, c_uint64(), c_uint64())]
    array = (c_void_p * len(kept))(*map(ctypes.addressof, kept))
    array.kept = kept
    return array


def _outcome(scenario):
    try:
        scenario()
    except Exception:
        return traceback.format_exc()
    return ""


def _outcome_in_child(scenario):
    """A real driver may crash on what a scenario tries, and stays broken after a kernel's fault."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writer, _outcome(scenario).encode())
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return f"the process ended with {code}" if code else text


def _outcome_after_reset(scenario):
    start()
    outcome = _outcome(scenario)
    if outcome:
        status("cuDevicePrimaryCtxReset_v2", 0)
    return outcome


def main(module_name, build):
    os.environ["SCENARIO_BUILD"] = build
    module = importlib.import_module(module_name)
    run = _outcome_in_child if getattr(module, "A_PROCESS_EACH", False) else _outcome_after_reset
    outcomes = {name: run(value) for name, value in vars(module).items() if name.startswith("check_")}
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
