"""Our addition to whichever build_ext command a project uses."""

import copy
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from setuptools.errors import SetupError

from ...spec.links import links_of
from ...steps.folder import Folder
from ...support.errors import BuildError, reporting_bugs
from ...support.files import write_if_changed

# The modules that do the work are imported late: most runs of setup.py only ask for metadata.


class _BuildsKernels:
    build_temp: str
    compiler: Any
    distribution: Any
    extensions: list[Any]
    force: bool
    get_ext_fullpath: Any
    parallel: int | bool | None

    def build_extension(self, extension: Any) -> None:
        if links_of(extension):
            with _plain_errors():
                extension = self._with_kernels_built(extension)
        super().build_extension(extension)  # type: ignore[misc]

    def get_source_files(self) -> list[str]:
        files: list[str] = super().get_source_files()  # type: ignore[misc]
        if "sdist" not in self.distribution.commands:  # a wheel's metadata asks too, and needs no answer
            return files
        from .libraries import libraries_of, project_files

        with _plain_errors(), tempfile.TemporaryDirectory() as scratch:
            for library in (each for extension in self.extensions for each in libraries_of(extension, _warn)):
                needed = project_files(library, Folder(Path(scratch)), Path.cwd(), _warn)
                files = [*files, *(file for file in needed if not self._is_built_here(file))]
        return files

    def _is_built_here(self, file: str) -> bool:
        """Whether a file is one of the project's extensions, which a kernel's package may import."""
        module = Path(file).name.partition(".")[0]
        return file.endswith(".so") and any(each.name.rpartition(".")[2] == module for each in self.extensions)

    def _with_kernels_built(self, original: Any) -> Any:
        """Builds an extension's kernels, and returns a copy of it that links them.

        It is a copy so that build folders never show in the project's metadata.
        """
        from ...codegen.sources import header_name
        from .building import build_objects, cores_for
        from .libraries import libraries_of

        extension = copy.copy(original)
        for library in libraries_of(original, _warn):
            folder = Folder.of(Path(self.build_temp).absolute(), original.name, library.prefix)
            cores = cores_for(library.settings, self.parallel)
            # Compiled here and not as sources, which would get the extension's flags or go to nvcc.
            objects = build_objects(library, folder, self.compiler.compiler_so, cores, bool(self.force), _warn)
            if library.python_module:
                stub = Path(self.get_ext_fullpath(original.name)).with_name(f"{library.target}.pyi")
                write_if_changed(stub, (folder.path / stub.name).read_bytes())
            header = folder.include / header_name(library.prefix)
            extension.extra_objects = [*extension.extra_objects, *map(str, objects)]
            extension.include_dirs = [*extension.include_dirs, str(folder.include)]
            extension.depends = [*extension.depends, *map(str, objects), str(header)]
            if library.functions:  # a host program may call pow or sqrt
                extension.libraries = [*extension.libraries, "m"]
        extension.libraries = [*extension.libraries, "dl", "pthread"]
        return extension


@cache
def with_kernels(command: type) -> type:
    """Extends a build_ext class to build kernels, once: another plug-in may subclass ours and hand it back."""
    return command if issubclass(command, _BuildsKernels) else type(command.__name__, (_BuildsKernels, command), {})


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Raises our errors as setuptools' own kind, which it shows without a traceback."""
    try:
        with reporting_bugs():
            yield
    except BuildError as error:
        raise SetupError(str(error)) from None


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)
