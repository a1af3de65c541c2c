"""From a library's declarations to its object files, doing only what an edit has made necessary."""

import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...spec.library import Library
from ...spec.settings import Settings
from ...steps import cached_outputs
from ...steps.compile import compile_share
from ...steps.configure import configure
from ...steps.folder import Folder
from ...steps.generate import generate
from ...support.errors import BuildError
from ...support.files import digest, file_digest, write_whole
from ...support.locations import LAUNCHER
from ..freshness import is_current, mark_generated

# As in cmake/Sources.cmake.
_C_FLAGS = ("-O2", "-g0", "-fPIC", "-fno-lto", "-fno-exceptions", "-fno-fast-math", "-w")


def cores_for(settings: Settings, parallel: int | bool | None) -> int:
    """How many cores a build may use.

    `parallel` is build_ext's option, where True means all. MAX_JOBS is PyTorch's variable.
    """
    if parallel and parallel is not True:
        return parallel
    limit = os.environ.get("MAX_JOBS", "")
    return settings.jobs or (int(limit) if limit.isdecimal() else 0) or len(os.sched_getaffinity(0))


def build_objects(
    library: Library, folder: Folder, compiler: Sequence[str], cores: int, force: bool, warn: Callable[[str], None]
) -> list[Path]:
    configure(library, folder, warn)
    command = [*compiler, *_C_FLAGS, *(_python_headers() if library.python_module else ())]
    runtime = [folder.runtime_source, *sorted(folder.path.glob("runtime/**/*.[ch]"))]
    with _compiling(command, runtime, force, beside=cores > 1) as runtime_object:
        if force or not (is_current(folder) and folder.kernels_source.exists()):
            _generate(folder, cores, force)
            mark_generated(folder)
    with _compiling(command, [folder.kernels_source, *runtime], force, beside=False) as kernels_object:
        return [kernels_object, runtime_object]


def _generate(folder: Folder, cores: int, force: bool) -> None:
    if not force and (lines := cached_outputs.restore(folder)) is not None:
        for line in lines:
            _say(line)
        return
    with _helpers(folder, cores - 1):
        compile_share(folder, _say)
        generate(folder, _say)


def _python_headers() -> list[str]:
    folder = sysconfig.get_path("include")
    if not Path(folder, "Python.h").is_file():
        raise BuildError(
            f"a Python module needs Python.h, which is not in '{folder}'.",
            "Install Python's development files (python3-dev or python3-devel).",
        )
    return ["-isystem", folder]


@contextmanager
def _compiling(command: Sequence[str], inputs: Sequence[Path], force: bool, beside: bool) -> Iterator[Path]:
    """Compiles the first of `inputs`, while the block runs or else before it, unless its object is up to date."""
    output, stamp = inputs[0].with_suffix(".o"), inputs[0].with_suffix(".stamp")
    command = [*command, "-c", str(inputs[0]), "-o", str(output)]
    recipe = digest(repr([command, *map(file_digest, inputs)]))
    if not force and output.exists() and file_digest(stamp) == digest(recipe):
        yield output
        return
    stamp.unlink(missing_ok=True)
    _say(shlex.join(command))
    try:
        process = subprocess.Popen(command)
    except OSError as error:
        raise BuildError(f"cannot run '{command[0]}': {error.strerror}.", "Set CC to a C compiler.") from None
    with process:
        if not beside:
            process.wait()
        yield output
    if process.returncode != 0:
        raise BuildError(f"'{command[0]}' failed on {inputs[0]}.", "Its own message is above. Check CC and CFLAGS.")
    write_whole(stamp, recipe)


@contextmanager
def _helpers(folder: Folder, count: int) -> Iterator[None]:
    """Processes that take a share of the compile jobs. Whatever goes wrong there, generating meets and reports."""
    with ExitStack() as stack:
        for number in range(2, 2 + count):
            step = ["integrations.cmake_bridge", "compile", str(folder.path), str(number)]
            with suppress(OSError):
                helper = subprocess.Popen([sys.executable, str(LAUNCHER), *step], stderr=subprocess.DEVNULL)
                stack.enter_context(helper)
                stack.callback(helper.terminate)
        yield


def _say(line: str) -> None:
    print(line, flush=True)
