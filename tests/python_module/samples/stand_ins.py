"""Stand-ins for the array libraries, which need a real GPU, over a support.device.Array."""

import ctypes
import importlib
import sys
import types

import numpy as np


def import_module(project, name="pyops"):
    sys.path.insert(0, str(project.build_dir))
    return importlib.import_module(name)


class Interface:
    """Has only the CUDA array interface."""

    def __init__(self, array, read_only=False, **entries):
        self.get = array.get
        described = {"data": (array.address, read_only), "shape": array.shape, "typestr": array.dtype.str}
        self.__cuda_array_interface__ = {"version": 3, **described, **entries}


class DLPack:
    """Has only DLPack. Its capsules are numpy's own, for an array whose memory numpy never touches."""

    def __init__(self, array, place=(2, 0), view=lambda whole: whole, read_only=False):
        self.get, self._place, self.streams = array.get, place, []
        memory = (ctypes.c_char * (int(np.prod(array.shape)) * array.dtype.itemsize)).from_address(array.address)
        self.exported = view(np.frombuffer(memory, array.dtype).reshape(array.shape))
        self.exported.flags.writeable = not read_only

    def __dlpack_device__(self):
        return self._place

    def __dlpack__(self, stream, max_version=None):
        self.streams.append(stream)
        return self.exported.__dlpack__(max_version=max_version)


class OldDLPack(DLPack):
    def __dlpack__(self, stream):
        return super().__dlpack__(stream)


class Tensor:
    """What the module uses of torch.Tensor. Making one makes `torch` look imported."""

    current_streams = {}

    def __init__(self, array, device=0, dtype=None):
        core = types.SimpleNamespace(_cuda_getCurrentRawStream=lambda device: self.current_streams.get(device, 0))
        sys.modules.setdefault("torch", types.SimpleNamespace(Tensor=Tensor, _C=core))
        self.get, self.data_ptr, self.shape = array.get, array.data_ptr, array.shape
        self.dtype = sys.intern(f"torch.{dtype or array.dtype.name}")
        self.is_cuda, self._device = device >= 0, device

    def get_device(self):
        return self._device

    def numel(self):
        return int(np.prod(self.shape))

    def stride(self):
        return np.empty(self.shape, np.int8).strides
