"""Reads the notes that built libraries make of their calls. runtime/recording.c writes them."""

import struct
from collections.abc import Callable, Iterable

from ..spec import dtypes
from ..spec.archs import parse_arch
from ..spec.constants import Constant, spell
from ..spec.hints import MULTIPLES, ONE
from ..spec.library_record import LibraryArch, LibraryCall, LibraryRecord, hints_text
from ..spec.profile import checked_library, settings_text
from ..support import records
from ..support.errors import BuildError, shorten

_VERSION = "1"
_END = "\t."


def read_notes(lines: Iterable[str], say: Callable[[str], None]) -> list[LibraryRecord]:
    """A record for each note, in the order that they were made. It has one call, or none."""
    found, damaged, has_later = [], [], False
    for line in lines:
        if not line.endswith(_END):  # its process was killed as it wrote, or the disk was full
            continue
        version, *fields = line.removesuffix(_END).split("\t")
        if version != _VERSION and version.isdecimal():
            has_later = True
        elif version == _VERSION and (record := _readable(fields)):
            found.append(record)
        else:
            damaged.append(line)
    if has_later:
        say("a library that a later release built was not recorded. Upgrade triton-aot-build.")
    if damaged:
        others = f", as are {len(damaged) - 1} more" if damaged[1:] else ""
        say(f"a library's note cannot be read, and is left out{others}: {shorten(damaged[0])!r}.")
    return found


def _readable(fields: list[str]) -> LibraryRecord | None:
    """A note that no profile could hold must not cost the rest of the run."""
    try:
        return checked_library(_record(*fields))
    except (BuildError, ValueError, TypeError, LookupError, struct.error):
        return None


def _record(name: str, arch: str, entry_point: str, algo: str, constants: str, *fields: str) -> LibraryRecord:
    arguments, choices, hints, key = [], {}, {}, {}
    for field in fields:
        argument, roles, value, kind = field.split(" ", 3)
        arguments.append(argument)
        if "c" in roles:
            choices[argument] = spell(_choice(kind, value))
        elif "g" in roles or "n" in roles:
            choices[argument] = "given" if "g" in roles else "None"
        if "h" in roles and "n" not in roles and (hint := _strongest_hint(int(value))):
            hints[argument] = hint
        if "k" in roles:
            key[argument] = int(value)
    if not arch:
        return LibraryRecord(name, tuple(arguments))
    call = LibraryCall(
        entry_point=records.from_json(LibraryCall, {"entry_point": entry_point}).entry_point,
        choices=settings_text(choices),
        hints=hints_text(hints),
        algo=None if int(algo) < 0 else int(algo),
        constants="" if constants == "-" else constants,
        keys=(key,) if key else (),
    )
    return LibraryRecord(name, tuple(arguments), (LibraryArch(parse_arch(arch).name, (call,)),))


def _choice(kind: str, value: str) -> Constant:
    if kind == "str":
        return None if value == "-" else bytes.fromhex(value[1:]).decode()
    if kind == "fp64":
        return float(struct.unpack("d", struct.pack("q", int(value)))[0])
    if kind == "dtype":
        return dict(enumerate(dtypes.ALL))[int(value)]  # a negative number is no type
    return bool(int(value)) if kind == "bool" else int(value)


def _strongest_hint(value: int) -> int:
    return ONE if value == 1 else next((multiple for multiple in MULTIPLES if value % multiple == 0), 0)
