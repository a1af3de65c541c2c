"""Adds a run's calls to a profile. The same calls give the same file, in whatever order they were seen."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ..spec.profile import ArchRecord, Call, KernelRecord, Profile, joined, read_settings

_Identity = tuple[str, str, str, tuple[str, ...]]
_Key = tuple[tuple[str, int], ...]


def merged(
    old: Profile,
    seen: Iterable[KernelRecord],
    say: Callable[[str], None],
    following: Collection[tuple[_Identity, str]] = (),
) -> Profile:
    """`following` are the parameters whose entries follow the config, and so tell no call from another."""
    kernels = _gathered(old.kernels)  # a file that was joined from two may list a kernel twice
    new = _gathered(seen)
    if old.format_version == 1:  # it has one record for all the kernels of a name
        for kernel in new.values():
            if shared := kernels.get(identity(replace(kernel, found_as=""))):
                kernels[identity(kernel)] = replace(shared, found_as=kernel.found_as)
    for outdated in kernels.keys() - new.keys():
        if any(each[:-1] == outdated[:-1] for each in new):
            say(f"{kernels.pop(outdated).name} has other parameters now, so its earlier records are dropped.")
    for name, kernel in new.items():
        archs = {record.arch: record for record in kernels[name].archs} if name in kernels else {}
        for record in kernel.archs:
            before = archs.get(record.arch, ArchRecord(record.arch, record.configs))
            if set(before.configs) != set(record.configs):
                say(f"{kernel.name} has other configs now, so its earlier records for {record.arch} are dropped.")
                before = ArchRecord(record.arch)
            archs[record.arch] = _updated(kernel, before, record, {each for of, each in following if of == name})
        kernels[name] = replace(kernel, archs=tuple(archs[arch] for arch in sorted(archs, key=lambda a: (len(a), a))))
    return Profile(kernels=tuple(kernels[name] for name in sorted(kernels)), libraries=old.libraries)


def identity(kernel: KernelRecord) -> _Identity:
    return kernel.name, kernel.module, kernel.found_as, kernel.parameters


def _gathered(seen: Iterable[KernelRecord]) -> dict[_Identity, KernelRecord]:
    groups: dict[_Identity, list[KernelRecord]] = {}
    for kernel in seen:
        groups.setdefault(identity(kernel), []).append(kernel)
    return {name: joined(group) for name, group in groups.items()}


def _updated(kernel: KernelRecord, old: ArchRecord, new: ArchRecord, following: set[str]) -> ArchRecord:
    """Where the two have different winners for the same arguments, the new one stays.

    Estimated configs are all kept, until a config has won for their arguments.
    """
    tuned = new.config_names()

    def arguments_and_config(call: Call) -> tuple[str, str]:
        entries, options = kernel.entries(call), read_settings(call.options)
        pairs = [*entries.items(), *options.items()]
        # Of a descriptor that follows the config, the caller still chooses the element type.
        passed = [
            (name, getattr(value, "element", None) if name in following else value)
            for name, value in pairs
            if name not in tuned
        ]
        return repr(passed), repr([pair for pair in pairs if pair[0] in tuned])

    def keys_of(call: Call) -> list[_Key]:
        return [tuple(key.items()) for key in call.keys] or [()]

    winners: dict[tuple[str, _Key], str] = {}
    every = [(call, *arguments_and_config(call)) for call in (*old.calls, *sorted(new.calls, key=repr))]
    described = [each for each in every if not each[0].estimated]
    for call, arguments, config in described:
        winners |= {(arguments, key): config for key in keys_of(call)}
    kept: dict[tuple[str, str], set[_Key]] = {}
    for call, arguments, config in described:
        if keys := {key for key in keys_of(call) if winners[arguments, key] == config}:
            kept.setdefault((call.signature, call.options), set()).update(keys)
    calls = [Call(*variant, tuple(dict(key) for key in sorted(kept[variant]) if key)) for variant in sorted(kept)]
    timed = {arguments for arguments, _ in winners}
    estimated = {(call.signature, call.options) for call, args, _ in every if call.estimated and args not in timed}
    return replace(new, calls=(*calls, *(Call(*variant, estimated=True) for variant in sorted(estimated))))
