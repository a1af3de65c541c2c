"""From a kernel's IR to the variants that are worth building."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...model.jobs import Usage
from ...spec.archs import Arch
from ...spec.hints import NO_HINT, ONE, Assumptions
from ...spec.signature import Runtime
from ...triton_api.probes import runs_along_the_last_axis
from ...triton_api.versions import descriptors_have_rounding_flag
from ..layout import slots_of
from .accesses import WIDEST, Traffic
from .convolutions import convolution_variants
from .dataflow import Dataflow
from .ir_text import parse_entry_function
from .likely_calls import Call, likely_calls, likely_layouts
from .masks import round_bounds, with_round_rows
from .ones import ones_that_change_results
from .ranking import Ranking

_LIKELY_LAYOUT = 0.1  # odds from which a layout surely gets its widest variant
_SURE_LAYOUTS = 4
_COMMON_LAYOUT, _MOST_COMMON_LAYOUTS = 0.4, 7  # several products have more operands that are often transposed
_MOST_ODD_INPUTS = 4


@dataclass(frozen=True)
class Freedom:
    """What the build may assume of a kernel's arguments."""

    may_be_one: Collection[str]
    may_be_aligned: Collection[str]


def analyse(
    module: str,
    arguments: Mapping[str, Runtime],
    freedom: Freedom,
    matter: Collection[str],
    arch: Arch,
    recorded: Mapping[str, Assumptions],
) -> Usage:
    """`module` was compiled with no alignment, and with a constant for each argument whose hint has the value 1."""
    function = parse_entry_function(module)
    names = _parameter_names(arguments, len(function.operands))
    wide = {name for name, entry in arguments.items() if entry.type == "i64"}
    flow = Dataflow(function, names, wide)
    order = {name: position for position, name in enumerate(arguments)}
    pointers = {name for name in flow.used if arguments[name].kind == "pointer"}
    traffic = Traffic(flow, order, pointers, lambda: runs_along_the_last_axis(arch), arch.vendor == "cuda")

    # The constant 1 is a signed 32-bit integer, so it must not stand in for a type that changes the arithmetic.
    may_be_one = {name for name in freedom.may_be_one if arguments[name].type in ("i32", "i64")}
    layouts = [_keeping_widths(each, flow) for each in likely_layouts(traffic, may_be_one, order)]
    hinted = {name: entry.hint for name, entry in arguments.items() if entry.hint.value}
    fixed = {name: hint.value for name, hint in hinted.items() if hint.kind == "promise" or hint.value == ONE}
    likely = {name: hint.value for name, hint in hinted.items() if name not in fixed}
    sizes = flow.escaped | flow.loop_bounds | {name for each in flow.accesses.values() for name in each.arguments}
    alignable = {name for name in freedom.may_be_aligned if name in pointers or arguments[name].is_integer}
    aligned = {name: 16 for name in sorted(sizes.union(pointers, matter)) if name in alignable} | likely
    unexplained = sorted(flow.escaped.union(matter) & aligned.keys())

    rounds = [aligned | layout.facts | fixed for layout in _sure(layouts)]
    two_ways = any(len(may_be_one & {each.stride for each in tile.directions}) > 1 for tile in traffic.tiles)
    has_layouts = two_ways and not flow.chains_products
    is_product = has_layouts and traffic.has_products
    ranking = Ranking(traffic, unexplained, fixed, rounds[0])
    (first, *others), main_only = zip(*map(ranking.needed_by, rounds), strict=True)
    # On odd sizes this is the JIT's own variant, so that sums are added in its order.
    odd = layouts[0].facts | {name: value for name, value in aligned.items() if name in pointers}
    any_sequence = traffic.needs_on_any_sequence(rounds[0])  # an unexplained argument may be its length, too
    # An odd output, bias or scratch buffer must never cost the main accesses their width.
    built = [first, odd, any_sequence, main_only[0], *others, *main_only[1 : _SURE_LAYOUTS - 1]]
    has_strides = any(each.offsets[1:] or each.stride for tile in traffic.tiles for each in tile.directions)
    if has_strides and not has_layouts and not traffic.has_products:  # several outputs may be odd at once
        built.append(ranking.of_inputs(rounds[0]))
    if has_layouts and not is_product:  # an input may be anything: broadcast, sliced with a step, or misaligned
        built += ranking.without_each_input(rounds[0])[:_MOST_ODD_INPUTS]
    calls = likely_calls(traffic, layouts, aligned, fixed, unexplained)
    guesses = (*map(ranking.guess, built), *ranking.rank(calls, built))
    candidates = {value: name for value, name in zip(function.operands, names, strict=False) if name in may_be_one}
    exact_ones = tuple(sorted(tuple(sorted(each)) for each in ones_that_change_results(function, candidates)))

    # Variants that the ranking cannot see the worth of, since it counts only the widths of accesses.
    narrow = may_be_one - wide
    divisors = flow.divides_in_loops & (narrow - first.keys())
    round_divisors = dict.fromkeys(sorted(flow.divides_ranges & alignable - rounds[0].keys()), 16)
    cheap_divisions = _with_ones(first, divisors) or (rounds[0] | round_divisors if round_divisors else None)
    one_row = _with_ones(first, _row_counts(flow, narrow - first.keys()))
    # In a product, only the masks along the depth are worked out again on each trip.
    row_sizes = {name for name in aligned if name in flow.loop_bounds or not is_product} - hinted.keys()
    round_rows = with_round_rows(traffic, [*guesses, ranking.guess({})], calls, row_sizes) if has_layouts else None
    small_gain, rare_calls, one_trip = round_rows or one_row, [], None
    if is_product:
        column_major = (ranking.needed_by(aligned | units | fixed)[0] for units in _all_transposed(traffic, layouts))
        shallow = (_with_ones(each, flow.loop_bounds & narrow) for each in (first, *others))
        small_gain, rare_calls = one_row, [next(column_major, None), round_rows]
        one_trip = next(filter(None, shallow), None)
    elif traffic.waits_if_widest:
        small_gain = ranking.needed_by({name: min(value, WIDEST // 2) for name, value in rounds[0].items()})[1]

    if has_layouts:
        image_sizes = (_mask_sizes(flow) | flow.moduli | flow.divides_ranges) & alignable - hinted.keys()
        rare_calls += convolution_variants(traffic, layouts, aligned, odd, image_sizes)
    only_results = None if has_layouts or traffic.has_products else traffic.needs_of_results(rounds[0])

    def needed_by(call: Assumptions) -> Assumptions:
        ones = {name: ONE for name, value in call.items() if value == ONE and name in may_be_one}
        multiples = {name: value for name, value in call.items() if value != ONE and name in aligned}
        facts = multiples | _keeping_widths(layouts[0]._replace(facts=ones), flow).facts | fixed
        needed = ranking.needed_by(facts)[0] | dict.fromkeys(divisors & ones.keys(), ONE)
        needed = round_bounds(traffic, needed, facts) | needed
        return needed | {name: ONE for names in exact_ones if ones.keys() >= set(names) for name in names}

    return Usage(
        guesses=guesses,
        as_the_jit=tuple(map(ranking.guess, rounds[:2])),
        everything=dict.fromkeys(sorted(alignable & flow.used), 16) | rounds[0],
        small_gains=tuple(map(ranking.guess, filter(None, [cheap_divisions, small_gain, only_results]))),
        has_strides=has_strides,
        has_layouts=has_layouts,
        exact_ones=exact_ones,
        rare_calls=tuple(map(ranking.guess, filter(None, rare_calls))),
        one_trip=ranking.guess(one_trip) if one_trip else None,
        wrapping=tuple(traffic.wrapping()) if arch.vendor == "cuda" else (),
        for_calls={text: ranking.guess(needed_by(call)) for text, call in recorded.items()},
    )


def _sure(layouts: Sequence[Call]) -> list[Call]:
    likely = [each for each in layouts[:_SURE_LAYOUTS] if each.odds >= _LIKELY_LAYOUT]
    return likely + [each for each in layouts[_SURE_LAYOUTS:_MOST_COMMON_LAYOUTS] if each.odds >= _COMMON_LAYOUT]


def _keeping_widths(layout: Call, flow: Dataflow) -> Call:
    narrowing = [sources for sources in flow.width_sources if sources <= layout.facts.keys()]
    units: Assumptions = {name: ONE for name in layout.facts if not any(name in sources for sources in narrowing)}
    return layout._replace(facts=units)


def _with_ones(assumes: Assumptions, names: Collection[str]) -> Assumptions | None:
    """None if there are no such arguments, or if the accesses need one of them to be round."""
    return assumes | dict.fromkeys(names, ONE) if names and assumes.keys().isdisjoint(names) else None


def _all_transposed(traffic: Traffic, layouts: Sequence[Call]) -> Iterator[Assumptions]:
    """The layouts of a column-major program: every tile that can be contiguous in another way is."""
    tiles = [tile for tile in traffic.tiles if len(tile.directions) > 1 and not tile.direction({})]
    for layout in layouts:
        if all(tile.direction(layout.facts) not in (None, tile.direction(layouts[0].facts)) for tile in tiles):
            yield layout.facts


def _row_counts(flow: Dataflow, free: set[str]) -> set[str]:
    """Sizes whose alignment does not matter, and that are 1 when decoding."""
    return free & (_mask_sizes(flow) | flow.loop_bounds | flow.divisors) or free & flow.moduli


def _mask_sizes(flow: Dataflow) -> set[str]:
    return {name for each in flow.accesses.values() for term in each.mask for name in term.factors}


def _parameter_names(arguments: Mapping[str, Runtime], count: int) -> list[str | None]:
    """The argument behind each parameter in the IR, or None for a part of a descriptor."""
    passed = {name: replace(each, hint=NO_HINT) for name, each in arguments.items() if each.hint.value != ONE}
    # Triton has lowered the descriptors to pointers by now if the card has no tensor maps.
    layouts = (slots_of(passed, mapped, descriptors_have_rounding_flag())[:-2] for mapped in (True, False))
    slots = next((each for each in layouts if len(each) == count), ())
    return [slot.argument if slot.kind == "value" else None for slot in slots]
