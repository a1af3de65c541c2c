"""Checks a library's declarations against its kernels, so that mistakes show before anything is built."""

from collections.abc import Callable
from pathlib import Path

from ..codegen import python_module, sources
from ..execution.toolchain import check_triton_version
from ..spec.library import Library
from ..support.errors import about
from . import recorded
from .folder import Folder
from .load import checked_functions, checked_kernels, load


def check(
    library: Library, folder: Folder, warn: Callable[[str], None], shared: Path | None, may_import: bool
) -> dict[str, bytes | str]:
    """Loads the library, and returns the files that need no compiler, by their paths in its folder."""
    if library.python_module:
        with about(f"triton_link_kernels({library.target})"):
            names = [kernel.name for kernel, _ in library.kernels], [each.name for each, _ in library.functions]
            python_module.check_names(library.target, *names)
    recorded.check_kind(library)
    loaded = load(library, folder, in_this_environment=True, shared=shared, may_import=may_import)
    check_triton_version(loaded.triton_version, warn)
    kernels = checked_kernels(library, loaded)
    for checked in kernels:
        for warning in checked.warnings:
            warn(f"triton_add_kernel({checked.declaration.name}): {warning}")
    recorded.warn_early(library, loaded.recorded_kernels, loaded.backend_options, warn)
    interfaces = [checked.interface for checked in kernels]
    functions = []
    for function in checked_functions(library, loaded):
        functions.append(function.interface)
        for warning in function.warnings:
            warn(f"triton_add_function({function.interface.call.name}): {warning}")
    runtime = sources.runtime_source(library.prefix, library.vendor, interfaces, bool(functions), library.python_module)
    stub = {f"{library.target}.pyi": python_module.type_stub(interfaces, functions)} if library.python_module else {}
    return {
        **stub,
        folder.spec.name: library.to_json(),
        folder.runtime_source.name: runtime,
        **{f"runtime/{name}": content for name, content in sources.runtime_files().items()},
        # Editors can use the headers before the first build.
        **{f"include/{name}": text for name, text in sources.headers(library.prefix, interfaces, functions).items()},
    }
