"""From a kernel's memory accesses to guesses about its arguments."""

from collections.abc import Callable, Collection, Iterable, Mapping

from ...model.jobs import Guess, Usage
from ...spec.hints import ONE
from ...spec.signature import Runtime
from .dataflow import Access, Dataflow
from .ir_text import parse_entry_function
from .ones import ones_that_change_results


def analyse(module: str, arguments: Mapping[str, Runtime]) -> Usage:
    """`module` was compiled with no alignment. An integer with the hint :any is never guessed to be 1."""
    function = parse_entry_function(module)
    wide = {name for name, entry in arguments.items() if entry.type == "i64"}
    names = _parameter_names(arguments, len(function.operands))
    flow = Dataflow(function, names, wide)
    order = {name: position for position, name in enumerate(arguments)}
    # The constant 1 is a signed 32-bit integer, so it must not stand in for a type that changes the arithmetic.
    may_be_one = {name for name, entry in arguments.items() if entry.type in ("i32", "i64") and not entry.hint}

    def guess(units: Collection[str], transposed: bool = False) -> Guess:
        loads = [access for access in flow.accesses.values() if access.is_load]
        return Guess(
            units=tuple(sorted(units)),
            aligned=_alignments(flow.accesses.values(), units, flow.escaped, order),
            aligned_for_loads=_alignments(loads, units, flow.escaped, order),
            transposed=transposed,
        )

    sizes = flow.escaped | flow.loop_bounds | {name for each in flow.accesses.values() for name in each.arguments}
    pointers = {name for name in flow.used if arguments[name].kind == "pointer"}
    bounds = {name for each in flow.accesses.values() for term in each.mask for name in term.factors}
    counts = bounds | flow.loop_bounds | flow.divisors
    guesses = tuple(guess(*each) for each in _likely_units(flow, may_be_one, order).items())
    free = may_be_one - wide - {*guesses[0].units, *guesses[0].aligned}
    candidates = {value: name for value, name in zip(function.operands, names, strict=False) if name in may_be_one}
    return Usage(
        sizes_and_addresses=tuple(sorted(sizes | pointers)),
        guesses=guesses,
        unguessed=guess(()),
        row_counts=tuple(sorted(free & counts or free & flow.moduli)),
        exact_ones=tuple(sorted(tuple(sorted(each)) for each in ones_that_change_results(function, candidates))),
    )


def _parameter_names(arguments: Mapping[str, Runtime], count: int) -> list[str | None]:
    """A descriptor of rank r takes 1 + 2r parameters, or 2r more and some flags once lowered to pointers."""
    passed = {name: entry for name, entry in arguments.items() if entry.promise != ONE}
    ranks = [len(entry.block) for entry in passed.values() if entry.block]
    surplus = count - len(passed) - 2 * sum(ranks)
    flags = (surplus - 2 * sum(ranks)) // len(ranks) if surplus and ranks else 0
    names: list[str | None] = []
    for name, entry in passed.items():
        names += [None] * (1 + (4 if surplus else 2) * len(entry.block) + flags) if entry.block else [name]
    return names


def _contiguous_axes(access: Access, units: Collection[str]) -> set[int]:
    return {
        term.axis for term in access.address if term.axis is not None and term.exact and term.factors.issubset(units)
    }


def _axis_strides(access: Access) -> dict[str, int]:
    """Each argument that alone scales an index range of the address, with that range's axis."""
    ranges = [term for term in access.address if term.exact and len(term.factors) == 1]
    return dict(sorted((name, term.axis) for term in ranges if term.axis is not None for name in term.factors))


def _likely_units(flow: Dataflow, may_be_one: set[str], order: Mapping[str, int]) -> dict[frozenset[str], bool]:
    """In each access with no contiguous axis of its own, one stride is taken to be 1. True marks `x @ W.T`."""
    open_accesses: dict[int, dict[str, int]] = {}
    known_outer: set[str] = set()
    for key, access in flow.accesses.items():
        if _contiguous_axes(access, ()):
            known_outer.update(_axis_strides(access))
        else:
            open_accesses[key] = _axis_strides(access)

    def pick(choose: Callable[[dict[str, int]], str], flipped: Collection[int] = ()) -> frozenset[str]:
        units, outer = set[str](), set(known_outer)
        # Flipped tiles speak first, then tiles with more axes: they tell more than a lone row or column does.
        for key in sorted(open_accesses, key=lambda key: (key not in flipped, -len(open_accesses[key]))):
            strides = open_accesses[key]
            candidates = {name: axis for name, axis in strides.items() if name in may_be_one - outer}
            if candidates and units.isdisjoint(strides):
                if key in flipped and len(candidates) > 1:
                    del candidates[choose(candidates)]
                units.add(choose(candidates))
            outer.update(strides.keys() - units)
        return frozenset(units.difference(*(sources for sources in flow.width_sources if sources <= units)))

    def declared_last(strides: dict[str, int]) -> str:  # callers pass a tensor's strides outermost first
        return max(strides, key=order.__getitem__)

    def innermost_in_tile(strides: dict[str, int]) -> str:
        return max(strides, key=strides.__getitem__)

    layouts = {pick(declared_last): False}
    if not flow.chains_products:
        layouts.setdefault(pick(declared_last, flow.second_operands), True)
    layouts.setdefault(pick(innermost_in_tile), False)
    return layouts


def _alignments(
    accesses: Iterable[Access], units: Collection[str], escaped: set[str], order: Mapping[str, int]
) -> tuple[str, ...]:
    """The arguments that must be multiples of 16 for the contiguous accesses to be 16 bytes wide."""
    products: set[frozenset[str]] = set()
    for access in accesses:
        if axes := _contiguous_axes(access, units):
            terms = [*access.address, *(term for term in access.mask if term.axis in axes)]
            products |= {term.factors.difference(units) for term in terms if term.multiple_of < access.vector_width}
    needed = escaped.difference(units)
    for factors in sorted(products, key=lambda factors: (len(factors), sorted(factors))):
        if factors and needed.isdisjoint(factors):  # one aligned factor aligns the product
            needed.add(max(factors, key=order.__getitem__))
    return tuple(sorted(needed))
