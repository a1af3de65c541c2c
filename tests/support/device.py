"""The CUDA driver through ctypes, real or emulated, for tests that run in a process of their own."""

import ctypes
import json
import os
import re
from contextlib import contextmanager

import numpy as np


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class Array:
    """Device memory with a shape. `array + 4` is an address four bytes on."""

    def __init__(self, device, address, like):
        self._device, self.address, self.shape, self.dtype = device, address, like.shape, like.dtype

    def data_ptr(self):
        return self.address

    def __add__(self, offset):
        return self.address + offset

    def get(self):
        host = np.empty(self.shape, self.dtype)
        self._device.synchronize()
        self._device.call("cuMemcpyDtoH_v2", host.ctypes.data, self.address, host.nbytes)
        return host


class Device:
    def __init__(self, trace=None, vendor="cuda"):
        self.emulated = bool(os.environ.get("TRITON_AOT_EMULATED"))
        self._hip = vendor == "hip"
        self._driver = ctypes.CDLL("libamdhip64.so" if self._hip else "libcuda.so.1")
        self._trace, self._trace_position = trace, 0
        self.call("cuInit", 0)

    def status(self, name, *arguments):
        """Integers are passed as 64 bits. On AMD, the HIP function of the same job is called."""
        if self._hip:
            name = {"cuMemAlloc_v2": "hipMalloc", "cuCtxSynchronize": "hipDeviceSynchronize"}.get(name, name)
            name = name.removesuffix("_v2").replace("cu", "hip", 1).replace("StreamCreate", "StreamCreateWithFlags")
        return self._driver[name](*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))

    def call(self, name, *arguments):
        status = self.status(name, *arguments)
        assert status == 0, f"{name} returned {status}"

    def make(self, name, *arguments):
        """Calls a function whose first parameter receives a handle."""
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle.value

    def use(self, ordinal):
        if self._hip:
            self.call("hipSetDevice", ordinal)
        else:
            self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", ordinal))

    def synchronize(self):
        self.call("cuCtxSynchronize")

    def stream(self):
        return self.make("cuStreamCreate", 1)

    def array(self, values, dtype=None):
        host = np.ascontiguousarray(values, dtype)
        address = self.make("cuMemAlloc_v2", max(host.nbytes, 1))
        self.call("cuMemcpyHtoD_v2", address, host.ctypes.data, host.nbytes)
        self.synchronize()
        return Array(self, address, host)

    def output(self, shape, dtype=np.float32):
        """Filled with 77, so that what a kernel does not write shows."""
        return self.array(np.full(shape, 77, dtype))

    @contextmanager
    def capture(self, stream):
        """Gives a function that, after the block, replays what the block queued on `stream`."""
        graph, instance = ctypes.c_void_p(), []
        self.call("cuStreamBeginCapture_v2", stream, 0)
        try:
            yield lambda: self.call("cuGraphLaunch", instance[0], stream)
        finally:
            self.call("cuStreamEndCapture", stream, ctypes.byref(graph))
        instance.append(self.make("cuGraphInstantiateWithFlags", graph, 0))

    def events(self):
        """What the emulator has traced since the last look."""
        with open(self._trace) as file:
            file.seek(self._trace_position)
            lines = file.readlines()
            self._trace_position = file.tell()
        return list(map(json.loads, lines))

    def launches(self):
        return [event for event in self.events() if event["event"] == "launch"]

    def launch(self):
        """The one launch since the last look."""
        (only,) = self.launches()
        return only


def hints(launch):
    """What the launched variant assumed, such as {"n": "16"}."""
    return {name: text.rpartition(":")[2] for name, text in launch["entries"].items() if re.search(r":\d+$", text)}
