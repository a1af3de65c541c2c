"""The file that `triton-aot record` writes and PROFILE reads. docs/guides/profiles.md describes it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..support import records
from ..support.errors import BuildError, about, shorten
from .archs import parse_arch
from .constants import parse_constant, spell
from .expressions import INT64
from .library_record import LibraryRecord
from .signature import Entry, Tensor, parse_entry, runtime_arguments
from .text import split_assignment, split_list

FORMAT_VERSION = 2  # which added `libraries`, `estimated`, `importable_as` and `found_as`
MAX_BYTES = 16 << 20
UNNAMED = "@unnamed"  # a constant that has no literal, and that no module holds

_REQUIRED = ("name", "module", "parameters", "arguments", "arch", "signature")
_ON_ONE_LINE = ("parameters", "heuristics", "arguments")
_FIX = "Mend it, or delete it and run triton-aot record again."


@dataclass(frozen=True)
class Call:
    """One variant that the JIT launched."""

    signature: str  # an entry for every parameter, with the hints :16, :1 and :2gb
    options: str = ""  # those that the caller or the config gave
    keys: tuple[dict[str, int], ...] = ()  # the autotuner's integer keys at which it won
    estimated: bool = False  # nothing was timed: its config is one of the few that the estimate favours


@dataclass(frozen=True)
class ArchRecord:
    arch: str
    configs: tuple[str, ...] = ()  # all that the autotuner chose among
    calls: tuple[Call, ...] = ()

    def config_names(self) -> set[str]:
        return {name for config in self.configs for name in read_settings(config)}


@dataclass(frozen=True)
class KernelRecord:
    name: str
    module: str  # tells kernels of one name apart
    parameters: tuple[str, ...]
    heuristics: tuple[str, ...] = ()  # the names that they set
    archs: tuple[ArchRecord, ...] = ()
    importable_as: str = ""  # the name that its module had in the run; empty for a script
    found_as: str = ""  # what gives it in its module, such as `Backward.kernel` or `make(64)`, if its name does not

    def entries(self, call: Call) -> dict[str, Entry]:
        texts = split_list(call.signature)
        if len(texts) != len(self.parameters):
            raise BuildError(
                f"'{shorten(call.signature)}' has {len(texts)} entries for {len(self.parameters)} parameters."
            )
        return dict(zip(self.parameters, map(parse_entry, texts), strict=True))


@dataclass(frozen=True)
class Profile:
    format_version: int = FORMAT_VERSION
    kernels: tuple[KernelRecord, ...] = ()  # what the JIT launched
    libraries: tuple[LibraryRecord, ...] = ()  # the declared kernels of built libraries


def is_a_call(found_as: str) -> bool:
    """Whether a function makes the kernel. Else the module holds it once it is imported."""
    return found_as.endswith(")")


def joined(group: Sequence[KernelRecord]) -> KernelRecord:
    """One record with the calls of all."""
    every = [record for kernel in group for record in kernel.archs]
    archs = []
    for arch in dict.fromkeys(record.arch for record in every):
        own = [record for record in every if record.arch == arch]
        configs = dict.fromkeys(config for each in sorted({record.configs for record in own}) for config in each)
        archs.append(ArchRecord(arch, tuple(configs), tuple(call for record in own for call in record.calls)))
    heuristics = tuple(sorted({each for kernel in group for each in kernel.heuristics}))
    return replace(max(group, key=lambda kernel: kernel.importable_as), heuristics=heuristics, archs=tuple(archs))


def read_settings(text: str) -> dict[str, str]:
    """A config or a list of options, each value spelled."""
    pairs = [split_assignment(item, "num_warps=8") for item in split_list(text)]
    if len(dict(pairs)) < len(pairs):
        raise BuildError(f"'{shorten(text)}' sets one name twice.")
    return {name: spell(parse_constant(value)) for name, value in pairs}


def settings_text(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def read_profile(path: Path) -> Profile:
    try:
        with open(path, "rb") as file:
            return parse_profile(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BuildError(f"cannot read the profile '{path}': {error.strerror}.", "Check the path.") from None
    except BuildError as error:
        raise BuildError(f"cannot read the profile '{path}': {error.cause}", error.fix or _FIX) from None


def parse_profile(content: bytes) -> Profile:
    if len(content) > MAX_BYTES:
        raise BuildError(f"it is over the limit of {MAX_BYTES >> 20} MiB.", "Record fewer kernels in each file.")
    try:
        data = json.loads(content, object_pairs_hook=_without_repeats)
        if not isinstance(data, dict) or data.get("format_version") != 1:
            records.check_version(data, FORMAT_VERSION)
        profile = records.from_json(Profile, data)
    except json.JSONDecodeError as error:
        if "\n<<<<<<< " in error.doc:
            raise BuildError("it holds a merge conflict.", "Keep one side, and record the other's run again.") from None
        raise BuildError(f"it is not JSON (line {error.lineno}, column {error.colno}: {error.msg}).") from None
    except records.LaterFormat as error:
        raise BuildError(f"{error}.", "Upgrade triton-aot-build, or delete the file and record it again.") from None
    except UnicodeDecodeError:
        raise BuildError("it is not UTF-8 text.", "Save it as UTF-8.") from None
    except RecursionError:
        raise BuildError("it is nested too deeply.") from None
    except ValueError as error:
        raise BuildError(f"{shorten(str(error), 200)}.") from None
    for (name, _), count in Counter((each.name, each.arguments) for each in profile.libraries).items():
        if count > 1:
            raise BuildError(f"the library kernel '{shorten(name)}' is listed twice.")
    libraries = tuple(map(checked_library, profile.libraries))
    return replace(profile, kernels=tuple(map(_checked, profile.kernels)), libraries=libraries)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field '{name}' is given twice")
        fields[name] = value
    return fields


def _checked(kernel: KernelRecord) -> KernelRecord:
    archs = tuple(replace(record, arch=_arch_name(record.arch)) for record in kernel.archs)
    with about(f"kernel '{shorten(kernel.name)}'"):
        if len(set(kernel.parameters)) < len(kernel.parameters) or len({each.arch for each in archs}) < len(archs):
            raise BuildError("a parameter or an architecture is listed twice.")
        for record in archs:
            record.config_names()
            for call in record.calls:
                read_settings(call.options)
                for entry in runtime_arguments(kernel.entries(call)).values():
                    if isinstance(entry, Tensor):
                        raise BuildError(f"'{shorten(str(entry))}' has a shape.", f"Write *{entry.element}.")
                    if entry.optional or entry.hint.kind not in ("none", "promise"):
                        raise BuildError(f"'{entry}' is not an argument of one call.", "Keep only :16, :1 and :2gb.")
                _check_keys(call.keys)
    return replace(kernel, archs=archs)


def checked_library(record: LibraryRecord) -> LibraryRecord:
    """With each architecture in its one spelling. Raises BuildError if a profile could not hold it."""
    archs = tuple(replace(each, arch=_arch_name(each.arch)) for each in record.archs)
    arguments = set(record.arguments)
    with about(f"kernel '{shorten(record.name)}'"):
        if len(arguments) < len(record.arguments) or len({each.arch for each in archs}) < len(archs):
            raise BuildError("an argument or an architecture is listed twice.")
        for call in (call for each in archs for call in each.calls):
            _check_keys(call.keys)
            if unknown := set().union(call.read_choices(), call.read_hints(), *call.keys) - arguments:
                raise BuildError(f"a call names '{shorten(min(unknown))}', which is not one of its arguments.")
            if call.algo is None and call.entry_point == "algo":
                raise BuildError("a call whose entry_point is 'algo' has no algo.")
            if call.keys and not call.is_winner:
                raise BuildError("a call has keys, but is no winner: that needs the entry_point 'tune' and an algo.")
    return replace(record, archs=archs)


def _check_keys(keys: Iterable[Mapping[str, int]]) -> None:
    if any(value not in INT64 for key in keys for value in key.values()):
        raise BuildError("a key does not fit in 64 bits.")


def _arch_name(word: str) -> str:
    try:
        return parse_arch(word.strip()).name
    except BuildError:
        return word  # the JIT runs on cards that we do not build for


def profile_text(profile: Profile) -> str:
    """JSON with a line for each config, signature and key, and without empty fields."""
    return _layout(asdict(profile), "", "") + "\n"


def _layout(value: object, name: str, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and name != "keys":
        shown = {key: item for key, item in value.items() if item or type(item) is int or key in _REQUIRED}
        lines = [f'"{key}": {_layout(item, key, inner)}' for key, item in shown.items()]
    elif isinstance(value, tuple) and value and name not in _ON_ONE_LINE:
        lines = [_layout(item, name, inner) for item in value]
    else:
        return json.dumps(value)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"
