"""Checks a library's declarations against its kernels, so that mistakes show before anything is built."""

from collections.abc import Callable

from ..codegen import sources
from ..compiler.toolchain import check_triton_version
from ..files import write_if_changed
from ..spec.library import Library
from .folder import Folder
from .load import load, outlines_of


def configure(library: Library, folder: Folder, warn: Callable[[str], None]) -> None:
    loaded = load(library, folder)
    check_triton_version(loaded.triton_version, warn)
    outlines = outlines_of(library, loaded)
    write_if_changed(folder.spec, library.to_json())
    write_if_changed(folder.runtime_source, sources.runtime_source(library.prefix, library.vendor))
    for name, content in sources.runtime_files().items():
        write_if_changed(folder.path / "runtime" / name, content)
    # Editors can use the header before the first build.
    header = sources.header(library.prefix, [outline.interface for outline in outlines])
    write_if_changed(folder.include / sources.header_name(library.prefix), header)
