"""What one module has built, and which of it a call may run. `codegen/serving.py` writes the JSON."""

import json
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .calls import Call
from .fingerprint import difference

_MOST_DIFFERENCES = 4


@dataclass(frozen=True)
class Variant:
    number: int
    hints: dict[str, int]  # for each argument 1, or the multiple that it must be
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Instance:
    """A kernel with every type, constant and option fixed."""

    kernel: int
    number: int
    texts: dict[str, str]  # as `Call.texts`
    fixed: dict[str, str]  # run-time arguments whose value the declaration fixes
    places: dict[str, tuple[int, int]]  # each argument's index among the runtime's values, and how C stores it
    options: dict[str, str]
    keys: list[dict[str, int]]  # at which a profile saw it win
    variants: list[Variant]


@dataclass(frozen=True)
class Match:
    module: "Module"
    instance: Instance
    variant: Variant
    plan: object  # for the C


class Statistics:
    def __init__(self) -> None:
        self.served = bytearray(8)  # the C counts here
        self.missed = 0
        self.reasons: list[str] = []
        self.warned = False


class Module:
    """One extension module that serves."""

    def __init__(self, name: str, error: type[Exception], native: Any, catalog: dict[str, str]) -> None:
        self.name, self.error, self.native = name, error, native
        self.on_miss = "jit"
        self.statistics: dict[str, Statistics] = {}
        self._catalog = catalog
        self._parsed: dict[str, list[dict[str, Any]]] = {}

    def knows(self, name: str) -> bool:
        return name in self._catalog

    def _builds(self, name: str) -> list[dict[str, Any]]:
        if name not in self._parsed:
            self._parsed[name] = json.loads(self._catalog[name])
        return self._parsed[name]

    def fixed_parameters(self, name: str) -> set[str]:
        """Those run-time parameters whose value a declaration fixes, for any card."""
        instances = [instance for build in self._builds(name) for instance in build["instances"]]
        return {path.partition("[")[0] for instance in instances for path in instance["fixed"]}

    def instances(self, name: str, fingerprint: dict[str, str], device: int) -> list[Instance] | str:
        """Those of this very kernel that were built for this device, or why there are none."""
        builds = [each for each in self._builds(name) if self.native.build_for(each["kernel"], device) == each["build"]]
        if not builds:
            built = ", ".join(dict.fromkeys(each["arch"] for each in self._builds(name)))
            return f"it was built for {built}, and not for this card"
        same = [each for each in builds if each["fingerprint"] == fingerprint]
        if not same:
            nearest = max(builds, key=lambda each: len(each["fingerprint"].items() & fingerprint.items()))
            return difference(nearest["fingerprint"], fingerprint)
        return [
            Instance(each["kernel"], **fields | {"variants": [Variant(*row) for row in fields["variants"]]})
            for each in same
            for fields in each["instances"]
        ]

    def match(self, instances: list[Instance], call: Call) -> Match | str:
        """What the call runs, or what keeps it from running any of `instances`."""
        equal = [each for each in instances if each.texts == call.texts and not any(_differences(each, call))]
        if not equal:
            nearest = min((list(_differences(each, call)) for each in instances), key=len)
            more = len(nearest) - _MOST_DIFFERENCES
            return "; ".join(nearest[:_MOST_DIFFERENCES]) + (f"; and {more} more" if more > 0 else "")
        possible = [(each, variant) for each in equal for variant in each.variants if not _broken(variant, call)]
        if not possible:
            return _broken(equal[0].variants[-1], call)
        the_jits = {path: argument.hint for path, argument in call.arguments.items() if argument.hint}
        instance, variant = next((pair for pair in possible if pair[1].hints == the_jits), possible[0])
        moves = [(call.arguments[path].position, *place) for path, place in instance.places.items()]
        packed = b"".join(struct.pack("3H", *move) for move in moves)
        plan = self.native.plan(instance.kernel, instance.number, variant.number, call.device, packed)
        if plan is None:
            return "its image needs more shared memory than this card has, or cannot be launched"
        return Match(self, instance, variant, plan)


def distance_to_winner(instance: Instance, call: Call) -> float:
    """From the call's key to the nearest at which the instance won. Keys are sizes, so they compare by ratio."""

    def distance(key: dict[str, int]) -> float:
        pairs = [(call.arguments[path].value, size) for path, size in key.items() if path in call.arguments]
        return sum(abs(math.log((abs(ours) + 1) / (abs(theirs) + 1))) for ours, theirs in pairs)

    return min(map(distance, instance.keys), default=math.inf)


def _differences(instance: Instance, call: Call) -> Iterator[str]:
    for path in call.texts | instance.texts:
        if call.texts.get(path) != instance.texts.get(path):
            yield _differs(f"'{path}'", call.texts.get(path, "absent"), instance.texts.get(path, "absent"))
    for path, text in instance.fixed.items():
        if path in call.arguments and repr(call.arguments[path].value) != text:
            yield _differs(f"'{path}'", repr(call.arguments[path].value), text)
    for path, argument in call.arguments.items():
        if call.texts[path] == instance.texts.get(path) and not _fits(argument.value, call.texts[path]):
            yield f"'{path}' is {argument.value!r:.40}, which is no {call.texts[path]}"
    for name, text in call.options.items():
        # An option that the build's Triton lacks must be left at its default.
        if text != instance.options.get(name, "its default" if name in call.chosen_options else text):
            yield _differs(name, text, instance.options.get(name, "its default"))


def _differs(subject: str, now: str, built: str) -> str:
    return f"{subject} is {now:.100}, where the nearest build has {built:.100}"


def _fits(value: Any, kind: str) -> bool:
    """An annotation gives an argument its type, whatever is passed."""
    if kind.startswith("tensordesc"):
        return True
    if kind.startswith("*"):
        return value is None or hasattr(value, "data_ptr") or (isinstance(value, int) and value >= 0)
    if kind[0] not in "iu":
        return isinstance(value, int | float)
    bits = int(kind[1:])
    least = 0 if kind[0] == "u" or bits == 1 else -(1 << bits - 1)
    return isinstance(value, int) and least <= value < least + (1 << bits)


def _broken(variant: Variant, call: Call) -> str:
    """The first of its assumptions that the call breaks; empty if they all hold."""
    for path, hint in variant.hints.items():
        argument = call.arguments[path]
        if hint == 1 and argument.hint != 1:
            return f"'{path}' was built only as the constant 1"
        if argument.multiple < hint:
            return f"'{path}' was built only for multiples of {hint}"
    return ""
