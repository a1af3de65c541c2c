"""Turns a profile into declarations: one for each kernel and each set of types, constants and options that it ran."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..support.errors import BuildError, about, did_you_mean, shorten
from .archs import Arch
from .declaration import DEFAULT_MAX_VARIANTS, Declaration, declare, existing_file, strings
from .hints import NO_HINT
from .kernel import Kernel
from .profile import ArchRecord, Call, KernelRecord, read_profile, read_settings
from .recorded import RecordedKernels
from .signature import Entry, Signature, map_runtime


@dataclass(frozen=True, kw_only=True)
class RecordedDeclaration(Declaration):
    """The calls of one kernel that differ only in their hints. It gets no C function."""

    group: str  # the name of the `RecordedKernels`
    label: str  # module.kernel
    strict: bool
    record: KernelRecord  # with only those calls

    def keys(self, arch: Arch) -> tuple[dict[str, int], ...]:
        """At which the autotuner chose it."""
        calls = [call for each in self.record.archs if each.arch == arch.name for call in each.calls]
        return tuple(key for call in calls for key in call.keys)


def about_recorded(name: str) -> AbstractContextManager[None]:
    return about(f"triton_add_recorded_kernels({name})")


def declare_recorded(written: RecordedKernels, folder: Path, archs: Sequence[Arch] = ()) -> list[RecordedDeclaration]:
    """`archs` are the library's. With none, it only checks."""
    with about_recorded(written.name):
        if not written.profile:
            raise BuildError("PROFILE is missing.", "Name the file that triton-aot record wrote.")
        profile = existing_file(folder, os.fspath(written.profile))
        shared = _shared_keywords(written, folder)
        wanted = [arch for arch in archs if not shared.archs or arch.name in {each.name for each in shared.archs}]
        # A script finds modules beside itself, and its profile is usually there too.
        roots = tuple(dict.fromkeys([*shared.python_path, str(folder), os.path.dirname(profile)]))
        common = {each.name: getattr(shared, each.name) for each in fields(shared)}
        common |= {"profile": profile, "group": written.name, "strict": written.strict, "select": "estimate"}
        declarations = []
        numbers: Counter[str] = Counter()  # two labels may be one in ASCII
        for kernel in _selected(read_profile(Path(profile)).kernels, written, profile):
            _check_buildable(kernel, profile)
            module = kernel.importable_as or kernel.module  # they differ inside a namespace package
            source = _file_of(module, roots) or _file_of(kernel.module, roots)
            label = f"{kernel.module}.{kernel.name}"
            name = re.sub(r"[^\w.]", "_", label, flags=re.ASCII)
            for entries, options, record in _by_specialisation(kernel, wanted):
                numbers[name] += 1
                own: dict[str, Any] = {
                    "name": f"{name}/{numbers[name]}",
                    "python_name": kernel.name,
                    "source": source,
                    "module": "" if source else module,
                    "signatures": (Signature(tuple(entries.values()), {}),),
                    "configs": (options,),
                    "archs": tuple(Arch(each.arch) for each in record.archs),
                    "named": _names_in(entries),
                }
                declarations.append(RecordedDeclaration(**common | own, label=label, record=record))
        return declarations


def _shared_keywords(written: RecordedKernels, folder: Path) -> Declaration:
    """Parsed as a kernel's are."""
    given = {name: getattr(written, name) for name in ("archs", "python_path", "mock_imports", "depends")}
    try:
        return declare(Kernel("recorded", module="recorded", **given), folder)
    except BuildError as error:
        raise BuildError(without_subject(error), error.fix) from None


def without_subject(error: BuildError) -> str:
    """Its cause, less the name of a declaration that the user never wrote."""
    return re.sub(r"^triton_add_kernel\([^)]*\): ", "", error.cause)


def _selected(kernels: Sequence[KernelRecord], written: RecordedKernels, profile: str) -> list[KernelRecord]:
    labels = [f"{kernel.module}.{kernel.name}" for kernel in kernels]
    include, exclude = _globs(written.include), _globs(written.exclude)

    def matches(glob: str) -> bool:
        return any(fnmatchcase(label, glob) for label in labels)

    unmatched = [("INCLUDE", glob) for glob in include if not matches(glob)]
    # What is excluded may have left the profile, so only a glob that lacks its module is a mistake.
    unmatched += [("EXCLUDE", glob) for glob in exclude if not matches(glob) and matches(f"*.{glob}")]
    if unmatched:
        keyword, glob = unmatched[0]
        raise BuildError(
            f"{keyword} '{shorten(glob)}' matches no kernel.",
            f"A glob is matched with module.kernel, as in '*.{shorten(glob.rpartition('.')[2])}'.\n"
            f"{did_you_mean(glob, labels)}It has: {shorten(', '.join(labels), 1000) or 'none'}.",
        )
    selected = [
        kernel
        for kernel, label in zip(kernels, labels, strict=True)
        if any(fnmatchcase(label, glob) for glob in include or ["*"])
        and not any(fnmatchcase(label, glob) for glob in exclude)
    ]
    if not selected and kernels:
        raise BuildError("EXCLUDE leaves no kernel.", "Remove a glob.")
    if not selected:
        fix = "Record a run under the JIT. The calls of a built library are for the PROFILE of its own declarations."
        raise BuildError(f"the profile '{profile}' has no kernels.", fix)
    return selected


def _globs(value: object) -> list[str]:
    return [glob.strip() for text in strings(value) for glob in text.split(",") if glob.strip()]


def _check_buildable(kernel: KernelRecord, profile: str) -> None:
    label = shorten(f"{kernel.module}.{kernel.name}")
    if not (kernel.name and kernel.module and (kernel.name + kernel.module + kernel.importable_as).isprintable()):
        raise BuildError(
            f"the profile '{profile}' names the kernel {label!r}, which Python could not import.",
            "Give its module as an import statement would, and the name of its function.",
        )
    for record in kernel.archs:
        if len(record.calls) > DEFAULT_MAX_VARIANTS:
            raise BuildError(
                f"the profile has {len(record.calls)} variants of {label} for {shorten(record.arch)}; "
                f"the limit is {DEFAULT_MAX_VARIANTS}.",
                "Is a size a tl.constexpr? Pass it at run time and record again, or EXCLUDE the kernel.",
            )


def _file_of(module: str, roots: Sequence[str]) -> str:
    """Empty for a module that has to be installed."""
    path = os.path.join(*module.split("."))
    candidates = (os.path.join(root, path + ending) for root in roots for ending in (".py", "/__init__.py"))
    return next(filter(os.path.isfile, candidates), "")


def _by_specialisation(
    kernel: KernelRecord, archs: Sequence[Arch]
) -> Iterator[tuple[dict[str, Entry], dict[str, str], KernelRecord]]:
    """An architecture that has no record of the kernel gets the calls of all the others."""
    groups: dict[str, tuple[dict[str, Entry], dict[str, str], dict[str, list[Call]]]] = {}
    for arch in archs:
        own = [record for record in kernel.archs if record.arch == arch.name and record.calls]
        for call in (call for record in own or kernel.archs for call in record.calls):
            entries = map_runtime(kernel.entries(call), lambda _, leaf: replace(leaf, hint=NO_HINT, under_2gb=False))
            given = read_settings(call.options)
            options = {name: text for name, text in given.items() if name not in entries}
            identity = repr((entries, sorted(given.items())))
            groups.setdefault(identity, (entries, options, {}))[2].setdefault(arch.name, []).append(call)
    for entries, options, calls in groups.values():
        records = tuple(ArchRecord(arch, calls=tuple(each)) for arch, each in calls.items())
        yield entries, options, replace(kernel, heuristics=(), archs=records)


def _names_in(entries: dict[str, Entry]) -> tuple[str, ...]:
    """Each `@name`."""
    text = re.sub(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*\"""", "", " ".join(map(str, entries.values())))
    return tuple(sorted(set(re.findall(r"@([\w.]+)", text))))
