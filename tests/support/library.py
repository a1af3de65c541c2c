"""A built library through ctypes, with the prototypes read from its header."""

import ctypes
import re

from triton_aot_build.spec import dtypes

NO_DRIVER, UNSUPPORTED_GPU, NO_VARIANT, INVALID_ARGUMENT, OUT_OF_MEMORY, DAMAGED_IMAGE = range(-1, -7, -1)
DTYPE = {dtype.name: number for number, dtype in enumerate(dtypes.ALL)}


class Grid(ctypes.Structure):
    _fields_ = [(axis, ctypes.c_uint32) for axis in "xyz"]


class Tensor(ctypes.Structure):
    _fields_ = [
        ("base", ctypes.c_void_p),
        ("rank", ctypes.c_int32),
        ("nan_padding", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 5),
        ("strides", ctypes.c_int64 * 5),
    ]


def descriptor(base, shape, strides, nan_padding=False):
    address = base.data_ptr() if hasattr(base, "data_ptr") else base
    return Tensor(address, len(shape), nan_padding, tuple(shape), tuple(strides))


class Failed(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


class Library:
    """`library.add(x, y, out, n, stream=None)` calls `<prefix>_add`, and raises Failed unless it returns 0.

    A pointer is an address, None, or anything with data_ptr(). A grid is a tuple.
    """

    def __init__(self, project, target="ops"):
        folder = project.folder(target)
        self.prefix = folder.name
        self.dll = ctypes.CDLL(str(folder.parents[1] / f"lib{target}.so"))
        self.header = (folder / "include" / f"{self.prefix}.triton.h").read_text()
        self._last_error = self.dll[f"{self.prefix}_last_error"]
        self._last_error.restype = ctypes.c_char_p

    def last_error(self):
        return self._last_error().decode()

    def __getattr__(self, name):
        found = re.search(rf"^int {self.prefix}_{name}\((.*)\);$", self.header, re.MULTILINE)
        if not found:
            raise AttributeError(name)
        function = self.dll[f"{self.prefix}_{name}"]
        types = [re.sub(r"\w+$", "", parameter).strip() for parameter in found[1].split(", ")]

        def call(*arguments, stream=None):
            values = [stream, *arguments] if found[1].startswith("void *stream") else arguments
            given = [] if found[1] == "void" else zip(types, values, strict=True)
            status = function(*(_to_c(c_type, value) for c_type, value in given))
            if status != 0 and not name.endswith("num_algos"):
                raise Failed(status, self.last_error())
            return status

        setattr(self, name, call)
        return call

    def select(self, name, *arguments, **options):
        algo = ctypes.c_int(-1)
        getattr(self, f"aot_select_{name}")(*arguments, algo, **options)
        return algo.value

    def constant_of(self, name, algo, constant):
        value = ctypes.c_int64(-77)
        getattr(self, f"aot_constant_{name}")(algo, constant, value)
        return value.value

    def refuses(self, name, *arguments, code, saying, **options):
        try:
            getattr(self, name)(*arguments, **options)
        except Failed as failure:
            assert failure.code == code and re.search(saying, failure.message), failure
        else:
            raise AssertionError(f"{name} succeeded")


def _to_c(c_type, value):
    if c_type == "triton_aot_grid":
        return Grid(*value, *[1] * (3 - len(value)))
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, ctypes.Structure | ctypes._SimpleCData) and not isinstance(value, ctypes.c_void_p):
        return ctypes.byref(value)
    if c_type.endswith("*"):
        value = value.data_ptr() if hasattr(value, "data_ptr") else value
        return ctypes.c_void_p(getattr(value, "value", value))
    return getattr(ctypes, "c_" + c_type.removesuffix("_t").replace("triton_aot_dtype", "int"))(value)
