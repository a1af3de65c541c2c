"""What a kernel's tile loads and stores need of its arguments to be wide, and what they cost when they are not."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from ...spec.hints import ONE, Assumptions
from .dataflow import Access, Dataflow, Term

WIDEST = 16  # bytes that a thread moves in one instruction

# Time for a byte, by the bytes in each instruction. A matrix product loses most below 4, where asynchronous copies end.
_STREAMING_COST = {16: 1.0, 8: 1.1, 4: 1.25, 2: 2.0, 1: 3.0}
_OPERAND_COST = {16: 1.0, 8: 1.25, 4: 1.5, 2: 6.0, 1: 6.0}
# Where Triton knows of no contiguous axis, it spreads threads along one all the same. If memory runs along another,
# each thread touches a cache line of its own.
_SCATTERED_LOAD, _SCATTERED_STORE = 2.5, 12.0
_NEGLIGIBLE = 1 / 8  # of the traffic of the kernel's largest access
_MANY_TENSORS = 4

Use: TypeAlias = Literal["first operand", "second operand", "chained operand", "other"]


class Offset(NamedTuple):
    """A part of an address or of a bound, which must be a multiple of the access's width."""

    factors: tuple[str, ...]  # in the order of the parameters
    multiple_of: int
    divisors: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Direction:
    """An axis of a tile along which memory may be contiguous."""

    axis: int
    stride: str  # the argument that must be 1 for that; empty if the code is written so
    longest: int  # elements that fit one instruction
    offsets: tuple[Offset, ...]  # those with the fewest factors first
    bounds: frozenset[str]  # the sizes that end the tile on this axis
    wraps_at: frozenset[str] = frozenset()  # those that it wraps round, as in `rows % M`


@dataclass(frozen=True)
class Tile:
    """The accesses that read or write one tensor in the same way."""

    pointers: tuple[str, ...]
    element_size: int
    is_load: bool
    is_flat: bool  # it has one axis
    default_axis: int  # along which threads run if no axis is known to be contiguous
    use: Use
    in_a_loop: bool
    directions: tuple[Direction, ...]
    has_outer_strides: bool  # its tensor has more strides than the tile has axes
    long_bounds: frozenset[tuple[int, str]]  # each long axis that one size masks, with that size
    along_pixels: Direction | None  # the last axis of an image, if an index is divided into its rows and columns
    waits_if_widest: bool = False  # see _only_accumulates

    def direction(self, known: Assumptions) -> Direction | None:
        return next((each for each in self.directions if not each.stride or known.get(each.stride) == ONE), None)

    def widest(self, known: Assumptions) -> tuple[int, Assumptions]:
        """The most elements that one instruction can move, and the least of `known` that allows it."""
        direction = self.direction(known)
        if direction is None:
            return 1, {}
        unit = {direction.stride: ONE} if direction.stride else {}
        width = direction.longest
        while width > 1:
            if (needed := self._needs(direction, width, known)) is not None:
                return width, needed | unit
            width //= 2
        return 1, unit

    def row_bounds(self, known: Assumptions) -> set[str]:
        """If threads move single elements, the sizes that each tests for every row, unless they are round."""
        if self.is_flat or self.widest(known)[0] > 1:
            return set()
        direction = self.direction(known)
        along = direction.axis if direction else self.default_axis
        return {name for axis, name in self.long_bounds if axis != along}

    def cost(self, known: Assumptions, facts: Assumptions) -> float:
        """The time that a byte takes in a call with these facts, where the widest access takes 1."""
        costs = _OPERAND_COST if self.use != "other" and self.in_a_loop else _STREAMING_COST
        direction = self.direction(known)
        if direction is None:
            actual = self.direction(facts)
            lucky = self.is_flat or (actual is not None and actual.axis == self.default_axis)
            return costs[self.element_size] * (1.1 if lucky else _SCATTERED_LOAD if self.is_load else _SCATTERED_STORE)
        best = min(direction.longest * self.element_size, WIDEST // 2 if self.waits_if_widest else WIDEST)
        return costs[min(self.widest(known)[0] * self.element_size, best)] / costs[best]

    def _needs(self, direction: Direction, width: int, known: Assumptions) -> Assumptions | None:
        needed = dict.fromkeys(self.pointers, width * self.element_size)
        if any(known.get(name, 0) < multiple for name, multiple in needed.items()):
            return None
        as_the_jit = self.waits_if_widest and width * self.element_size == WIDEST
        for offset in direction.offsets:
            lacking, divisors = (16 if as_the_jit else width) // offset.multiple_of, dict(offset.divisors)
            multiples = [(name, min(lacking * divisors.get(name, 1), 16)) for name in offset.factors]
            if lacking <= 1 or any(needed.get(name, 0) >= multiple for name, multiple in multiples):
                continue
            # One factor is enough. Callers pass the innermost size or stride last.
            enough = [(name, multiple) for name, multiple in multiples if known.get(name, 0) >= multiple]
            if not enough:
                return None
            needed.update(enough[-1:])
        return needed


class Traffic:
    """A kernel's tiles, each with its share of the bytes that the kernel moves."""

    def __init__(
        self,
        flow: Dataflow,
        order: Mapping[str, int],
        pointers: Collection[str],
        defaults_to_last_axis: Callable[[], bool],
        uses_ptxas: bool,
    ) -> None:
        sizes: dict[Tile, int] = {}
        self.waits_if_widest = uses_ptxas and _only_accumulates(flow)
        for key, access in flow.accesses.items():
            if (tile := _tile(access, _use(flow, key), order, pointers, flow)).directions:
                if not tile.is_flat and not tile.direction({}) and defaults_to_last_axis():
                    tile = replace(tile, default_axis=len(access.shape) - 1)
                tile = replace(tile, waits_if_widest=self.waits_if_widest and tile.in_a_loop)
                sizes[tile] = sizes.get(tile, 0) + math.prod(access.shape) * access.element_size * access.repeats
        sizes = _with_narrow_pixels(sizes)
        self.shares = {tile: size / sum(sizes.values()) for tile, size in sizes.items()}
        self.tiles = list(self.shares)
        # Where the time goes: in the loop if there is a large access in one, and never in a small access.
        large = [tile for tile, size in sizes.items() if size >= _NEGLIGIBLE * max(sizes.values())]
        in_loops = [tile for tile in large if tile.in_a_loop]
        self.main_tiles = [tile for tile in in_loops if tile.use != "other"] or in_loops or large
        self.has_products = any(tile.use != "other" for tile in self.tiles)

    def cost(self, known: Assumptions, facts: Assumptions) -> float:
        """The time of a variant, where one with only the widest accesses takes 1."""
        return sum(share * tile.cost(known, facts) for tile, share in self.shares.items()) or 1.0

    def for_any_row_count(self, known: Assumptions) -> Assumptions:
        """Without the sizes that only minor vectors need to be round, such as a scale or a statistic for each row.

        Such a size is often odd, and a thread seldom has more than one element of those vectors.
        """
        vectors = [tile for tile in self.tiles if tile.is_flat and tile not in self.main_tiles]
        narrow_rows = {name for tile in self.main_tiles for name in tile.row_bounds(known)}
        return _without_multiples(known, self._sizes_only_of(vectors, known) - narrow_rows)

    def needs_on_any_sequence(self, known: Assumptions) -> Assumptions:
        """What the tiles need that does not rest on a sequence's length, or on how a vector along it is stored.

        Attention's bias is as long as the keys, and the gates of one head are seldom neighbours in memory.
        """
        minor = [tile for tile in self.tiles if tile.in_a_loop and tile not in self.main_tiles]
        known = self.for_any_row_count(_without_multiples(known, self._sizes_only_of(minor, known)))
        has_matrices = not all(tile.is_flat for tile in self.tiles)
        strided_vectors = [tile for tile in self.tiles if has_matrices and tile.is_flat and not tile.direction({})]
        return needs_of((tile for tile in self.tiles if tile not in strided_vectors), known)

    def needs_of_results(self, known: Assumptions) -> Assumptions | None:
        """For a kernel that streams many tensors, what it needs to keep only its results of the widest type wide.

        The others may be views into flat buffers, as an optimiser's gradients are. With no wide access at all, a thread
        holds an address for each element of each tensor, and few threads fit an SM.
        """
        stores = [tile for tile in self.main_tiles if not tile.is_load]
        if not stores or len({tile.pointers for tile in self.main_tiles}) < _MANY_TENSORS:
            return None
        widest = max(tile.element_size for tile in stores)
        return needs_of((tile for tile in stores if tile.element_size == widest), known)

    def wrapping(self) -> Iterator[tuple[str, str]]:
        """Each size that a loop's operand wraps round, with the stride along it, if it has one."""
        for tile in self.tiles:
            for direction in tile.directions if tile.use != "other" and tile.in_a_loop else ():
                yield from ((size, direction.stride) for size in sorted(direction.wraps_at))

    def _sizes_only_of(self, tiles: Collection[Tile], known: Assumptions) -> set[str]:
        others = [tile for tile in self.tiles if tile not in tiles]
        return bounds_of(tiles, known) - bounds_of(others, known) - needs_of(others, known).keys()


def _without_multiples(known: Assumptions, names: Collection[str]) -> Assumptions:
    return {name: value for name, value in known.items() if name not in names or value == ONE}


def bounds_of(tiles: Iterable[Tile], known: Assumptions) -> set[str]:
    return {name for tile in tiles if (direction := tile.direction(known)) for name in direction.bounds}


def needs_of(tiles: Iterable[Tile], known: Assumptions) -> Assumptions:
    """The least of `known` that keeps these tiles as wide as it makes them."""
    needed: Assumptions = {}
    for tile in tiles:
        for name, value in tile.widest(known)[1].items():
            needed[name] = max(value, needed.get(name, 0))
    return needed


def _with_narrow_pixels(sizes: dict[Tile, int]) -> dict[Tile, int]:
    """Keeps a store along an image's rows narrow, if the loads along them cannot be wide, as with a pooling's step.

    Triton would give each thread a run of pixels in the loads too, and their threads would then read far apart.
    """
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if largest is None or not largest.is_load or largest.use != "other":
        return sizes
    wide_axes = {each.axis for each in largest.directions if each.longest > 1}

    def narrowed(tile: Tile) -> Tile:
        if tile.is_load or tile.along_pixels is None or tile.along_pixels.axis in wide_axes:
            return tile
        narrow = replace(tile.along_pixels, longest=1)
        directions = tuple(narrow if each == tile.along_pixels else each for each in tile.directions)
        return replace(tile, directions=directions, along_pixels=narrow)

    merged: Counter[Tile] = Counter()
    for tile, size in sizes.items():
        merged[narrowed(tile)] += size
    return merged


def _only_accumulates(flow: Dataflow) -> bool:
    """Whether the loop only folds masked tiles into one, as a column sum does.

    To save registers, ptxas then waits for each 16-byte load before it starts the next, while it starts narrower ones
    all together. So 8 bytes are the widest that we add to what the JIT would do.
    """
    in_loops = {key: each for key, each in flow.accesses.items() if each.repeats > 1 and each.shape}
    summed = flow.accumulated - flow.first_operands - flow.second_operands  # a loop may carry an operand ahead
    return bool(in_loops) and all(
        key in summed and each.mask and sum(extent > 1 for extent in each.shape) > 1 for key, each in in_loops.items()
    )


def _use(flow: Dataflow, key: int) -> Use:
    if key not in flow.first_operands | flow.second_operands:
        return "other"
    if flow.chains_products:
        return "chained operand"
    return "second operand" if key in flow.second_operands else "first operand"


def _tile(access: Access, use: Use, order: Mapping[str, int], pointers: Collection[str], flow: Dataflow) -> Tile:
    def offsets(terms: Iterable[Term], stride: str) -> set[Offset]:
        """A term with no argument is left out: no assumption could mend it."""
        found = {
            Offset(_in_order(term.factors - {stride}, order), term.multiple_of, tuple(sorted(term.divisors)))
            for term in terms
        }
        return {offset for offset in found if offset.factors and not any(name in pointers for name in offset.factors)}

    directions = []
    ranges = {
        (min(term.factors, default=""), term.axis) for term in access.address if term.exact and len(term.factors) < 2
    }
    for stride, axis in sorted((stride, axis) for stride, axis in ranges if axis is not None):
        if axis < len(access.shape) and access.shape[axis] > 1:
            in_address = offsets(access.address, stride)
            in_mask = offsets((term for term in access.mask if term.axis == axis), stride)
            wrapping = {each.factors[0] for each in in_address if len(each.factors) == 1} & flow.moduli
            directions.append(
                Direction(
                    axis,
                    stride,
                    longest=min(WIDEST // access.element_size, access.shape[axis]),
                    offsets=tuple(sorted(in_address | in_mask, key=lambda each: (len(each.factors), each))),
                    bounds=frozenset(wrapping.union(each.factors[-1] for each in in_mask)),
                    wraps_at=frozenset(wrapping),
                )
            )
    if directions:
        directions += _narrow_directions(access, {each.axis for each in directions})
    names = {name for term in access.address for name in term.factors}
    widths = flow.moduli & flow.divides_ranges
    with_a_width = {name for term in access.address if term.factors & widths for name in term.factors}
    return Tile(
        pointers=_in_order(names.intersection(pointers), order),
        element_size=access.element_size,
        is_load=access.is_load,
        is_flat=sum(extent > 1 for extent in access.shape) < 2,
        default_axis=0,
        use=use,
        in_a_loop=access.repeats > 1,
        directions=tuple(directions),
        has_outer_strides=bool(names.difference(pointers, flow.moduli, (each.stride for each in directions))),
        long_bounds=frozenset(_long_bounds(access)),
        along_pixels=next((each for each in directions if each.bounds & widths or each.stride in with_a_width), None),
    )


def _narrow_directions(access: Access, taken: Collection[int]) -> list[Direction]:
    """Memory may be contiguous along an axis that is packed or read with a step, though no access along it is wide."""
    found = {(min(term.factors), term.axis) for term in access.address if not term.exact and len(term.factors) == 1}
    free = [(stride, axis) for stride, axis in found if axis is not None and axis not in taken]
    return [Direction(axis, stride, longest=1, offsets=(), bounds=frozenset()) for stride, axis in sorted(free)]


def _long_bounds(access: Access) -> Iterator[tuple[int, str]]:
    for axis, extent in enumerate(access.shape):
        sizes = {name for term in access.mask if term.axis == axis for name in term.factors}
        if extent >= 16 and len(sizes) == 1:  # several are seldom all round
            yield axis, min(sizes)


def _in_order(names: Iterable[str], order: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(sorted(names, key=order.__getitem__))
