"""Checks a library's declarations against its kernels, so that mistakes show before anything is built."""

from collections.abc import Callable
from pathlib import Path

from ..codegen import python_module, sources
from ..execution.toolchain import check_triton_version
from ..spec.library import Library
from ..support.errors import about
from ..support.files import write_if_changed
from . import recorded
from .folder import Folder
from .load import checked_functions, checked_kernels, load


def configure(
    library: Library, folder: Folder, warn: Callable[[str], None], shared: Path | None = None, may_import: bool = True
) -> None:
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
    if library.python_module:
        write_if_changed(folder.path / f"{library.target}.pyi", python_module.type_stub(interfaces, functions))
    write_if_changed(folder.spec, library.to_json())
    write_if_changed(folder.runtime_source, runtime)
    for name, content in sources.runtime_files().items():
        write_if_changed(folder.path / "runtime" / name, content)
    # Editors can use the headers before the first build.
    for name, text in sources.headers(library.prefix, interfaces, functions).items():
        write_if_changed(folder.include / name, text)
