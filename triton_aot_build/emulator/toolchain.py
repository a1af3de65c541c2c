"""Chooses how to compile the stand-in driver for a program, and how to run one that is for another machine."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..support.errors import BuildError
from .executables import Executable, holds_kernels, read_executable

_CMAKE_RECORD = "CMakeFiles/triton-aot-toolchain"  # written by cmake/AddEmulatedTest.cmake


@dataclass(frozen=True)
class Toolchain:
    compiler: Sequence[str]
    foreign: Executable | None = None  # the program, if its machine or C library is not ours
    runner: Sequence[str] = ()

    def environment(self, driver: Path) -> dict[str, str]:
        """Preloads the driver, as a program's DT_RPATH would beat the library path."""
        if self.foreign is None:
            return {"LD_PRELOAD": ":".join(filter(None, [os.environ.get("LD_PRELOAD"), str(driver)]))}
        # Our own programs, such as qemu, cannot load it. musl needs no preload: it puts the library path first.
        return {
            "QEMU_SET_ENV": ",".join(filter(None, [os.environ.get("QEMU_SET_ENV"), f"LD_PRELOAD={driver}"])),
            "QEMU_LD_PREFIX": os.environ.get("QEMU_LD_PREFIX") or _root_of_loader(self.compiler, self.foreign),
        }


def toolchain_for(command: Sequence[str], build_dirs: Sequence[Path]) -> Toolchain:
    """The program may be any word of the command, since qemu or another launcher may come first."""
    host = read_executable(sys.executable) or Executable(platform.machine(), None)
    chosen = shlex.split(os.environ.get("CC", ""))
    for position, path in enumerate([shutil.which(command[0]) or command[0], *command[1:]]):
        program = read_executable(path) if os.access(path, os.X_OK) else None
        if program is None:
            continue
        if program.loader is None and (position == 0 or not program.may_be_library) and holds_kernels(path):
            raise BuildError(
                f"'{path}' is linked statically, so it cannot load the emulator's driver.",
                "Link it without -static. The kernels' library may stay a static one.",
            )
        if program.loader is not None and program.system != host.system:
            toolchain = Toolchain(_compiler_for(path, program, chosen, build_dirs), program)
            if position == 0 and program.machine != host.machine:
                return replace(toolchain, runner=_runner_for(path, program, build_dirs))
            return toolchain
    return Toolchain(chosen or ["cc"])


def _compiler_for(path: str, program: Executable, chosen: list[str], build_dirs: Sequence[Path]) -> list[str]:
    usual = [[f"{program.system}-gcc"], *([["musl-gcc"]] if program.system.endswith("musl") else [])]
    candidates = list(filter(None, [chosen, *_recorded("compiler", build_dirs), *usual]))
    for compiler in candidates:
        if _system_of(compiler) == program.system:
            return compiler
    raise BuildError(
        f"'{path}' is built for {program.system}, so the emulator's driver must be too. None of these compilers "
        f"is installed and builds for it: {', '.join(map(shlex.join, candidates))}.",
        "Set CC to the C compiler that built the program.",
    )


def _system_of(compiler: Sequence[str]) -> str | None:
    """Found by linking a program, because a wrapper such as musl-gcc reports the system of the compiler inside."""
    if not shutil.which(compiler[0]):
        return None
    with tempfile.TemporaryDirectory(prefix="triton-aot-") as work:
        output = os.path.join(work, "empty")
        subprocess.run([*compiler, "-xc", "-", "-o", output], input=b"int main(void) {}", capture_output=True)
        program = read_executable(output)
    return program.system if program else None


def _runner_for(path: str, program: Executable, build_dirs: Sequence[Path]) -> list[str]:
    qemu = f"qemu-{program.machine}"
    for runner in [*_recorded("runner", build_dirs), [qemu], [f"{qemu}-static"]]:
        if runner and shutil.which(runner[0]):
            return runner
    raise BuildError(
        f"'{path}' is built for {program.machine}, and {qemu} is not installed to run it here.",
        "Install qemu-user.",
    )


def _root_of_loader(compiler: Sequence[str], program: Executable) -> str:
    """The folder that stands for / when the program looks for its loader and C library."""
    loader = Path(program.loader or "")
    asked = subprocess.run([*compiler, f"-print-file-name={loader.name}"], capture_output=True)
    found = Path(os.path.normpath(os.fsdecode(asked.stdout.strip())))
    return str(next((root for root in found.parents if (root / loader.relative_to(loader.anchor)).exists()), "/"))


def _recorded(name: str, build_dirs: Sequence[Path]) -> list[list[str]]:
    """The commands of that name that the builds' CMake used."""
    paths = [build_dir / _CMAKE_RECORD / name for build_dir in build_dirs]
    return [list(filter(None, os.fsdecode(path.read_bytes()).split(";"))) for path in paths if path.exists()]
