"""The parts of the manifest that only functions have. model/program.py describes the paths inside them."""

from dataclasses import dataclass

from ..spec.archs import Arch
from .program import Path

RESULT_RANKS = range(6)  # what a triton_aot_tensor can describe


@dataclass(frozen=True)
class Requirement:
    """What a call must meet before any path is tried."""

    condition: str
    message: str  # for a call that does not
    invalid: bool  # such a call is INVALID_ARGUMENT; else NO_VARIANT


@dataclass(frozen=True)
class HostCase:
    selection: tuple[str, ...]  # as a kernel's: a value for each selector of the interface
    requirements: tuple[Requirement, ...]
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class KernelUse:
    """How the launches of one `Launch.kernel` call a private kernel."""

    kernel: int  # its place in `FunctionManifest.kernels`
    place: str  # the file and line of the launch
    extras: dict[str, str]  # the host's expression for each argument that only its checks, grids and key read
    stores: tuple[str, ...]  # the pointer and descriptor arguments that it may write through
    # Arguments that let tuning restore those. Each maps to one of `stores`.
    spans: dict[str, str]  # its bytes
    bases: dict[str, str]  # a descriptor's address


@dataclass(frozen=True)
class FunctionBuild:
    """A function's host program for one architecture."""

    arch: Arch
    cases: tuple[HostCase, ...]
    uses: tuple[KernelUse, ...]  # by `Launch.kernel`


@dataclass(frozen=True)
class ResultInterface:
    name: str  # as the paths know it
    argument: str  # the C argument: the same name, unless a parameter or a size has that
    layouts: tuple[str, ...]  # in words, for the header: one, or each with the calls that get it
    types: tuple[str, ...] = ()  # those that some call gives it
