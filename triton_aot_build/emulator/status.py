"""The driver's codes that the emulator answers with. CUDA and HIP share these numbers."""

from enum import IntEnum

from ..support.errors import BuildError


class Status(IntEnum):
    SUCCESS = 0
    INVALID_VALUE = 1
    INVALID_IMAGE = 200
    NO_BINARY_FOR_GPU = 209
    INVALID_PTX = 218
    UNSUPPORTED_PTX_VERSION = 222
    ILLEGAL_ADDRESS = 700
    ASSERT = 710
    MISALIGNED_ADDRESS = 716
    LAUNCH_FAILED = 719
    NOT_SUPPORTED = 801


class DriverError(BuildError):
    """Fails one driver call of the emulated program, and is printed."""

    def __init__(self, status: Status, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.args = (status, cause, fix)  # for pickle
        self.status = status


def unsupported(what: str) -> DriverError:
    return DriverError(
        Status.NOT_SUPPORTED,
        f"{what} cannot be emulated.",
        "Test this kernel on a GPU, or check its launches alone with --trace-only.",
    )
