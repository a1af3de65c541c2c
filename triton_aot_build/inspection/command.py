"""`triton-aot inspect`: picks libraries, kernels and architectures, and prints them or one variant's code."""

import argparse
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..model.manifest import KernelManifest, Manifest, read_manifests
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
    libraries = read_manifests(arguments.build_dir)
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

    if target is not None:
        require(target, (built.target for built in libraries.values()), "target")
        libraries = {folder: built for folder, built in libraries.items() if built.target == target}
    if name is not None:
        known = [each for built in libraries.values() for each in _names(built)]
        libraries = {folder: _only_named(built, name) for folder, built in libraries.items()}
        if not any(map(_names, libraries.values())):
            require(name, known, "kernel")
    if arch is not None:
        wanted = parse_arch(arch).name
        archs = [b.arch for built in libraries.values() for each in built.all_kernels() for b in each.builds]
        archs += [b.arch for built in libraries.values() for each in built.functions for b in each.builds]
        require(wanted, (each.name for each in archs), "architecture")
        libraries = {folder: _only_arch(built, wanted) for folder, built in libraries.items()}
    return {folder: built for folder, built in libraries.items() if _names(built)}


def _names(built: Manifest) -> list[str]:
    functions = [function.interface.call.name for function in built.functions]
    return [*functions, *(kernel.interface.name for kernel in built.all_kernels())]


def _only_named(built: Manifest, wanted: str) -> Manifest:
    """A kernel inside a function is shown as if it had been declared."""
    names = (wanted, wanted.removeprefix(f"{built.prefix}_"))
    return replace(
        built,
        kernels=tuple(kernel for kernel in built.all_kernels() if kernel.interface.name in names),
        recorded=(),
        functions=tuple(function for function in built.functions if function.interface.call.name in names),
    )


def _only_arch(built: Manifest, wanted: str) -> Manifest:
    def narrowed(kernels: Iterable[KernelManifest]) -> tuple[KernelManifest, ...]:
        return tuple(replace(k, builds=(b,)) for k in kernels for b in k.builds if b.arch.name == wanted)

    functions = tuple(
        replace(function, builds=(build,), kernels=narrowed(function.kernels))
        for function in built.functions
        for build in function.builds
        if build.arch.name == wanted
    )
    return replace(built, kernels=narrowed(built.kernels), recorded=narrowed(built.recorded), functions=functions)


def _code(libraries: Libraries, number: int, stage: str) -> str:
    from .texts import text_of

    found = [
        (folder, k, build) for folder, built in libraries.items() for k in built.all_kernels() for build in k.builds
    ]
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
