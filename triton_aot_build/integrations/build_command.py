"""`triton-aot build`: a Python module that serves a profile's kernels, with no project to write."""

import argparse
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..spec.archs import parse_arch
from ..spec.library import Library
from ..spec.profile import read_profile
from ..spec.recorded import RecordedKernels
from ..spec.settings import read_settings
from ..steps.architectures import choose_archs
from ..steps.folder import Folder
from ..support.errors import BuildError
from ..support.files import write_if_changed
from .setuptools.building import build_objects, cores_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def many(flag: str, metavar: str, summary: str) -> None:
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary)

    add = parser.add_argument
    add("--profile", required=True, type=Path, metavar="FILE", help="what triton-aot record wrote")
    add("--name", required=True, help="the module's name")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder that gets the module")
    many("--archs", "ARCH", "default: TRITON_AOT_ARCHS, else those that the profile was recorded on")
    many("--include", "GLOB", "build only the kernels whose module.kernel matches")
    many("--exclude", "GLOB", "leave these to the JIT")
    add("--strict", action="store_true", help="fail if a kernel cannot be built")
    many("--python-path", "DIR", "where to look for the kernels' modules")
    many("--mock-imports", "MODULE", "what the kernels' files import, and this machine lacks")
    add("--build-dir", type=Path, metavar="DIR", help="for the build's own files; default: the output folder")
    add("-j", "--jobs", type=int, metavar="N", help="how many cores to use; default: all")


def run(arguments: argparse.Namespace) -> int:
    for flag, path in (("-o", arguments.output), ("--build-dir", arguments.build_dir)):
        if path and path.is_file():
            raise BuildError(
                f"{flag} names the file '{path}'.", "Name a folder. The module's file is named after --name."
            )
    name, settings = arguments.name, read_settings({}, None)
    written = arguments.archs or ([] if settings.archs else _recorded_archs(arguments.profile))
    keywords = ("profile", "include", "exclude", "strict", "python_path", "mock_imports")
    library = Library.holding(
        [(RecordedKernels(name, **{each: getattr(arguments, each) for each in keywords}), Path.cwd())],
        target=name,
        prefix="kernels",  # the module exports no C function
        archs=choose_archs(written, settings, _warn),
        settings=settings,
        exported=False,
        python_module=True,
    )
    folder = Folder.of((arguments.build_dir or arguments.output).absolute(), name, library.prefix)
    compiler = shlex.split(os.environ.get("CC") or "cc")
    objects = build_objects(library, folder, compiler, cores_for(settings, arguments.jobs), False, _warn)

    linked = folder.path / f"{name}.abi3.so"
    if subprocess.run([*compiler, "-shared", *map(str, objects), "-o", str(linked), "-ldl", "-lpthread"]).returncode:
        raise BuildError(f"'{compiler[0]}' could not link the module.", "Its own message is above. Check CC.")
    for file in (linked, folder.path / f"{name}.pyi"):
        write_if_changed(arguments.output / file.name, file.read_bytes())
    print(f"Wrote {arguments.output / linked.name}. Use it with: import {name}; {name}.aot_serve()")
    return 0


def _recorded_archs(profile: Path) -> list[str]:
    names = []
    for name in {record.arch for kernel in read_profile(profile).kernels for record in kernel.archs}:
        with suppress(BuildError):  # the JIT runs on cards that we do not build for
            names.append(parse_arch(name).name)
    return names


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)
