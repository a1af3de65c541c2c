"""Answers Triton's questions about the device, for which it would otherwise compile a C extension."""

import ctypes
import functools
import inspect
from typing import Any

from triton.backends.nvidia.driver import CudaUtils

# The driver's CUdevice_attribute for each of Triton's properties.
_PROPERTIES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}
_CAPABILITY = (75, 76)
_compile_utils = inspect.unwrap(CudaUtils.__init__)  # a module of another release may have deferred it too


def defer_compiling(utils: Any) -> None:
    """Stands in for `CudaUtils.__init__`."""
    if not vars(utils):
        utils.__class__ = _DeferredUtils


class _DeferredUtils(CudaUtils):  # type: ignore[misc]
    """Becomes Triton's own when the JIT needs something that is not here."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _compile_utils(self)
        self.__class__ = CudaUtils
        return getattr(self, name)

    def get_device_properties(self, device: int) -> dict[str, int]:
        return {name: _attribute(number, device) for name, number in _PROPERTIES.items()}

    # Triton 3.9 uses the rest when torch is not imported.

    def get_device_capability(self, device: int) -> tuple[int, ...]:
        return tuple(_attribute(number, device) for number in _CAPABILITY)

    def get_current_device(self) -> int:
        if not _ask(ctypes.c_void_p, "cuCtxGetCurrent"):
            self.set_current_device(0)
        return int(_ask(ctypes.c_int, "cuCtxGetDevice"))

    def set_current_device(self, device: int) -> None:
        _call("cuCtxSetCurrent", ctypes.c_void_p(_ask(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", device)))

    def get_default_stream(self, device: int) -> int:
        self.set_current_device(device)
        return 0


@functools.cache
def _driver() -> ctypes.CDLL:
    driver = ctypes.CDLL("libcuda.so.1")
    driver.cuInit(0)  # if it fails, so does the next call
    return driver


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_driver(), name)(*arguments):
        raise RuntimeError(f"the driver's {name} failed with the code {status}")


def _ask(kind: Any, name: str, *arguments: object) -> Any:
    answer = kind()
    _call(name, ctypes.byref(answer), *arguments)
    return answer.value


def _attribute(number: int, device: int) -> int:
    return int(_ask(ctypes.c_int, "cuDeviceGetAttribute", number, device))
