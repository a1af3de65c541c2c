"""Fails each call of the fake driver, or each of Python's allocations, in turn, while launches are served.

    faults.py driver|allocations <build folder> <source folder>

It prints how each attempt ended. Afterwards the same launch must work.
"""

import ctypes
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
            print(fake.failed.decode())


def allocation_faults(fast, launch, forget):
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
            print(type(attempt(with_one_fault)).__name__)
            assert attempt(launch) is None


kind, *folders = sys.argv[1:]
driver = ctypes.CDLL("libcuda.so.1")
driver.cuCtxSetCurrent(1)  # as torch would have
with host.serving(SimpleNamespace(build_dir=folders[0], source=folders[1])) as (fast, shop):

    def fill(out):
        shop.fill[lambda meta: (meta["n"] // meta["BLOCK"],)](out, 64, 0, MODE=1)

    if kind == "driver":
        driver_faults(fast, Fake.in_dll(driver, "fake"), fill)
    else:
        allocation_faults(fast, fill, lambda: (shop.fill.cache.clear(), fast.aot_serve(on_miss="error")))
