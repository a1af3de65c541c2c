"""A report as text."""

from collections.abc import Iterator
from itertools import groupby

from ..spec.archs import parse_arch
from ..spec.profile import settings_text
from .report import BuildReport, FunctionReport, KernelReport, LibraryReport, Report, VariantReport

_HEADINGS = ("variant", "registers", "spills", "shared", "size")
_MOST_KEYS = 3


def lines_of(report: Report) -> Iterator[str]:
    for index, library in enumerate(report.libraries):
        if index:
            yield ""
        yield f"{library.target}: Triton {library.triton_version}, {_size(library.packed_size)} of packed images"
        for kernel in library.kernels:
            yield from _kernel(library, kernel)
        for function in library.functions:
            yield from _function(library, function)


def _kernel(library: LibraryReport, kernel: KernelReport) -> Iterator[str]:
    title = f"{library.prefix}_{kernel.name} ({kernel.file}:{kernel.line})"
    if not kernel.builds:
        yield from ["", f"{title}: built for no architecture"]
    for build in kernel.builds:
        yield from ["", title, f"  {_summary(library, build)}"]
        yield from (f"  {line}" for line in _build(build, with_work=kernel.select == "estimate"))


def _function(library: LibraryReport, function: FunctionReport) -> Iterator[str]:
    title = f"{library.prefix}_{function.name} ({function.file}:{function.line})"
    if not function.programs:
        yield from ["", f"{title}: built for no architecture"]
    for program in function.programs:
        yield from ["", title, f"  {parse_arch(program.arch).label}: a function of {settings_text(function.signature)}"]
        yield from (f"    {line}" for line in program.lines)
    for kernel in function.kernels:
        yield from _kernel(library, kernel)


def _summary(library: LibraryReport, build: BuildReport) -> str:
    platform, count = "ROCm" if library.vendor == "hip" else "CUDA", len(build.variants)
    needs = []
    if build.least_driver:
        needs.append(f"{platform} {build.least_driver}")
    if build.least_driver_for_ptx:
        needs.append(f"CUDA {build.least_driver_for_ptx} for its PTX")
    variants = "1 variant" if count == 1 else f"{count} variants"
    label = parse_arch(build.arch).label
    return f"{label}: {variants}, {_size(build.packed_size)} packed; needs {', '.join(needs)}"


def _build(build: BuildReport, with_work: bool) -> Iterator[str]:
    yield _row(_HEADINGS, "assumes")
    for heading, group in groupby(build.variants, key=_heading):
        variants = list(group)
        yield heading
        for variant in variants:
            size = sum(image.size for image in variant.images)
            figures = (variant.number, variant.registers, variant.spill_bytes, variant.shared_bytes, size)
            assumed = " ".join(f"{name}:{hint}" for name, hint in variant.assumes.items()) or "nothing"
            yield _row(figures, f"{assumed} (fallback)" if variant.fallback else assumed)
        if with_work:
            yield from _work(variants[0])
    for algo in build.algos:
        if not algo.built and not any(notice.startswith(f"algo {algo.number} ") for notice in build.notices):
            yield f"algo {algo.number} ({algo.description}) is left out by WHERE or a profile."
    yield from build.notices


def _work(variant: VariantReport) -> Iterator[str]:
    """What the estimate knows of a variant."""
    yield f"    each block of variant {variant.number} ({variant.occupancy} fit on an SM):"
    for stage in variant.work:
        counts = stage.counts
        figures = {
            "instructions": counts.instructions,
            "tensor-core flops": counts.group_flops + counts.warp_flops,
            "bytes loaded": counts.loaded_bytes,
            "bytes stored": counts.stored_bytes,
            "waits for memory": counts.waits,
            "trips loaded ahead": counts.ahead,
            "cycles": stage.cycles["latency"],
        }
        how_often = "once" if counts.trips == "1" else f"{counts.trips} times"
        yield f"      {how_often}: " + ", ".join(f"{count} {what}" for what, count in figures.items() if count)


def _row(figures: tuple[object, ...], assumed: str) -> str:
    return "".join(f"{figure:>10}" for figure in figures) + f"  {assumed}"


def _heading(variant: VariantReport) -> str:
    """The line above the variants of one instance, which is the same for each of them."""
    settings = settings_text(variant.selection | variant.constants | variant.options)
    keys = "; ".join(", ".join(f"{name}={size}" for name, size in key.items()) for key in variant.won_at[:_MOST_KEYS])
    more = len(variant.won_at) - _MOST_KEYS
    heading = f"algo {variant.algo}: {settings}" if settings else f"algo {variant.algo}"
    heading += "".join(f"; if {condition}" for condition in variant.conditions)
    if variant.won_at:
        heading += f"; won at {keys}" if keys else "; won"
    if more > 0:
        heading += f" and {more} more"
    return heading


def _size(count: int) -> str:
    return f"{count / 1024:.1f} KiB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MiB"
