"""Imports a library's kernel files, and records all that the later steps depend on."""

import os
from contextlib import suppress
from dataclasses import dataclass

from .. import records
from ..compiler.facts import Facts, LoadRequest
from ..compiler.jobs import Option
from ..compiler.planning.options import files_named_in
from ..compiler.planning.outline import Outline, outline_of
from ..compiler.process import Worker
from ..compiler.toolchain import Toolchain, check_triton_version, find_toolchain, package_files
from ..errors import BuildError
from ..files import digest, file_digest, write_if_changed, write_whole
from ..spec.declaration import Declaration, about_kernel
from ..spec.library import Library
from .folder import Folder


@dataclass(frozen=True)
class Loaded:
    spec_digest: str
    toolchain: str
    triton_version: str
    backend_options: dict[str, Option]
    kernels: tuple[dict[str, Facts], ...]  # for each kernel, by architecture
    inputs: dict[str, str]  # the SHA-256 of each file that was read


def read_loaded(folder: Folder) -> Loaded:
    return records.loads(Loaded, folder.loaded.read_bytes())


def load(library: Library, folder: Folder) -> Loaded:
    declarations = library.declarations()
    toolchain = find_toolchain(library.settings, folder.path)
    check_triton_version(toolchain.triton_version, warn=lambda message: None)
    loaded = _still_valid(library, folder, toolchain) or _load_afresh(library, declarations, folder, toolchain)
    write_whole(folder.depfile, _depfile(str(folder.loaded), [*loaded.inputs, *toolchain.files]))
    write_if_changed(folder.loaded, records.dumps(loaded))
    folder.all_claimed.unlink(missing_ok=True)
    return loaded


def outlines_of(library: Library, loaded: Loaded) -> list[Outline]:
    return [
        outline_of(declaration, library.archs_of(declaration), facts, loaded.backend_options)
        for declaration, facts in zip(library.declarations(), loaded.kernels, strict=True)
    ]


def _still_valid(library: Library, folder: Folder, toolchain: Toolchain) -> Loaded | None:
    with suppress(OSError, ValueError):
        old = read_loaded(folder)
        same_request = (old.spec_digest, old.toolchain) == (digest(library.to_json()), toolchain.identity)
        if same_request and all(file_digest(path) == known for path, known in old.inputs.items()):
            return old
    return None


def _load_afresh(library: Library, declarations: list[Declaration], folder: Folder, toolchain: Toolchain) -> Loaded:
    requests = [_request(library, declaration) for declaration in declarations]
    with Worker(library.settings, folder.scratch) as worker:
        backend_options = worker.call(".backend", "backend_options", library.archs[0])
        kernels: list[dict[str, Facts]] = worker.call(".loading", "load_kernels", requests)
    paths = {path for by_arch in kernels for facts in by_arch.values() for path in facts.imports}
    for declaration in declarations:
        with about_kernel(declaration.name):
            for path in declaration.depends:
                if os.path.isdir(path):
                    raise BuildError(f"DEPENDS names the folder '{path}'.", "Name its files.")
            paths |= {*declaration.depends, *files_named_in(declaration)}
    paths |= {path for _, path in package_files()}
    return Loaded(
        spec_digest=digest(library.to_json()),
        toolchain=toolchain.identity,
        triton_version=toolchain.triton_version,
        backend_options=backend_options,
        kernels=tuple(kernels),
        inputs={path: file_digest(path) or "" for path in sorted(paths)},
    )


def _request(library: Library, declaration: Declaration) -> LoadRequest:
    archs = library.archs_of(declaration) or library.archs[:1]  # even an unbuilt kernel has a prototype
    return LoadRequest(
        name=declaration.name,
        python_name=declaration.python_name,
        source=declaration.source,
        module=declaration.module,
        archs=tuple(arch.name for arch in archs),
        python_path=declaration.python_path,
        mock_imports=declaration.mock_imports,
        named=declaration.named,
        own_configs=bool(declaration.configs),
    )


def _depfile(target: str, inputs: list[str]) -> str:
    def escape(path: str) -> str:
        return path.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")

    return " \\\n  ".join([f"{escape(target)}:", *map(escape, inputs)]) + "\n"
