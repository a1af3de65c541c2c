"""The `triton-aot` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from . import __version__
from .support.errors import BuildError, reporting_bugs
from .support.locations import cmake_dir, cmake_modules_dir

# Each module has add_arguments(parser) and run(arguments), and is imported only when its command is used.
_COMMANDS = {
    "inspect": (".inspection.command", "show a build's kernels and variants"),
    "emulate": (".emulator.command", "run a built program with no GPU"),
    "record": (".profiles.command", "note what a JIT run compiled, and which configs won"),
    "build": (".integrations.build_command", "make a Python module that serves a profile's kernels"),
    "export": (".integrations.export", "write sources that build with a C compiler alone"),
    "compile": (".integrations.triton_tools.compile", "stand in for python -m triton.tools.compile"),
    "link": (".integrations.triton_tools.link", "stand in for python -m triton.tools.link"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--locate"]:  # for cmake/prefix
        print(sys.executable, cmake_modules_dir(), sep="\n")
        return 0
    parser = argparse.ArgumentParser(prog="triton-aot", description="Build Triton kernels into C libraries.")
    parser.add_argument("--version", action="version", version=f"triton-aot-build {__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")
    commands.add_parser("cmake-dir", help="print the value for TritonAOT_DIR").set_defaults(run_command=_cmake_dir)
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(module_name, __package__)
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    arguments = parser.parse_args(words)
    try:
        with reporting_bugs():
            return int(arguments.run_command(arguments))
    except (BuildError, OSError) as error:
        print(f"triton-aot {words[0]}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _cmake_dir(arguments: argparse.Namespace) -> int:
    print(cmake_dir())
    return 0
