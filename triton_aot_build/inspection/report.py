"""What `inspect` shows. Users store its JSON, so fields are only ever added."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..model import estimate
from ..model.manifest import Build, Case, Check, FunctionManifest, Instance, KernelManifest, Manifest, Variant
from ..model.work import Stage
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.signature import promises, spell_entries
from .programs import program_lines

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ImageReport:
    format: str
    sha256: str
    size: int
    packed_size: int


@dataclass(frozen=True)
class StageReport:
    counts: Stage
    cycles: dict[str, int]  # of one trip, as the estimate expects them


@dataclass(frozen=True)
class VariantReport:
    number: int  # within its kernel and architecture
    algo: int
    selection: dict[str, str]  # choices and optional arguments
    constants: dict[str, str]
    options: dict[str, str]
    conditions: list[str]
    assumes: dict[str, int]  # 16: a multiple of 16; 1: equal to 1
    signature: dict[str, str]
    fallback: bool
    won_at: list[dict[str, int]]  # the keys at which a profile prefers its algo
    threads: int
    registers: int
    spill_bytes: int
    shared_bytes: int
    scratch_bytes: int
    images: list[ImageReport]
    occupancy: int  # blocks on one SM
    work: list[StageReport]


@dataclass(frozen=True)
class AlgoReport:
    number: int
    description: str
    built: bool


@dataclass(frozen=True)
class BuildReport:
    arch: str
    least_driver: str | None  # None without machine code, or if it is not known
    least_driver_for_ptx: str | None
    packed_size: int
    algos: list[AlgoReport]
    notices: list[str]
    variants: list[VariantReport]


@dataclass(frozen=True)
class KernelReport:
    name: str
    python_name: str
    file: str
    line: int
    grid: str
    builds: list[BuildReport]
    select: str  # what picks a config where nothing is tuned: first or estimate


@dataclass(frozen=True)
class ProgramReport:
    arch: str
    lines: list[str]  # for people: their wording may change


@dataclass(frozen=True)
class FunctionReport:
    name: str
    python_name: str
    file: str
    line: int
    signature: dict[str, str]
    results: dict[str, list[str]]  # each one's layouts, in words
    programs: list[ProgramReport]
    kernels: list[KernelReport]


@dataclass(frozen=True)
class LibraryReport:
    target: str
    prefix: str
    folder: str
    vendor: str
    triton_version: str
    packed_size: int
    kernels: list[KernelReport]
    functions: list[FunctionReport]


@dataclass(frozen=True)
class Report:
    format_version: int
    libraries: list[LibraryReport]


def variants_of(build: Build) -> Iterator[tuple[Case, Instance, Variant]]:
    """A build's variants, in the order of their numbers."""
    return ((case, each, variant) for case in build.cases for each in case.instances for variant in each.variants)


def library_report(folder: Path, manifest: Manifest) -> LibraryReport:
    return LibraryReport(
        target=manifest.target,
        prefix=manifest.prefix,
        folder=str(folder),
        vendor=manifest.vendor,
        triton_version=manifest.triton_version,
        packed_size=sum(extent.size for extent in manifest.extents.values()),
        kernels=[_kernel(manifest, kernel) for kernel in (*manifest.kernels, *manifest.recorded)],
        functions=[_function(manifest, function) for function in manifest.functions],
    )


def _kernel(manifest: Manifest, kernel: KernelManifest) -> KernelReport:
    return KernelReport(
        name=kernel.interface.name,
        python_name=kernel.python_name,
        file=kernel.file,
        line=kernel.line,
        grid=kernel.interface.grid,
        builds=[_build(manifest, kernel, build) for build in kernel.builds],
        select="estimate" if estimate.is_used_by(kernel) else "first",
    )


def _function(manifest: Manifest, function: FunctionManifest) -> FunctionReport:
    return FunctionReport(
        name=function.interface.call.name,
        python_name=function.python_name,
        file=function.file,
        line=function.line,
        signature=function.interface.parameters,
        results={result.name: list(result.layouts) for result in function.interface.results},
        programs=[ProgramReport(str(build.arch), list(program_lines(function, build))) for build in function.builds],
        kernels=[_kernel(manifest, kernel) for kernel in function.kernels],
    )


def _build(manifest: Manifest, kernel: KernelManifest, build: Build) -> BuildReport:
    arch, (native, ptx) = build.arch, build.least_drivers()
    variants = [_variant(manifest, kernel, arch, number, *each) for number, each in enumerate(variants_of(build))]
    built = {variant.algo for variant in variants}
    return BuildReport(
        arch=str(arch),
        least_driver=native if arch.native and native else None,
        least_driver_for_ptx=ptx if arch.ptx else None,
        packed_size=sum({image.sha256: image.packed_size for each in variants for image in each.images}.values()),
        algos=[AlgoReport(number, text, number in built) for number, text in enumerate(build.algos)],
        notices=list(build.notices),
        variants=variants,
    )


def _variant(
    manifest: Manifest,
    kernel: KernelManifest,
    arch: Arch,
    number: int,
    case: Case,
    instance: Instance,
    variant: Variant,
) -> VariantReport:
    interface, binary = kernel.interface, variant.binary
    keys = [winner.key for winner in case.winners if case.instances[winner.instance] is instance]
    return VariantReport(
        number=number,
        algo=instance.algo,
        selection=dict(zip(interface.selectors, case.selection, strict=True)),
        constants=instance.constants,
        options=instance.options,
        conditions=list(map(_condition, instance.checks)),
        assumes=promises(variant.entries),
        signature=spell_entries(variant.entries),
        fallback=variant.fallback,
        won_at=[dict(zip(interface.tune_key, key, strict=True)) for key in keys],
        threads=binary.threads,
        registers=binary.registers,
        spill_bytes=binary.spill_bytes,
        shared_bytes=binary.shared,
        scratch_bytes=binary.scratch_size,
        images=[
            ImageReport(image.format, image.sha256, image.size, manifest.extents[image.sha256].size)
            for image in binary.images
        ],
        occupancy=estimate.occupancy(binary, arch, arch.shared_memory),
        work=[
            StageReport(stage, cost.cycles._asdict())
            for stage, cost in zip(binary.work, estimate.costs_of(binary, arch), strict=True)
        ],
    )


def _condition(check: Check) -> str:
    if expressions.is_boolean(expressions.parse(check.expression)):
        return check.expression if check.value else f"not ({check.expression})"
    return f"({check.expression}) == {check.value}"
