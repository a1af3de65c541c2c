"""Writes a library's manifest, images and C."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..model import manifest
from ..model.jobs import capsule_digest
from ..model.manifest import Extent, FunctionManifest, KernelManifest, Manifest
from ..planning.assembly import Assembly
from ..planning.config_notices import selection_notices
from ..planning.functions import CheckedFunction, assemble_function
from ..planning.plan import Plan
from ..planning.serving import servables
from ..spec.library import Library
from ..support import records
from ..support.files import digest
from . import cached_outputs, recorded
from .compile import compiled
from .folder import Folder
from .inputs import last_load_holds
from .load import checked_functions, read_loaded


def generate(folder: Folder, say: Callable[[str], None], may_compile: bool = True) -> Manifest:
    library, loaded = folder.read_library(), read_loaded(folder)
    lines: list[str] = []

    def report(line: str) -> None:
        lines.append(line)
        say(line)

    with compiled(library, loaded, folder, say, may_compile=may_compile) as (every_plan, runner):
        plans = [plan for plan in every_plan if not recorded.is_recorded(plan)]
        assembly = Assembly(runner, loaded.inputs)
        kernels = tuple(assembly.kernel(plan) for plan in plans[: len(library.kernels)])
        checked = checked_functions(library, loaded)
        functions = tuple(assemble_function(function, plans, assembly, loaded.inputs) for function in checked)
        served = recorded.assemble(library, every_plan, assembly, report)
        runner.discard_unused()
    private = [kernel for function in functions for kernel in function.kernels]
    extents, blob = _pack([*kernels, *private, *served], assembly.packed_images)
    built = Manifest(
        manifest.FORMAT_VERSION,
        library.target,
        library.prefix,
        library.vendor,
        loaded.triton_version,
        kernels,
        extents,
        functions,
        served,
        servables(every_plan, [*kernels, *served], loaded.backend_options) if library.python_module else (),
    )
    files = _outputs(folder, library, built, blob, every_plan)
    cached_outputs.write_outputs(folder, files)
    shutil.rmtree(folder.scratch, ignore_errors=True)  # what killed builds left
    for notice in loaded.notices:
        report(f"{library.target}: {notice}")
    for plan, kernel in zip(plans[: len(kernels)], kernels, strict=True):
        for line in (
            _summary(kernel),
            *plan.checked.notices,
            *selection_notices(plan.checked.declaration, kernel),
            *(text for b in kernel.builds for text in b.notices),
        ):
            report(f"{library.prefix}_{kernel.interface.name}: {line}")
    for pair in zip(checked, functions, strict=True):
        for line in _function_lines(*pair):
            report(f"{library.prefix}_{line}")
    # A recorded kernel whose compile crashed is only left out, and a file may have been saved since it was loaded.
    if not runner.met_transient_failure and last_load_holds(folder):
        cached_outputs.keep(folder, files, lines)
    return built


def _outputs(
    folder: Folder, library: Library, built: Manifest, blob: bytes, plans: list[Plan]
) -> dict[str, bytes | str]:
    """By their paths in the folder, in the order to write them."""
    from ..codegen import python_module, sources  # slow, and a load step that finds a compile missing stops before this

    files: dict[str, bytes | str] = {}
    if library.python_module:
        source = python_module.kernels_source(built, str(folder.images), digest(blob))
        interfaces = [each.interface for each in built.kernels], [each.interface for each in built.functions]
        files[f"{library.target}.pyi"] = python_module.type_stub(*interfaces)
    else:
        source = sources.kernels_source(built, library.exported, str(folder.images), digest(blob))
    for capsule in (part.facts.capsule for plan in plans for part in plan.checked.archs):
        files[str(manifest.capsule_path(Path(), capsule_digest(capsule)))] = records.dumps(capsule)
    return {
        **files,
        folder.images.name: blob,
        manifest.MANIFEST_FILE: records.dumps(built),
        **{f"include/{name}": text for name, text in sources.headers_of(built).items()},
        folder.kernels_source.name: source,
    }


def _function_lines(checked: CheckedFunction, function: FunctionManifest) -> Iterator[str]:
    name = function.interface.call.name
    yield from (f"{name}: {notice}" for notice in checked.notices)
    for part, kernel in zip(checked.kernels, function.kernels, strict=True):
        notices = [*selection_notices(part.declaration, kernel), *(text for b in kernel.builds for text in b.notices)]
        yield from (f"{kernel.interface.name}: {line}" for line in (_summary(kernel), *notices))


def _pack(kernels: Iterable[KernelManifest], packed: dict[str, bytes]) -> tuple[dict[str, Extent], bytes]:
    extents: dict[str, Extent] = {}
    blob = bytearray()
    for variant in (variant for kernel in kernels for build in kernel.builds for variant in build.variants()):
        for image in variant.binary.images:
            if image.sha256 not in extents:
                extents[image.sha256] = Extent(len(blob), len(packed[image.sha256]))
                blob += packed[image.sha256]
    return extents, bytes(blob)


def _summary(kernel: KernelManifest) -> str:
    parts = []
    for build in kernel.builds:
        arch, (native, ptx), count = build.arch, build.least_drivers(), len(build.variants())
        needs = []
        if arch.native and native:
            needs.append(f"{'ROCm' if arch.vendor == 'hip' else 'CUDA'} {native}")
        if arch.ptx:
            needs.append(f"PTX: CUDA {ptx}")
        variants = f"{count} {'variant' if count == 1 else 'variants'} for {arch.label}"
        parts.append(f"{variants} ({'; '.join(needs)})" if needs else variants)
    return ", ".join(parts) or "no variants"
