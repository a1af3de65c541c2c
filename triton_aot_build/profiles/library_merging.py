"""Adds the calls of built libraries to those that a profile has."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..spec.library_record import LibraryArch, LibraryCall, LibraryRecord

_Key = tuple[tuple[str, int], ...]


def merged_libraries(
    old: Sequence[LibraryRecord], seen: Sequence[LibraryRecord], say: Callable[[str], None]
) -> tuple[LibraryRecord, ...]:
    """`seen` is in the order of time, which decides between two winners at one key."""
    current = {(record.name, record.arguments) for record in seen}
    names = {name for name, _ in current}
    calls: dict[tuple[str, tuple[str, ...]], dict[str, list[LibraryCall]]] = {}
    for record in (*old, *seen):
        if record.name in names and (record.name, record.arguments) not in current:
            say(f"{record.name} has other arguments now, so its earlier records are dropped.")
            continue
        by_arch = calls.setdefault((record.name, record.arguments), {})
        for each in record.archs:
            by_arch.setdefault(each.arch, []).extend(each.calls)
    return tuple(
        LibraryRecord(*identity, tuple(LibraryArch(arch, _distinct(by_arch[arch])) for arch in sorted(by_arch)))
        for identity, by_arch in sorted(calls.items())
    )


def _distinct(calls: Sequence[LibraryCall]) -> tuple[LibraryCall, ...]:
    winners = {(call.choices, key): call.algo for call in calls if call.is_winner for key in _keys(call)}
    timed = {(call.choices, call.hints) for call in calls if call.is_winner}
    kept: dict[LibraryCall, set[_Key]] = {}
    for call in calls:
        if call.is_winner:
            for key in _keys(call):
                if winners[call.choices, key] == call.algo:
                    kept.setdefault(replace(call, keys=()), set()).add(key)
                else:  # the call is still made, and whichever config has won since must serve it
                    kept.setdefault(LibraryCall("plain", call.choices, call.hints), set())
        elif call.entry_point != "tune" or (call.choices, call.hints) not in timed:
            kept.setdefault(replace(call, keys=()), set())
    return tuple(
        replace(call, keys=tuple(dict(key) for key in sorted(kept[call]) if key)) for call in sorted(kept, key=repr)
    )


def _keys(call: LibraryCall) -> Iterator[_Key]:
    return (tuple(key.items()) for key in call.keys or ({},))
