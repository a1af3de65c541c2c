"""What a build made: all that code generation, `inspect` and the emulator know of it.

A library's folder holds `manifest.json`, `images.bin` (each distinct image once, as a zlib stream)
and `capsules/<digest>.json`. Constants and expressions are kept as text, in the spelling
that signatures use, because text tells 1 from 1.0 and True.

An *argument* is one leaf of the kernel's parameters: `x`, or `ptrs[0]` inside a tuple.
"""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from ..spec.archs import Arch, Vendor
from ..spec.signature import Entry, Runtime, parse_entry
from ..support import records
from ..support.errors import BuildError
from .functions import FunctionBuild, ResultInterface
from .serving import Servable
from .work import Stage

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
IMAGES_FILE = "images.bin"
ANY_VALUE = "any"  # in a selection: a type variable whose arguments are all None
_LARGEST_CLUSTER = 16

SlotKind: TypeAlias = Literal[
    "value",  # a scalar or a pointer
    "tensor_map",  # this and the next six are parts of a descriptor
    "base",
    "shape",
    "doubled_shape",  # the inner extent of padded fp4, in half bytes
    "stride",
    "nan_padding",
    "zero",  # a flag that we never set
    "global_scratch",  # two pointers that Triton adds to every kernel
    "profile_scratch",
]
ImageFormat: TypeAlias = Literal["cubin", "ptx", "hsaco"]
Role: TypeAlias = Literal["kernel", "extra", "choice"]


@dataclass(frozen=True)
class Slot:
    """One parameter of the machine code, in launch order."""

    kind: SlotKind
    size: int
    argument: str = ""
    dim: int = 0  # of a shape or a stride


@dataclass(frozen=True)
class TensorMap:
    """How to encode a descriptor for the copy engine. `box` is outermost first."""

    argument: str
    data_type: int  # the driver's CUtensorMapDataType
    element_size: int
    box: tuple[int, ...]
    swizzle: int
    fp4_padded: bool


@dataclass(frozen=True)
class Image:
    """Bytes that a driver loads. PTX is hashed and sized without a terminating NUL."""

    format: ImageFormat
    sha256: str
    size: int


@dataclass(frozen=True)
class Binary:
    """The result of one compile, and what its launch needs."""

    symbol: str
    images: tuple[Image, ...]
    slots: tuple[Slot, ...]
    tensor_maps: tuple[TensorMap, ...]
    threads: int
    num_ctas: int  # the launch multiplies the grid's x by this
    shared: int
    tensor_memory: int
    scratch_size: int  # for each block
    scratch_align: int
    cooperative: bool
    pdl: bool
    registers: int
    spill_bytes: int
    memory_instructions: int  # on global memory. Wider accesses need fewer
    least_driver: str  # for the machine code: a CUDA or ROCm release, or empty if we do not know it
    least_driver_for_ptx: str = ""
    work: tuple[Stage, ...] = field(default=(), compare=False)  # for the estimate; empty if it is not known

    @property
    def obstacle(self) -> str:
        """Why no driver would launch it, though it compiled; empty if one would."""
        if self.num_ctas > _LARGEST_CLUSTER:
            return f"num_ctas is {self.num_ctas}, and no card runs clusters of more than {_LARGEST_CLUSTER} blocks"
        for each in self.tensor_maps:
            if (row := each.box[-1] * each.element_size) % 16:
                return f"the descriptor '{each.argument}' has an inner block of {row} bytes, and needs at least 16"
        return ""


@dataclass(frozen=True)
class Variant:
    """One specialisation. It may run only when every promise in `entries` holds."""

    entries: dict[str, Entry]  # every parameter, in Python order: `*fp32:16`, `i32:1`, `1024`, `fp32(0.5)`
    binary: Binary
    fallback: bool  # it lacks a hint that matters, which another variant has
    large_sizes: tuple[str, ...] = ()  # where one of these is small and not a multiple of 16, a later variant is faster


@dataclass(frozen=True)
class Check:
    """A run-time condition of an instance: `expression` must equal `value`."""

    name: str  # the heuristic's name, or empty for WHERE
    written: str  # the expression as the user knows it
    expression: str  # what is left of it once all constants are put in
    value: int
    listing: str = ""  # the heuristic's built values, where they are not integers and `expression` tests for one


@dataclass(frozen=True)
class Instance:
    """An algo with every constant fixed. Its variants differ only in hints, most specific first."""

    algo: int
    constants: dict[str, str]
    options: dict[str, str]
    checks: tuple[Check, ...]
    grid: tuple[str, ...]  # empty when the caller passes it
    variants: tuple[Variant, ...]
    sizes: tuple[str, ...] = ()  # in bytes, of each of the interface's `sized`


@dataclass(frozen=True)
class Winner:
    """The instance, by its index in the case, that a profile found fastest at one key."""

    key: tuple[int, ...]
    instance: int


@dataclass(frozen=True)
class Case:
    """The instances for one value of each selector, in algo order."""

    selection: tuple[str, ...]
    instances: tuple[Instance, ...]
    winners: tuple[Winner, ...] = ()


@dataclass(frozen=True)
class Build:
    """A kernel for one architecture."""

    arch: Arch
    capsule: str
    algos: tuple[str, ...]  # a description of each, left out or not
    cases: tuple[Case, ...]
    notices: tuple[str, ...]

    def variants(self) -> list[Variant]:
        return [variant for case in self.cases for instance in case.instances for variant in instance.variants]

    def least_drivers(self) -> tuple[str, str]:
        """The releases that its machine code and its PTX need."""

        def newest(releases: set[str]) -> str:
            return max(releases, key=lambda release: [int(part) for part in release.split(".") if part], default="")

        binaries = [variant.binary for variant in self.variants()]
        return newest({b.least_driver for b in binaries}), newest({b.least_driver_for_ptx for b in binaries})


@dataclass(frozen=True)
class Argument:
    """One argument of the C function, after the stream and the grid."""

    name: str
    type: str  # an entry without hints; for a choice bool, i32, fp64, str or dtype
    role: Role
    optional: bool = False
    values: tuple[str, ...] = ()  # of a selector: a choice's values, or `None` and `given`
    promise: int = 0  # what every signature promises
    type_variables: tuple[str, ...] = ()  # in `type`
    is_read: bool = False  # of a choice: the code or an expression uses it, so it is more than its pointers' type

    @property
    def entry(self) -> Runtime | None:
        """None for a choice."""
        entry = None if self.role == "choice" else parse_entry(self.type, self.type_variables)
        assert entry is None or isinstance(entry, Runtime)
        return entry


@dataclass(frozen=True)
class Interface:
    """What callers see of a kernel. It depends on no architecture and no profile."""

    name: str
    doc: str
    arguments: tuple[Argument, ...]
    grid: str  # as written; empty when the caller passes it
    interchangeable: bool  # else only `_algo` launches
    tune_key: tuple[str, ...]
    updated_in_place: tuple[str, ...]
    algos: tuple[str, ...] = ()  # a description of each; empty where the architectures disagree
    conditions: tuple[str, ...] = ()  # what WHERE and the heuristics' CHOICES ask of a call, in words
    select: str = "first"  # or estimate
    sized: tuple[str, ...] = ()  # the pointers in SIZES; tuning restores those that are not `zeroed`
    zeroed: tuple[str, ...] = ()
    default_options: dict[str, str] = field(default_factory=dict)  # num_warps and the like, where an algo sets none

    @property
    def selectors(self) -> dict[str, Argument]:
        """The choices and optional arguments by name, in the order of a case's `selection`."""
        return {argument.name: argument for argument in self.arguments if argument.values}


@dataclass(frozen=True)
class KernelManifest:
    interface: Interface
    python_name: str
    file: str
    line: int
    sources: dict[str, str]  # the SHA-256 of each file that its code came from
    builds: tuple[Build, ...]


@dataclass(frozen=True)
class FunctionInterface:
    """What callers see of a function."""

    call: Interface  # its C arguments: the run-time ones, the results, the sizes (as `extra`), then the choices
    parameters: dict[str, str]  # in Python order, the entry of each that the signature gives
    written: tuple[str, ...]  # the tensor arguments that it changes
    results: tuple[ResultInterface, ...]
    where: tuple[str, ...]
    refusals: tuple[str, ...]  # what the Python may raise

    @property
    def entries(self) -> dict[str, Entry]:
        variables = tuple(argument.name for argument in self.call.arguments if argument.type == "dtype")
        return {name: parse_entry(text, variables) for name, text in self.parameters.items()}

    @property
    def real_names(self) -> frozenset[str]:
        """The scalar arguments that are floats."""
        scalars = {each.name: each.entry for each in self.call.arguments if each.entry and each.entry.kind == "scalar"}
        return frozenset(name for name, entry in scalars.items() if entry.dtype and entry.dtype.is_float)


@dataclass(frozen=True)
class FunctionManifest:
    interface: FunctionInterface
    python_name: str
    file: str
    line: int
    sources: dict[str, str]  # the SHA-256 of each file whose code ran
    kernels: tuple[KernelManifest, ...]  # each is named `function/kernel`, and has no entry points
    builds: tuple[FunctionBuild, ...]


@dataclass(frozen=True)
class Extent:
    offset: int
    size: int


@dataclass(frozen=True)
class Manifest:
    format_version: int
    target: str
    prefix: str
    vendor: Vendor
    triton_version: str
    kernels: tuple[KernelManifest, ...]
    extents: dict[str, Extent]  # where each image, by its SHA-256, lies in images.bin
    functions: tuple[FunctionManifest, ...] = ()
    recorded: tuple[KernelManifest, ...] = ()  # from a profile alone: they are served, and have no C functions
    servable: tuple[Servable, ...] = ()

    def all_kernels(self) -> list[KernelManifest]:
        """The declared kernels, and those that only the library itself launches."""
        return [*self.kernels, *self.recorded, *(kernel for function in self.functions for kernel in function.kernels)]


def driver_number(release: str) -> int:
    """A `least_driver` of CUDA's, in the numbering of cuDriverGetVersion."""
    major, minor = (release or "0.0").split(".")
    return 1000 * int(major) + 10 * int(minor)


def instance_label(constants: dict[str, str], options: dict[str, str]) -> str:
    """What a library calls an instance, in its log and its notes. A profile's calls are matched by it."""
    return ", ".join(f"{name}={text}" for name, text in (constants | options).items() if name != "extern_libs")[:1000]


def find_library_folders(build_dir: Path) -> list[Path]:
    """The folder of every library that has been built under `build_dir`."""
    folders = sorted(path.parent for path in build_dir.glob(f"**/*.triton-aot/*/{MANIFEST_FILE}"))
    if not folders:
        raise BuildError(
            f"no Triton kernels have been built under '{build_dir}'.",
            "Name the build folder of a project that calls triton_link_kernels, and build it first.",
        )
    return folders


class _OfAnotherRelease(BuildError):
    pass


def read_manifests(build_dir: Path) -> dict[Path, Manifest]:
    """By folder. A target that has not been built since an upgrade is left out, unless they all are."""
    manifests = {}
    folders = find_library_folders(build_dir)
    for folder in folders:
        with suppress(_OfAnotherRelease):
            manifests[folder] = read_manifest(folder)
    return manifests or {folders[0]: read_manifest(folders[0])}


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or data.get("format_version") != FORMAT_VERSION:
            raise _OfAnotherRelease(f"another release of triton-aot-build wrote '{path}'.", "Build that target again.")
        return records.from_json(Manifest, data)
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read '{path}': {error}.", "Delete it and build again.") from None


def read_image(folder: Path, manifest: Manifest, image: Image) -> bytes:
    extent = manifest.extents[image.sha256]
    with open(folder / IMAGES_FILE, "rb") as file:
        file.seek(extent.offset)
        return zlib.decompress(file.read(extent.size))


def capsule_path(folder: Path, digest: str) -> Path:
    return folder / "capsules" / f"{digest}.json"
