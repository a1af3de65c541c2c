"""Stand-ins for array libraries that also allocate: one of the array API, one with DLPack's exchange API, and torch."""

import ctypes
import sys
import types

import numpy as np

POINTER, INT = ctypes.c_void_p, ctypes.c_int
CODES = {"i": 0, "u": 1, "f": 2}


class Strided:
    """An array of the array API standard, with the CUDA array interface. `view` picks it out of `whole`."""

    device = "the only one"

    def __init__(self, gpu, whole, view=lambda whole: whole, read_only=False):
        whole = np.asarray(whole, order="C")
        self.gpu, self.memory, self._whole, self._view = gpu, gpu.array(whole), whole, view
        seen = view(whole)
        self.address = self.memory + (seen.ctypes.data - whole.ctypes.data) if seen.size else 0
        self.shape, self.dtype, self.read_only = seen.shape, seen.dtype, read_only
        self.strides = tuple(stride // seen.itemsize for stride in seen.strides)

    def get(self):
        return self._view(self.memory.get().reshape(self._whole.shape))

    @property
    def __cuda_array_interface__(self):
        strides = tuple(stride * self.dtype.itemsize for stride in self.strides)
        return {
            "data": (self.address, self.read_only),
            "shape": self.shape,
            "strides": strides,
            "typestr": self.dtype.str,
        }

    def __array_namespace__(self):
        return types.SimpleNamespace(
            empty=lambda shape, dtype, device: type(self)(self.gpu, np.full(shape, 77, dtype)),
            permute_dims=lambda array, axes: type(self)(self.gpu, array.get(), lambda whole: whole.transpose(axes)),
        )


def dense(kind, gpu, shape, strides, dtype):
    """A new array of that class, with these strides."""
    whole = np.full(max(1, int(np.prod(shape))), 77, dtype)
    steps = [stride * whole.itemsize for stride in strides]
    return kind(gpu, whole, lambda whole: np.lib.stride_tricks.as_strided(whole, shape, steps))


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", POINTER),
        *((name, ctypes.c_int32) for name in ("device_type", "device", "rank")),
        *((name, ctypes.c_uint8) for name in ("code", "bits")),
        ("lanes", ctypes.c_uint16),
        *((name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "strides")),
        ("byte_offset", ctypes.c_uint64),
    ]


class Managed(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.py_object),
        ("deleter", POINTER),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    ]


class Exchanged(Strided):
    """Is read and allocated only through the exchange API."""

    __cuda_array_interface__ = property()
    current_gpu, current_stream, lent = None, 0, {}

    def __init__(self, gpu, *arguments, **keywords):
        super().__init__(gpu, *arguments, **keywords)
        Exchanged.current_gpu, rank = gpu, len(self.shape)
        layout = ((ctypes.c_int64 * rank)(*numbers) for numbers in (self.shape, self.strides))
        self.tensor = DLTensor(self.address, 2, 0, rank, CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1, *layout, 0)


@ctypes.PYFUNCTYPE(None, POINTER)
def _delete(managed):
    del Exchanged.lent[managed]


def _lend(array, out):
    managed = Managed((1, 3), array, ctypes.cast(_delete, POINTER), array.read_only, array.tensor)
    out[0] = ctypes.addressof(managed)
    Exchanged.lent[out[0]] = managed
    return 0


@ctypes.PYFUNCTYPE(INT, ctypes.POINTER(DLTensor), ctypes.POINTER(POINTER), POINTER, POINTER)
def _allocate(prototype, out, context, set_error):
    wanted = prototype[0]
    dtype = f"{'iuf'[wanted.code]}{wanted.bits // 8}"
    return _lend(Exchanged(Exchanged.current_gpu, np.full(wanted.shape[: wanted.rank], 77, dtype)), out)


@ctypes.PYFUNCTYPE(INT, POINTER, ctypes.POINTER(POINTER))
def _import(managed, out):
    array = Exchanged.lent.pop(managed).manager
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(array))
    out[0] = id(array)
    return 0


@ctypes.PYFUNCTYPE(INT, ctypes.py_object, ctypes.POINTER(DLTensor))
def _view(array, out):
    out[0] = array.tensor
    return 0


@ctypes.PYFUNCTYPE(INT, INT, INT, ctypes.POINTER(POINTER))
def _stream(device_type, device, out):
    out[0] = Exchanged.current_stream
    return 0


_export = ctypes.PYFUNCTYPE(INT, ctypes.py_object, ctypes.POINTER(POINTER))(_lend)
_functions = (ctypes.cast(each, POINTER) for each in (_allocate, _export, _import, _view, _stream))
_table, _name = (POINTER * 7)(1 | 3 << 32, None, *_functions), b"dlpack_exchange_api"
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, POINTER, ctypes.c_char_p, POINTER)(("PyCapsule_New", ctypes.pythonapi))
Exchanged.__dlpack_c_exchange_api__ = _capsule(_table, _name, None)


class Tensor(Exchanged):
    """As torch's, it has methods too, which are all that an empty one is read by."""

    is_cuda = True

    def data_ptr(self):
        assert not self.address, "the exchange API should have been used"
        return 0

    def numel(self):
        return 0

    def get_device(self):
        return 0

    def stride(self):
        return self.strides


def pretend_torch_is_imported(gpu):
    """Returns the list of every shape that it is asked to allocate."""
    shapes = []

    def empty_strided(shape, strides, dtype, device):
        shapes.append(shape)
        return dense(Tensor, gpu, shape, strides, dtype)

    sys.modules["torch"] = types.SimpleNamespace(
        Tensor=Tensor,
        empty_strided=empty_strided,
        cuda=types.SimpleNamespace(current_device=lambda: 0),
        _C=types.SimpleNamespace(_cuda_getCurrentRawStream=lambda device: Exchanged.current_stream),
        **{name: np.dtype(name) for name in ("float16", "float32", "int32", "uint8")},
    )
    return shapes
