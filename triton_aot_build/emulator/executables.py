"""Reads from an executable's ELF headers what it needs in order to load the stand-in driver."""

import mmap
import os
import struct
from contextlib import suppress
from dataclasses import dataclass

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_MACHINES = {21: "ppc64le", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
_ET_EXEC, _PT_INTERP = 2, 3
_DRIVERS = (b"libcuda.so.1\0", b"libamdhip64.so\0")
_OUR_RUNTIME = b"TRITON_AOT_LOG\0"


@dataclass(frozen=True)
class Executable:
    machine: str
    loader: str | None  # None if it is linked statically, or is a library
    may_be_library: bool = False

    @property
    def system(self) -> str:
        """Such as aarch64-linux-gnu, which is how the names of its cross compilers start."""
        return f"{self.machine}-linux-{'musl' if 'ld-musl' in (self.loader or '') else 'gnu'}"


def read_executable(path: str) -> Executable | None:
    """None for anything else, such as a script or a missing file."""
    if not os.path.isfile(path):
        return None
    with suppress(OSError, ValueError, OverflowError, struct.error), _mapped(path) as data:
        if data[:6] != _ELF_64_LITTLE_ENDIAN:
            return None
        file_type, machine, table, entry_size, count = struct.unpack_from("<16xHH12xQ14xHH", data)
        loader = None
        for index in range(count):
            kind, start, size = struct.unpack_from("<I4xQ16xQ", data, table + index * entry_size)
            if kind == _PT_INTERP:
                loader = os.fsdecode(data[start : start + size].rstrip(b"\0"))
        return Executable(_MACHINES.get(machine, f"machine{machine}"), loader, file_type != _ET_EXEC)
    return None


def holds_kernels(path: str) -> bool:
    """Whether one of our libraries is linked into the file."""
    with _mapped(path) as data:
        return data.find(_OUR_RUNTIME) >= 0 and any(data.find(name) >= 0 for name in _DRIVERS)


def _mapped(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
