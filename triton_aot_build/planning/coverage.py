"""Whether some instances can serve every call that another would, so that a profile may drop it."""

from collections.abc import Iterator, Sequence

from ..spec import expressions
from ..spec.archs import Arch, parse_archs
from .instances import InstanceSpec

Conditions = dict[str, int]  # the value that each run-time expression must have

_MOST_STEPS = 2000


def least_shared_memory(arch: Arch) -> int:
    """Of all the cards that may run this architecture's machine code or PTX."""
    return min(card.shared_memory for card in (arch, *parse_archs("all")) if arch.runs_on(card, as_ptx=arch.ptx))


def conditions_of(spec: InstanceSpec) -> Conditions:
    return {check.expression: check.value for check in spec.checks}


def is_covered(wanted: Conditions, offers: Sequence[Conditions]) -> bool:
    """Whether one of `offers` holds whenever `wanted` does. False if that cannot be shown."""
    return _is_covered(wanted, offers, iter(range(_MOST_STEPS)))


def _is_covered(known: Conditions, offers: Sequence[Conditions], steps: Iterator[int]) -> bool:
    possible = [offer for offer in offers if all(known.get(test, value) == value for test, value in offer.items())]
    if any(offer.keys() <= known.keys() for offer in possible):
        return True
    for offer in possible:
        open_tests = [test for test in offer if test not in known]
        if all(expressions.is_boolean(expressions.parse(test)) for test in open_tests):
            return next(steps, None) is not None and all(
                _is_covered(known | {open_tests[0]: value}, possible, steps) for value in (0, 1)
            )
    return False
