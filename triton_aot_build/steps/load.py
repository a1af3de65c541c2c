"""Imports a library's kernel files, and records all that the later steps depend on."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from ..execution.process import Worker
from ..execution.toolchain import Toolchain, check_triton_version, find_toolchain, package_digests
from ..model.facts import Facts, LoadRequest
from ..model.jobs import Option
from ..model.program import Program
from ..planning.checking import CheckedKernel, check_kernel
from ..planning.functions import CheckedFunction, check_function
from ..planning.options import files_named_in
from ..spec.declaration import Declaration, about_kernel
from ..spec.function_declaration import about_function
from ..spec.library import Library
from ..support import records
from ..support.errors import BuildError
from ..support.files import digest, file_digest, write_if_changed
from . import file_clock, recorded
from .folder import Folder
from .functions import files_read, trace
from .inputs import last_load_holds
from .neighbours import Neighbours
from .shared_imports import SharingWorker
from .variables import Variables, build_tool_is_configuring

_LOADS_WHILE_FILES_CHANGE = 3
_Read = TypeVar("_Read", Facts, Program)


@dataclass(frozen=True)
class Loaded:
    spec_digest: str
    toolchain: str
    triton_version: str
    backend_options: dict[str, Option]
    kernels: tuple[dict[str, Facts], ...]  # for each kernel, by architecture
    inputs: dict[str, str]  # the SHA-256 of each file that was read
    functions: tuple[dict[str, Program], ...] = ()  # for each function, by architecture
    recorded_kernels: dict[str, recorded.LoadedKernel] = field(default_factory=dict)
    notices: tuple[str, ...] = ()  # about the whole library
    neighbours: str = ""  # of the inputs; see `Neighbours.digest`


def read_loaded(folder: Folder) -> Loaded:
    return records.loads(Loaded, folder.loaded.read_bytes())


def load(
    library: Library,
    folder: Folder,
    in_this_environment: bool = False,
    shared: Path | None = None,
    may_import: bool = True,
) -> Loaded:
    """A kernel's file may read environment variables. Configuring reads them anew, and a build sees those values.

    `shared` is where the project's libraries keep their imports for each other.
    """
    declarations = library.declarations()
    variables = Variables.read(folder)
    if variables and in_this_environment and not build_tool_is_configuring():
        may_keep, variables = variables.are_of_this_environment(), None
    else:
        may_keep = variables is not None
    find_compiler = cache(lambda: find_toolchain(library.settings.ptxas, folder.path))
    setup = library.settings, folder.scratch, may_import
    with SharingWorker(*setup, shared, find_compiler) if shared else Worker(*setup) as worker:
        if not folder.loaded.exists():
            worker.warm_up()  # hashing a new Triton takes about as long as importing it
        toolchain = find_compiler()
        check_triton_version(toolchain.triton_version, warn=lambda message: None)
        loaded = _still_valid(library, folder, toolchain) if may_keep else None
        if (
            loaded
            and in_this_environment
            and loaded.neighbours != Neighbours(loaded.inputs, library.python_path()).digest()
        ):
            loaded = None
        if loaded is None:
            worker.assign_variables(variables.kept if variables else {})
            loaded = _load_steadily(lambda: _load_afresh(library, declarations, worker, toolchain), library, folder)
            read = worker.variables_read()
            variables, unverified = variables.after_a_build(read) if variables else (Variables.at_configure(read), [])
            loaded = _noting_variables(loaded, unverified) if unverified else loaded
            if folder.loaded.exists() and file_digest(folder.loaded) != digest(records.dumps(loaded)):
                folder.loaded.unlink()  # a kill must not leave it beside another load's variables
            variables.write(folder)
    folder.forget_early_work()
    write_if_changed(folder.loaded, records.dumps(loaded))
    return loaded


def _noting_variables(loaded: Loaded, names: list[str]) -> Loaded:
    notice = (
        f"the library's files read {', '.join(names)} from this build's environment, since configuring kept no value. "
        "Configure again, with the environment that you mean."
    )
    return replace(loaded, notices=(notice,))


def checked_kernels(library: Library, loaded: Loaded) -> list[CheckedKernel]:
    return [
        check_kernel(declaration, library.archs_of(declaration), facts, loaded.backend_options)
        for declaration, facts in zip(library.declarations(), loaded.kernels, strict=True)
    ]


def checked_functions(library: Library, loaded: Loaded) -> list[CheckedFunction]:
    return [
        check_function(declaration, library.archs_of(declaration), programs, loaded.backend_options)
        for declaration, programs in zip(library.function_declarations(), loaded.functions, strict=True)
    ]


def _still_valid(library: Library, folder: Folder, toolchain: Toolchain) -> Loaded | None:
    with suppress(OSError, ValueError):
        if last_load_holds(folder, digest(library.to_json()), toolchain):
            return read_loaded(folder)
    return None


def _load_steadily(load_once: Callable[[], Loaded], library: Library, folder: Folder) -> Loaded:
    """An edit that is saved during a load is older than its output, so the build tool would never see it."""
    ours = package_digests()
    before: dict[str, str] = {}
    for _ in range(_LOADS_WHILE_FILES_CHANGE):
        started = file_clock.now(folder.started)
        loaded = load_once()
        # By content too: an import may rewrite a file as it was, and another disk's clock may be ahead.
        changed = [
            path
            for path, content in loaded.inputs.items()
            if before.get(path) != content and file_clock.changed_since(path, started)
        ]
        if not changed:
            neighbours = Neighbours(loaded.inputs, library.python_path()).digest(loading_began=started)
            return replace(loaded, inputs=loaded.inputs | ours, neighbours=neighbours)
        before = loaded.inputs
    raise BuildError(
        f"'{changed[0]}' keeps changing while the kernels are loaded.",
        "If a kernel's file writes it on import, write the same each time, or not at all.",
    )


def _load_afresh(library: Library, declarations: list[Declaration], worker: Worker, toolchain: Toolchain) -> Loaded:
    requests = [_request(library, declaration) for declaration in declarations]
    backend_options = worker.backend_options(library.archs[0])
    kernels: list[dict[str, Facts]] = worker.load_kernels(requests) if requests else []
    functions = library.function_declarations()
    traced = trace([(_request(library, function), function) for function in functions], worker)
    paths = {path for by_arch in kernels for facts in by_arch.values() for path in facts.imports}
    paths |= {path for by_arch in traced for program in by_arch.values() for path in files_read(program)}
    from_profiles = recorded.load(library, worker)
    paths |= {path for each in from_profiles.values() for facts in each.facts.values() for path in facts.imports}
    paths = {path for path in paths if not worker.owns(path)}
    for one in from_profiles.values():
        one.facts.update({arch: _without_generated_files(facts, paths) for arch, facts in one.facts.items()})
    paths |= recorded.files_named(library)
    kernels = [{arch: _without_generated_files(facts, paths) for arch, facts in each.items()} for each in kernels]
    traced = [{arch: _without_generated_files(each, paths) for arch, each in t.items()} for t in traced]
    for declaration in (*declarations, *functions):
        with (about_function if declaration in functions else about_kernel)(declaration.name):
            for path in declaration.depends:
                if os.path.isdir(path):
                    raise BuildError(f"DEPENDS names the folder '{path}'.", "Name its files.")
            paths |= {*declaration.depends, *files_named_in(declaration)}
    return Loaded(
        spec_digest=digest(library.to_json()),
        toolchain=toolchain.identity,
        triton_version=toolchain.triton_version,
        backend_options=backend_options,
        kernels=tuple(kernels),
        inputs=file_clock.digests(paths),
        recorded_kernels=from_profiles,
        functions=tuple(traced),
    )


def _without_generated_files(read: _Read, inputs: set[str]) -> _Read:
    """Files that loading or tracing generated are gone by now."""
    if isinstance(read, Program):
        read = replace(read, facts=tuple(_without_generated_files(each, inputs) for each in read.facts))
    sources, imports = (tuple(path for path in paths if path in inputs) for paths in (read.sources, read.imports))
    return replace(read, sources=sources, imports=imports)


def _request(library: Library, declaration: Declaration) -> LoadRequest:
    archs = library.archs_of(declaration) or library.archs[:1]  # even an unbuilt kernel has a prototype
    return LoadRequest(
        name=declaration.name,
        python_name=declaration.python_name,
        source=declaration.source,
        module=declaration.module,
        archs=tuple(arch.target for arch in archs),
        python_path=declaration.python_path,
        mock_imports=declaration.mock_imports,
        named=declaration.named,
        own_configs=bool(declaration.configs),
    )
