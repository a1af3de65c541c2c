"""Fails each call of the fake driver, each of the module's allocations, and Python's, while launches are served.

    faults.py <build folder> <source folder>

It prints what was failed and how each attempt ended. Afterwards the same launch must work.
"""

import ctypes
import gc
import importlib.util
import itertools
import sys
from types import SimpleNamespace

import host
import numpy as np


class Fake(ctypes.Structure):
    _fields_ = [
        ("calls", ctypes.c_long),
        ("fail_at", ctypes.c_long),
        ("failed", ctypes.c_char_p),
        ("live", ctypes.c_long),
    ]


class Libc(ctypes.Structure):
    _fields_ = [("allocations", ctypes.c_long), ("fail_allocation", ctypes.c_long), ("live", ctypes.c_long)]


class Tensor:
    """The fake driver stores a launch's second parameter where its first points."""

    dtype, is_cuda = "int32", True

    def __init__(self):
        self.memory = np.zeros(8, np.int32)

    def data_ptr(self):
        return self.memory.ctypes.data


def attempt(launch):
    out = Tensor()
    try:
        launch(out)
    except Exception as error:
        assert out.memory[0] in (0, 64)
        return error
    assert out.memory[0] == 64
    return None


def driver_faults(fast, fake, launch):
    """Once the driver has started it stays so. The count then begins again, for loading and launching."""
    for _ in range(2):
        for number in itertools.count(1):
            fake.failed, fake.fail_at = None, fake.calls + number
            error = attempt(launch)
            fake.fail_at = 0
            fast.unload()
            assert fake.live == 0
            if fake.failed is None:
                assert error is None
                break
            assert isinstance(error, fast.Error) and error.code == 999 and fake.failed.decode() in str(error), error
            print("driver", fake.failed.decode())


def calloc_faults(fast, libc, launch, forget):
    def live():
        forget()
        fast.unload()
        gc.collect()
        return libc.live

    before = live()
    for number in itertools.count(1):
        libc.fail_allocation = libc.allocations + number
        error = repr(attempt(launch))  # its traceback would keep what the call allocated
        was_met, libc.fail_allocation = libc.allocations >= libc.fail_allocation, 0
        assert attempt(launch) is None and live() == before
        if not was_met:
            assert error == "None"
            break
        assert error == "MemoryError()" or "the host is out of memory" in error, error
        print("calloc", error.partition("(")[0])


def python_allocation_faults(launch, forget):
    import _testcapi

    def with_one_fault(out):
        _testcapi.set_nomemory(number, number + 1)
        try:
            launch(out)
        finally:
            _testcapi.remove_mem_hooks()

    assert attempt(launch) is None
    for first_call, numbers in ((False, range(60)), (True, range(0, 6000, 13))):
        for number in numbers:  # noqa: B007
            if first_call:
                forget()
            print("python", type(attempt(with_one_fault)).__name__)
            assert attempt(launch) is None


folders = sys.argv[1:]
driver = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)  # the module's calloc is in it too
driver.cuCtxSetCurrent(1)  # as torch would have
with host.serving(SimpleNamespace(build_dir=folders[0], source=folders[1])) as (fast, shop):

    def fill(out):
        shop.fill[lambda meta: (meta["n"] // meta["BLOCK"],)](out, 64, 0, MODE=1)

    def forget():
        shop.fill.cache.clear()
        fast.aot_serve(on_miss="error")

    driver_faults(fast, Fake.in_dll(driver, "fake"), fill)
    calloc_faults(fast, Libc.in_dll(driver, "host"), fill, forget)
    if importlib.util.find_spec("_testcapi"):
        python_allocation_faults(fill, forget)
