"""The ways in which a kernel is likely to be called: a layout for each tensor, then what is not a round number.

The odds are rough. They only rank the variants, and nothing depends on a kernel's or a parameter's name.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from ...spec.hints import ONE, Assumptions
from .accesses import Tile, Traffic

_MOST_LAYOUTS = 48
_MOST_CALLS = 700

# Odds against the layout that has the last stride at 1. Products see `x @ W.T` forwards, and `x.T @ dy` backwards.
_TRANSPOSED = {"second operand": 0.9, "first operand": 0.4, "chained operand": 0.05, "other": 0.25}
_TRANSPOSED_OUTPUT = 0.08
_BOTH_OPERANDS_TRANSPOSED = 0.3
_UNLIKE_OTHER_WEIGHTS = 0.45  # a fused layer's weights, and their scales, are mostly stored alike
_INNERMOST_IN_TILE = 0.3
_ALSO_TRANSPOSED = 0.8  # as in channels-last, where all tensors change together
_UNLIKE_OTHER_IMAGES = 0.1  # images are channels-last as often as not, and a network keeps to one format
_NO_UNIT_STRIDE, _UNIT_STRIDE_OUTSIDE_THE_TILE = 0.002, 0.1

# Odds against a multiple of 16, by the largest power of 2 that divides the value.
_SIZE = {8: 0.12, 4: 0.06, 2: 0.04, 1: 0.08}
_STRIDE_OF_A_VIEW = {4: 0.008, 2: 0.008, 1: 0.03}
_START_OF_A_VIEW = {4: 0.005, 2: 0.005, 1: 0.015}  # in elements
_UNEXPLAINED = 0.2


class Call(NamedTuple):
    odds: float
    facts: Assumptions


class _Oddity(NamedTuple):
    """Arguments that together are only multiples of something less than 16."""

    odds: float
    multiples: dict[str, int]
    cause: object


def likely_layouts(traffic: Traffic, may_be_one: Collection[str], order: Mapping[str, int]) -> list[Call]:
    """Which strides are 1, the likeliest first."""

    class Partial(NamedTuple):
        odds: float
        units: frozenset[str]
        decided: frozenset[str]
        transposed: bool
        weights_transposed: bool | None = None  # once a second operand is decided
        channels_last: bool | None = None  # once an image is decided

    written_contiguous = [tile for tile in traffic.tiles if tile.direction({})]
    outer = frozenset(each.stride for tile in written_contiguous for each in tile.directions)
    layouts = [Partial(1.0, frozenset(), outer, False)]
    # A tile with more axes tells more about its tensor than a lone row or column does.
    for tile in sorted(traffic.tiles, key=lambda tile: (-len(tile.directions), -traffic.shares[tile])):
        strides = {each.stride for each in tile.directions}
        pixels = tile.along_pixels.stride if tile.along_pixels and tile.use != "chained operand" else None
        extended = []
        for layout in layouts:
            free = [name for name in sorted(strides - layout.decided, key=order.__getitem__) if name in may_be_one]
            if not free or not layout.units.isdisjoint(strides):
                extended.append(layout._replace(decided=layout.decided | strides))
                continue
            is_image = pixels in free and len(free) > 1
            if tile.use == "second operand" and layout.weights_transposed is not None and free[1:]:
                choices = _like_other_weights(free, layout.weights_transposed)
            elif is_image:
                choices = _like_other_images(free, pixels, layout.channels_last)
            else:
                choices = _unit_odds(tile, free, traffic.has_products, layout.transposed)
            for unit, odds in choices:
                transposed = unit != {free[-1]}
                extended.append(
                    Partial(
                        layout.odds * odds,
                        layout.units | unit,
                        layout.decided | strides,
                        layout.transposed or transposed,
                        transposed if tile.use == "second operand" and not tile.is_flat else layout.weights_transposed,
                        unit != {pixels} if is_image else layout.channels_last,
                    )
                )
        layouts = sorted(extended, key=lambda layout: -layout.odds)[:_MOST_LAYOUTS]
    return [Call(layout.odds, dict.fromkeys(sorted(layout.units), ONE)) for layout in layouts]


def _like_other_weights(free: list[str], transposed: bool) -> list[tuple[set[str], float]]:
    last, earlier = (_UNLIKE_OTHER_WEIGHTS, 1.0) if transposed else (1.0, _UNLIKE_OTHER_WEIGHTS)
    return [({free[-1]}, last), *(({name}, earlier) for name in free[:-1]), (set(), _NO_UNIT_STRIDE)]


def _like_other_images(free: list[str], pixels: str | None, channels_last: bool | None) -> list[tuple[set[str], float]]:
    def odds(stride: str) -> float:
        return 1.0 if channels_last in (None, stride != pixels) else _UNLIKE_OTHER_IMAGES

    return [*(({name}, odds(name)) for name in reversed(free)), (set(), _NO_UNIT_STRIDE)]


def _unit_odds(
    tile: Tile, free: list[str], has_products: bool, after_a_transposed: bool
) -> list[tuple[set[str], float]]:
    """Callers pass a tensor's strides outermost first, so the last is the likeliest to be 1."""
    odds = _TRANSPOSED[tile.use]
    if tile.use == "other":
        odds = _TRANSPOSED_OUTPUT if has_products else _ALSO_TRANSPOSED if after_a_transposed else odds
    elif after_a_transposed:
        odds *= _BOTH_OPERANDS_TRANSPOSED
    innermost = max(tile.directions, key=lambda each: each.axis).stride
    others = [({name}, max(odds, _INNERMOST_IN_TILE) if name == innermost else odds) for name in free[:-1]]
    may_be_outside = tile.use == "other" and (tile.has_outer_strides or tile.is_flat)
    none = _UNIT_STRIDE_OUTSIDE_THE_TILE if may_be_outside else _NO_UNIT_STRIDE
    return [({free[-1]}, 1.0), *others, (set(), none)]


def likely_calls(
    traffic: Traffic, layouts: list[Call], aligned: Assumptions, fixed: Assumptions, unexplained: Collection[str]
) -> list[Call]:
    """`aligned` holds on round sizes, and `fixed` on every call."""
    calls = []
    for layout in layouts:
        oddities = list(_oddities(traffic, layout.facts, unexplained))
        sizes = [each for each in oddities if isinstance(each.cause, str)]
        together = [pair for pair in combinations(sizes, 2) if pair[0].cause != pair[1].cause]
        for some in [(), *((each,) for each in oddities), *together]:
            odds, facts = layout.odds, dict(aligned)
            for oddity in some:
                odds *= oddity.odds
                facts |= {name: min(value, facts[name]) for name, value in oddity.multiples.items() if name in facts}
            calls.append(Call(odds, {name: value for name, value in facts.items() if value > 1} | layout.facts | fixed))
    return sorted(calls, key=lambda call: -call.odds)[:_MOST_CALLS]


def _oddities(traffic: Traffic, units: Assumptions, unexplained: Collection[str]) -> Iterator[_Oddity]:
    follow_size: dict[str, set[str]] = {}  # a dense tensor's outer strides are multiples of its innermost size
    views: dict[tuple[str, ...], tuple[int, set[str]]] = {}
    for tile in traffic.tiles:
        if direction := tile.direction(units):
            strides = {each.factors[-1] for each in direction.offsets} - direction.bounds
            if tile.use != "chained operand":  # attention's heads are cut from aligned buffers
                views.setdefault(tile.pointers, (tile.element_size, set()))[1].update(strides)
            for size in direction.bounds:
                follow_size.setdefault(size, {size}).update(strides)
    for size, names in sorted(follow_size.items()):
        for multiple, odds in _SIZE.items():
            yield _Oddity(odds, dict.fromkeys(names, multiple), size)
    for pointers, (element_size, strides) in views.items():
        for multiple, odds in _STRIDE_OF_A_VIEW.items() if strides else ():
            yield _Oddity(odds, dict.fromkeys(strides, multiple), pointers)
        for multiple, odds in _START_OF_A_VIEW.items():
            yield _Oddity(odds, dict.fromkeys(pointers, multiple * element_size), pointers)
    for name in unexplained:
        yield _Oddity(_UNEXPLAINED, {name: 1}, name)
