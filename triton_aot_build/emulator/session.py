"""Answers the requests of one emulated process: see driver/link.c for the other side."""

import ast
import json
import os
import socket
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

from ..compiler.images import parameter_sizes
from ..model.manifest import capsule_path
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.signature import spell_entries
from ..support.files import digest, file_digest
from .arguments import Arguments, decode, for_trace
from .catalog import Catalog, Origin, fit
from .process import Allocation, Interpreter, Job
from .status import DriverError, Status

# The fields of Counts in driver/emulator.h.
_COUNTS = (
    "calls",
    "allocations",
    "libraries",
    "modules",
    "streams",
    "events",
    "pools",
    "graphs",
    "graph_execs",
)
_Request = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    """What all the processes of one run share."""

    catalog: Catalog
    cards: Sequence[Arch]
    driver_version: int
    trace: Callable[[dict[str, object]], None]
    trace_only: bool


@dataclass(frozen=True)
class _Loaded:
    origins: list[Origin]
    parameter_sizes: list[int]


class Session:
    def __init__(self, machine: Machine, connection: socket.socket, pid: int) -> None:
        self._machine, self._connection, self._pid = machine, connection, pid
        self._loaded: dict[int, _Loaded] = {}
        self._loads = 0
        self._allocations: list[Allocation] = []
        self._running_scratch: dict[tuple[int, int], list[range]] = {}  # by device and stream
        self._waits = 0

    def serve(self) -> None:
        requests = self._requests()
        hello = next(requests, None)
        if hello is None:
            return
        self._memory, self._base = hello["file"], hello["base"]
        self._interpreter = Interpreter(self._memory, self._base, self._connection)
        try:
            self._reply([Status.SUCCESS])
            for request in requests:
                self._reply(self._answer(request))
        finally:
            self._interpreter.stop()
            counts = struct.unpack(f"{len(_COUNTS)}q", os.pread(self._memory, 8 * len(_COUNTS), 0))
            self._trace("exit", dict(zip(_COUNTS, counts, strict=True)))
            os.close(self._memory)

    def _requests(self) -> Iterator[_Request]:
        line, files = b"", list[int]()
        with suppress(ConnectionError):
            while (received := socket.recv_fds(self._connection, 1 << 16, 1))[0]:
                line, files = line + received[0], files + received[1]
                if line.endswith(b"\n"):
                    yield json.loads(line) | {"file": files[0] if files else None}
                    line, files = b"", []

    def _reply(self, words: Sequence[int | str]) -> None:
        line = " ".join(word if isinstance(word, str) else str(int(word)) for word in words)
        with suppress(ConnectionError):
            self._connection.sendall(f"{line}\n".encode(), socket.MSG_NOSIGNAL)

    def _answer(self, request: _Request) -> Sequence[int | str]:
        try:
            if request["request"] == "load":
                return [Status.SUCCESS, *self._load(request["file"])]
            if request["request"] == "unload":
                self._trace("unload", _describe(self._loaded.pop(request["image"]).origins))
            else:
                self._launch(request)
            return [Status.SUCCESS]
        except DriverError as error:
            print(f"triton-aot emulate: {error}", file=sys.stderr, flush=True)
            self._trace("error", {"status": int(error.status), "message": str(error)})
            return [error.status]

    def _trace(self, event: str, fields: dict[str, Any]) -> None:
        self._machine.trace({"event": event, **fields, "pid": self._pid})

    def _load(self, file: int) -> list[int | str]:
        with open(file, "rb") as opened:
            opened.seek(0)
            image = opened.read()
        origins = self._machine.catalog.get(digest(image))
        if not origins:
            raise DriverError(
                Status.INVALID_PTX if b".version" in image[:4096] else Status.INVALID_IMAGE,
                f"the program loads an image of {len(image)} bytes that is in none of the build's manifests.",
                "Pass each of the program's builds with --build-dir, and build again if one is out of date. "
                "What Triton's JIT compiles, as after a miss in serving, cannot be emulated.",
            )
        binary = origins[0].variant.binary
        sizes = parameter_sizes(image, binary.symbol)
        self._loads += 1
        self._loaded[self._loads] = _Loaded(origins, sizes)
        self._trace("load", _describe(origins))
        if not self._machine.trace_only:
            self._interpreter.start()
        fits = fit(origins[0], image, self._machine.cards, self._machine.driver_version)
        traits = (binary.threads, binary.num_ctas, binary.registers)
        return [self._loads, *traits, len(sizes), *sizes, *fits, binary.symbol]

    def _launch(self, request: _Request) -> None:
        self._allocations = request.get("allocations", self._allocations)
        loaded = self._loaded[request["image"]]
        origins = loaded.origins
        try:
            matches = _matching_variants(loaded, request)
            origins = [origin for origin, _ in matches]
            origin, arguments = matches[0]
            self._trace("launch", self._describe_launch(request, origins, arguments))
            reachable = [(at, size) for at, size, owner in self._allocations if owner in (-1, request["device"])]
            self._use_scratch(origin, arguments.scratch, prod(request["grid"]), reachable)
            self._check_overlap(request, origin, arguments.scratch)
            if self._machine.trace_only:
                return
            _check_unchanged(*origin.kernel.sources.items())
            x, y, z = request["grid"]
            job = Job(
                capsule=capsule_path(origin.folder, origin.build.capsule),
                arch=origin.build.arch,
                entries=origin.variant.entries,
                options=origin.instance.options,
                values=arguments.values,
                grid=(x // origin.variant.binary.num_ctas, y, z),
                allocations=reachable,
            )
            self._interpreter.run(job)
        except DriverError as error:
            cause, fix = f"kernel '{origins[0].kernel.interface.name}': {error.cause}", error.fix
            if len(names := _kernel_names(origins)) > 1:
                fix = f"The launch may be of any of these, which share an image: {', '.join(names)}.\n{fix}"
            raise DriverError(error.status, cause, fix) from None

    def _describe_launch(self, request: _Request, origins: list[Origin], arguments: Arguments) -> dict[str, Any]:
        origin = origins[0]
        return {
            **_describe(origins),
            "algo": origin.instance.algo,
            "algos": sorted({other.instance.algo for other in origins if other.build is origin.build}),
            "entries": spell_entries(origin.variant.entries),
            "constants": origin.instance.constants,
            "options": origin.instance.options,
            "fallback": origin.variant.fallback,
            **{key: request[key] for key in ("grid", "block", "shared", "device", "stream", "graph")},
            "card": self._machine.cards[request["device"]].name,
            "attributes": request["attributes"],
            "arguments": {name: for_trace(value) for name, value in arguments.values.items()},
            "scratch": arguments.scratch,
        }

    def _check_overlap(self, request: _Request, origin: Origin, scratch: int) -> None:
        """Refuses a launch that shares scratch memory with one that may still be running.

        On a GPU, a dependent launch may run beside all the launches since its stream's last plain one.
        """
        if request["waits"] != self._waits:
            self._running_scratch, self._waits = {}, request["waits"]
        running = self._running_scratch.setdefault((request["device"], request["stream"]), [])
        if not request["attributes"]["pdl"]:
            running.clear()
        ours = range(scratch, scratch + prod(request["grid"]) * origin.variant.binary.scratch_size)
        if not ours:
            return
        if any(ours.start < other.stop and other.start < ours.stop for other in running):
            raise DriverError(
                Status.INVALID_VALUE,
                f"it is a dependent launch, and may overlap an earlier one that uses its scratch at {scratch:#x}.",
                "Give it other memory, or launch it plainly.",
            )
        running.append(ours)

    def _use_scratch(self, origin: Origin, address: int, blocks: int, memory: list[tuple[int, int]]) -> None:
        binary = origin.variant.binary
        size = blocks * binary.scratch_size
        if not size:
            return
        inside = any(start <= address and address + size <= start + length for start, length in memory)
        if not inside or address % binary.scratch_align:
            raise DriverError(
                Status.ILLEGAL_ADDRESS,
                f"it needs {size} bytes of scratch memory aligned to {binary.scratch_align}, "
                f"and {address:#x} has no such room on this device.",
                "Allocate the full size, and keep it until the launch has run.",
            )
        # The interpreter has no use for it, but a GPU would overwrite it.
        os.pwrite(self._memory, b"\xa5" * min(size, 1 << 24), address - self._base)


def _kernel_names(origins: Sequence[Origin]) -> list[str]:
    return list(dict.fromkeys(f"{origin.prefix}_{origin.kernel.interface.name}" for origin in origins))


def _describe(origins: Sequence[Origin]) -> dict[str, Any]:
    """A driver is given only the image, so it cannot tell which of `origins` is meant."""
    origin = origins[0]
    return {
        "kernel": origin.kernel.interface.name,
        "kernels": _kernel_names(origins),
        "library": origin.prefix,
        "arch": origin.arch.name,
        "format": origin.image.format,
        "sha256": origin.image.sha256,
    }


def _matching_variants(loaded: _Loaded, request: _Request) -> list[tuple[Origin, Arguments]]:
    """Of the variants that a launch is valid for, those that it is most like."""
    matches, errors = [], []
    attributes = request["attributes"]
    for origin in loaded.origins:
        binary = origin.variant.binary
        try:
            if request["shared"] < binary.shared:
                cause = f"it uses {binary.shared} bytes of shared memory, and was given {request['shared']}."
                raise DriverError(Status.ILLEGAL_ADDRESS, cause)
            if binary.cooperative and not attributes["cooperative"]:
                raise DriverError(Status.INVALID_VALUE, "it was built for a cooperative launch, and this is not.")
            raw = bytes.fromhex(request["parameters"])
            matches.append((origin, decode(origin.variant, loaded.parameter_sizes, raw)))
        except DriverError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    counts = [_differences(*match, request) for match in matches]
    return [match for match, count in zip(matches, counts, strict=True) if count == min(counts)]


def _differences(origin: Origin, arguments: Arguments, request: _Request) -> int:
    """In how many ways a launch is not one that the library would make of this variant."""
    binary, instance, attributes = origin.variant.binary, origin.instance, request["attributes"]
    integers = {name: value for name, value in arguments.values.items() if isinstance(value, int)}
    x, y, z = request["grid"]
    expected = [(check.expression, check.value) for check in instance.checks]
    expected += zip(instance.grid, (x // binary.num_ctas, y, z), strict=False)
    count = int(binary.cooperative != attributes["cooperative"]) + int(binary.pdl != attributes["pdl"])
    for text, value in expected:
        found = expressions.fold(expressions.parse(text), integers)
        count += isinstance(found, ast.Constant) and found.value != value
    return count


@cache
def _check_unchanged(*sources: tuple[str, str]) -> None:
    for path, built in sources:
        if file_digest(path) not in (None, built):
            fix = (
                "Build again. If that does nothing, touch the file: build tools miss one that was replaced by an older."
            )
            raise DriverError(Status.INVALID_IMAGE, f"'{path}' was edited after the build.", fix)
