"""`triton-aot inspect`: picks libraries, kernels and architectures, and prints them or one variant's code."""

import argparse
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..model.manifest import KernelManifest, Manifest, find_library_folders, read_manifest
from ..spec.archs import parse_arch
from ..support import records
from ..support.errors import BuildError, choose_from
from .report import FORMAT_VERSION, Report, library_report, variants_of
from .table import lines_of

Libraries = dict[Path, Manifest]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("build_dir", type=Path, metavar="BUILD_DIR")
    add("--target", metavar="NAME", help="only this library")
    add("--kernel", metavar="NAME", help="only this kernel, with or without its prefix")
    add("--arch", help="only this architecture")
    add("--variant", type=int, metavar="N", help="for --show: its number in the table (default: 0)")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON instead of a table")
    stages = ("ttir", "ttgir", "llir", "ptx", "amdgcn")
    output.add_argument("--show", type=str.lower, choices=stages, help="print one variant's code")


def run(arguments: argparse.Namespace) -> int:
    if arguments.variant is not None and not arguments.show:
        raise BuildError("--variant picks what --show prints.", "Add --show, as in --show ptx.")
    libraries = {folder: read_manifest(folder) for folder in find_library_folders(arguments.build_dir)}
    libraries = _chosen(libraries, arguments.target, arguments.kernel, arguments.arch)
    if arguments.show:
        text = _code(libraries, arguments.variant or 0, arguments.show)
    else:
        report = Report(FORMAT_VERSION, [library_report(*each) for each in libraries.items()])
        text = records.dumps(report, indent=2) if arguments.json else "\n".join(lines_of(report))
    try:
        print(text.rstrip("\n"), flush=True)
    except BrokenPipeError:  # `head` has had enough; Python must not try again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _chosen(libraries: Libraries, target: str | None, name: str | None, arch: str | None) -> Libraries:
    def require(word: str, known: Iterable[str], what: str) -> None:
        if word not in (names := dict.fromkeys(known)):
            raise BuildError(f"the build has no {what} '{word}'.", choose_from(word, names, "It has"))

    def kernels(built: Manifest) -> list[KernelManifest]:
        return [k for k in built.kernels if name in (None, k.interface.name, f"{built.prefix}_{k.interface.name}")]

    if target is not None:
        require(target, (built.target for built in libraries.values()), "target")
        libraries = {folder: built for folder, built in libraries.items() if built.target == target}
    if name is not None and not any(map(kernels, libraries.values())):
        require(name, (kernel.interface.name for built in libraries.values() for kernel in built.kernels), "kernel")
    found = {folder: kernels(built) for folder, built in libraries.items()}
    if arch is not None:
        wanted = parse_arch(arch).name
        builds = (build for each in found.values() for kernel in each for build in kernel.builds)
        require(wanted, (build.arch.name for build in builds), "architecture")
        found = {
            folder: [replace(k, builds=(b,)) for k in each for b in k.builds if b.arch.name == wanted]
            for folder, each in found.items()
        }
    return {folder: replace(libraries[folder], kernels=tuple(each)) for folder, each in found.items() if each}


def _code(libraries: Libraries, number: int, stage: str) -> str:
    from .texts import text_of

    found = [(folder, k, build) for folder, built in libraries.items() for k in built.kernels for build in k.builds]
    if not found:
        raise BuildError("it is built for no architecture.", "Check its ARCHS and WHERE.")
    for flag, values in (
        ("--kernel", [f"{libraries[folder].prefix}_{kernel.interface.name}" for folder, kernel, _ in found]),
        ("--target", [libraries[folder].target for folder, _, _ in found]),
        ("--arch", [build.arch.name for _, _, build in found]),
        ("a narrower BUILD_DIR", [str(folder.parents[1]) for folder, _, _ in found]),
    ):
        if len(names := dict.fromkeys(values)) > 1:
            raise BuildError("--show prints one variant.", f"Choose with {flag}: {', '.join(names)}.")
    folder, _, build = found[0]
    variants = list(variants_of(build))
    if not 0 <= number < len(variants):
        raise BuildError(f"there is no variant {number}.", f"They are numbered 0 to {len(variants) - 1}.")
    return text_of(folder, libraries[folder], build, *variants[number][1:], stage)
