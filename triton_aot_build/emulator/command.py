"""`triton-aot emulate`: runs a program against the stand-in driver."""

import argparse
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ..spec.archs import Arch, parse_arch
from ..support.errors import BuildError
from ..support.programs import run_program
from ..triton_api.standin import capability
from .catalog import Catalog, default_card, least_driver, read_catalog
from .library import DRIVER_NAME, stand_in_folder
from .server import serving
from .session import Machine
from .toolchain import Toolchain, toolchain_for

MAX_DEVICES = 16  # as in driver/emulator.h
_CUDA_VERSION, _HIP_VERSION = 13000, 70100000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--build-dir", action="append", type=Path, required=True, metavar="DIR", help="may be repeated")
    add("--arch", help="the card, or a comma list with one for each device (default: one that the build fits)")
    add("--devices", type=int, metavar="N", help="how many cards (default: one for each --arch)")
    add("--trace", type=Path, metavar="FILE", help="write each load, launch and unload as a line of JSON")
    add("--trace-only", action="store_true", help="check and record launches, but do not run them")
    add("--driver-version", type=int, metavar="N", help="the driver to be, such as 12080 for CUDA 12.8")
    add("program", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="the program and its arguments")


def run(arguments: argparse.Namespace) -> int:
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if not program:
        raise BuildError("there is no program to emulate.", "Write: triton-aot emulate --build-dir build -- ./app")
    catalog = read_catalog(arguments.build_dir)
    cards = _cards(arguments.arch, arguments.devices, catalog)
    version = _driver_version(arguments.driver_version, cards[0], catalog)
    toolchain = toolchain_for(program, arguments.build_dir)
    with ExitStack() as stack:
        folder = stack.enter_context(stand_in_folder(version, toolchain.compiler))
        trace = stack.enter_context(_tracer(arguments.trace, sys.stderr if arguments.trace_only else None))
        machine = Machine(catalog, cards, version, trace, arguments.trace_only)
        socket_name = stack.enter_context(serving(machine))
        return run_program([*toolchain.runner, *program], _environment(machine, toolchain, folder, socket_name))


def _cards(archs: str | None, count: int | None, catalog: Catalog) -> list[Arch]:
    cards = [Arch(parse_arch(word).name) for word in re.findall(r"[^\s,;]+", archs or "")]
    cards = cards or [default_card(catalog)]
    count = len(cards) if count is None else count
    if not 1 <= count <= MAX_DEVICES:
        raise BuildError(f"cannot emulate {count} devices.", f"Ask for 1 to {MAX_DEVICES}.")
    if len(cards) not in (1, count):
        raise BuildError(
            f"--arch names {len(cards)} cards, but --devices is {count}.",
            "Name one card, or one for each device.",
        )
    if len({card.vendor for card in cards}) > 1:
        raise BuildError(f"--arch '{archs}' mixes NVIDIA and AMD.", "Emulate one vendor at a time.")
    return cards * (count // len(cards))


def _driver_version(chosen: int | None, card: Arch, catalog: Catalog) -> int:
    if chosen is not None:
        if not 1000 <= chosen < 2**31:
            raise BuildError(f"--driver-version is {chosen}.", "Write it as the driver does: 12080 for CUDA 12.8.")
        return chosen
    if card.vendor == "hip":
        return _HIP_VERSION
    return max([_CUDA_VERSION, *(least_driver(origins[0]) for origins in catalog.values())])


@contextmanager
def _tracer(path: Path | None, file: TextIO | None) -> Iterator[Callable[[dict[str, object]], None]]:
    """Yields a function that writes a trace record to `path`, or else to `file`.

    A failed write is reported once the program has ended.
    """
    lock, failures = threading.Lock(), list[OSError]()

    def trace(record: dict[str, object]) -> None:
        with lock:
            try:
                if file is not None and not failures:
                    print(json.dumps(record), file=file, flush=True)
            except OSError as error:
                failures.append(error)

    def failed(error: OSError) -> BuildError:
        return BuildError(f"cannot write the trace '{path or 'stderr'}': {error.strerror}.")

    try:
        file = path.open("w", encoding="utf-8") if path else file
    except OSError as error:
        raise failed(error) from None
    try:
        yield trace
    finally:
        if path and file:
            with suppress(OSError):  # each line was flushed, so this is the same failure
                file.close()
    if failures:
        raise failed(failures[0])


def _environment(machine: Machine, toolchain: Toolchain, folder: Path, socket_name: str) -> dict[str, str]:
    def in_front(name: str, value: object) -> str:
        return ":".join(filter(None, [str(value), os.environ.get(name)]))

    devices = [(card.name, *capability(card), card.warp_size, card.shared_memory) for card in machine.cards]
    return {
        **os.environ,
        "TRITON_AOT_EMULATED": "1",
        "TRITON_AOT_EMULATOR_SOCKET": socket_name,
        "TRITON_AOT_EMULATOR_VERSION": str(machine.driver_version),
        "TRITON_AOT_EMULATOR_DEVICES": " ".join(str(field) for device in devices for field in device),
        "LD_LIBRARY_PATH": in_front("LD_LIBRARY_PATH", folder),
        **toolchain.environment(folder / DRIVER_NAME),
        "ASAN_OPTIONS": in_front("ASAN_OPTIONS", "verify_asan_link_order=0"),
    }
