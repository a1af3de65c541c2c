"""Gives each recorded call of a built library a variant that is as fast as its arguments allow."""

from collections.abc import Sequence
from dataclasses import replace

from ..spec.hints import ONE, Assumptions, implies
from ..spec.library_record import hints_text
from ..spec.signature import promises, runtime_arguments
from .specialisation import specific_first
from .variants import InstancePlan, VariantPlan


def with_variants_for(
    calls: Sequence[Assumptions], plan: InstancePlan, kept: Sequence[VariantPlan]
) -> list[VariantPlan]:
    """Adds them to `kept`. `plan` has the variants of a build with no profile."""
    ranked = sorted(filter(None, (_ranked_variant(call, plan) for call in calls)), key=lambda pair: pair[0])
    by_hints: dict[frozenset[tuple[str, int]], VariantPlan] = {}
    for variant in (*(variant for _, variant in ranked), *kept):
        by_hints.setdefault(frozenset(variant.hints.items()), variant)
    ordered = specific_first((variant.hints, variant) for variant in by_hints.values())
    picked = [next((each for each in ordered if implies(call, each.hints)), None) for call in calls]
    kept_hints = [variant.hints for variant in kept]
    last_resorts = [variant.hints for variant in kept if variant.promised_only]
    return [
        replace(each, fast=True, recorded=True, promised_only=each.hints in last_resorts) if each in picked else each
        for each in ordered
        if each in picked or each.hints in kept_hints
    ]


def _ranked_variant(call: Assumptions, plan: InstancePlan) -> tuple[tuple[int, float], VariantPlan] | None:
    """A call that had a fast variant keeps it. The lower the rank, the better the variant."""
    for index, variant in enumerate(plan.variants):
        if variant.fast and variant.hints and implies(call, variant.hints):
            return (0, index), variant
    signatures = plan.spec.signatures
    met = [number for number, entries in enumerate(signatures) if implies(call, promises(entries))]
    if not met:
        return None
    number = max(met, key=lambda number: len(promises(signatures[number])))
    usage = plan.usages[number]
    guess = usage.for_calls.get(hints_text(call)) if usage else None
    wanted = guess.assumes if guess else plan.variants[0].hints
    free = [name for name, entry in runtime_arguments(signatures[number]).items() if entry.hint.kind != "any"]
    hints = {name: _met_by(call.get(name, 0), value) for name, value in wanted.items() if name in free}
    hints = {name: value for name, value in hints.items() if value} | promises(signatures[number])
    rank = (1 + guess.fallback, guess.cost) if guess else (3, -sum(hints.values()))
    return rank, plan.variant_with(number, hints)


def _met_by(known: int, wanted: int) -> int:
    """As much of a hint as a call allows."""
    if ONE in (known, wanted):
        return ONE if known == wanted else 0
    return min(known, wanted)
