"""Follows the kernel's arguments to its memory accesses, seeing each integer or address as a sum of terms."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from .ir_text import Operation

_MAX_TERMS = 200
_MAX_LOOP_PASSES = 4
_TYPICAL_TRIPS = 12  # of a loop whose bounds are not constants
_PRODUCT = 0  # among a value's loads: it comes from a matrix product
_MAY_OVERFLOW = ("arith.addi", "arith.subi", "arith.muli", "arith.shli")
_DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")
_QUOTIENTS = ("arith.divsi", "arith.divui", "arith.shrsi", "arith.shrui")
_MASK_POSITION = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2, "tt.atomic_cas": 3}
_SUMS = re.compile(
    r"arith\.(addi|subi|andi|ori|xori|select|m(in|ax)[su]i|ext[su]i|trunci|[su]itofp|index_cast\w*)"
    r"|tt\.(addptr|splat|broadcast|bitcast|int_to_ptr|ptr_to_int)|ttg\.convert_layout|gluon\.set_auto_layout"
)


class Term(NamedTuple):
    """A product of arguments, and perhaps of an index range, a constant and values that we cannot know."""

    factors: frozenset[str] = frozenset()
    axis: int | None = None  # along which its range runs; in a mask, the axis that it bounds
    multiple_of: int = 1  # up to 16
    exact: bool = False  # it has no constant and no unknown value
    divisors: frozenset[tuple[str, int]] = frozenset()  # factors that were first divided by a small constant
    packed: bool = False  # it is exact but for a division of its range, as in `k // 2` for 4-bit weights


class Value(NamedTuple):
    terms: frozenset[Term] = frozenset([Term()])
    loads: frozenset[int] = frozenset()  # the accesses whose data it holds
    widened_by: frozenset[str] = frozenset()  # the 64-bit arguments that it has its width from


@dataclass(frozen=True)
class Access:
    is_load: bool
    shape: tuple[int, ...]
    element_size: int
    repeats: int  # how often the loops round it run
    address: frozenset[Term]
    mask: frozenset[Term]

    @property
    def arguments(self) -> set[str]:
        """None for a single element, whose stride is as likely to be 1 as to be round."""
        is_tile = any(term.axis is not None and not term.packed for term in self.address)
        return {name for term in self.address | self.mask if is_tile for name in term.factors}


class Dataflow:
    def __init__(self, function: Operation, arguments: Sequence[str | None], wide: Collection[str]) -> None:
        """`arguments` names each parameter of `function` that is one of ours."""
        self.accesses: dict[int, Access] = {}
        self.first_operands: set[int] = set()  # loads that feed a matrix product
        self.second_operands: set[int] = set()
        self.accumulated: set[int] = set()  # loads that a loop folds into a tile of their own shape
        self.escaped: set[str] = set()  # arguments that go where we cannot follow
        self.loop_bounds: set[str] = set()
        self.divisors: set[str] = set()  # of floats, as in a mean
        self.moduli: set[str] = set()  # as in `program % length`
        self.divides_in_loops: set[str] = set()  # integers that divide a tile there, as in `tokens // page_size`
        self.divides_ranges: set[str] = set()  # as in `offsets // plane`: if it is round, neighbours share a quotient
        self.chains_products = False  # an operand of some product is computed, as in attention
        self.width_sources: set[frozenset[str]] = set()  # if all in one were the constant 1, a step could overflow
        self._read: set[str] = set()
        self._integers: dict[str, int] = {}  # the values that are constants
        self._repeats = 1
        named = {value: name for value, name in zip(function.operands, arguments, strict=False) if name}
        self._values = {
            value: Value(_just(name), widened_by=frozenset([name]).intersection(wide)) for value, name in named.items()
        }
        self._run(function.regions[0])
        self.used = {name for value, name in named.items() if value in self._read}

    def _run(self, region: list[Operation]) -> list[Value]:
        """Returns what the region yields."""
        yielded: list[Value] = []
        for op in region:
            self._read.update(op.operands)
            operands = [self._values.get(name, Value()) for name in op.operands]
            if op.name in ("scf.yield", "scf.condition"):
                yielded = operands[op.name == "scf.condition" :]
            elif op.name in ("scf.for", "scf.while"):
                outside = self._repeats
                self._repeats *= self._trips(op)
                self._bind(op.results, self._loop(op, operands))
                self._repeats = outside
            elif op.name == "scf.if":
                self._bind(op.results, map(_merge, zip(*map(self._run, op.regions), strict=False)))
            else:
                for inner in op.regions:
                    self._run(inner)
                self._bind(op.results, [_with_user_hints(op, self._evaluate(op, operands))] * len(op.results))
        return yielded

    def _bind(self, names: Iterable[str], values: Iterable[Value]) -> None:
        self._values.update(zip(names, values, strict=False))

    def _trips(self, loop: Operation) -> int:
        start, stop, step = (self._integers.get(name) for name in [*loop.operands, "", "", "", ""][1:4])
        if loop.name != "scf.for" or start is None or stop is None or not step:
            return _TYPICAL_TRIPS
        return max(1, (stop - start) // step)

    def _loop(self, op: Operation, operands: list[Value]) -> list[Value]:
        first_carried = 4 if op.name == "scf.for" else 0
        if first_carried:  # the counter is its start plus a number of steps
            self.loop_bounds.update(name for term in operands[2].terms for name in term.factors)
            self._bind(op.operands, [Value(_inexact(operands[1].terms | operands[3].terms))])
        names, carried = op.operands[first_carried::2], operands[first_carried + 1 :: 2]
        results = carried
        for _ in range(_MAX_LOOP_PASSES):
            self._bind(names, carried)
            results = yielded = self._run(op.regions[0])
            if op.name == "scf.while" and len(op.regions) > 1:
                self._bind(next((inner.operands for inner in op.regions[1] if inner.name == "block"), []), results)
                yielded = self._run(op.regions[1])
            merged = list(map(_merge, zip(carried, yielded, strict=False)))
            if merged == carried:
                break
            carried = merged
        for key in {key for value in results for key in value.loads} - {_PRODUCT}:
            if f"tensor<{'x'.join(map(str, self.accesses[key].shape))}xf" in op.text:
                self.accumulated.add(key)
        # A product that a loop has summed up is a matmul's, whatever multiplies it later.
        return [value._replace(loads=value.loads - {_PRODUCT}) for value in results]

    def _evaluate(self, op: Operation, operands: list[Value]) -> Value:
        loads = frozenset().union(*(operand.loads for operand in operands))
        if op.name in _MASK_POSITION or op.name.endswith("async_copy_global_to_local"):
            return self._access(op, operands)
        if re.search(r"\.(dot|dot_scaled|warp_group_dot|tc_gen5_mma)$", op.name) and len(operands) > 1:
            self.chains_products |= any(_PRODUCT in operand.loads for operand in operands[:2])
            second = operands[2 if op.name.endswith("scaled") and " scale " in op.text.partition(",")[0] else 1]
            self.first_operands |= operands[0].loads
            self.second_operands |= second.loads - operands[0].loads
            return Value(loads=frozenset([_PRODUCT]))
        if op.name == "arith.constant" and (number := op.integer) is not None:
            self._integers[op.results[0]] = number
        if op.name in ("arith.divf", "arith.remsi"):
            (self.divisors if op.name == "arith.divf" else self.moduli).update(
                name for term in operands[1].terms for name in term.factors
            )
        if op.name in _DIVISIONS and self._repeats > 1 and "tensor<" in op.text:
            self.divides_in_loops.update(name for term in operands[1].terms for name in term.factors)
        if op.name in _QUOTIENTS and any(term.exact and term.axis is not None for term in operands[0].terms):
            self.divides_ranges.update(name for term in operands[1].terms for name in term.factors)
        if op.name in ("tt.call", "ttg.warp_specialize", "cf.br", "cf.cond_br", "tt.make_tensor_ptr"):
            self.escaped.update(name for operand in operands for term in operand.terms for name in term.factors)
        widened_by = frozenset().union(*(operand.widened_by for operand in operands))
        if op.name in _MAY_OVERFLOW and widened_by and not _only_scales(op, operands):
            self.width_sources.add(widened_by)
        terms = _limit(_terms(op, [operand.terms for operand in operands]))
        return Value(terms, loads, frozenset() if op.name in ("tt.addptr", "arith.cmpi") else widened_by)

    def _access(self, op: Operation, operands: list[Value]) -> Value:
        position = _MASK_POSITION.get(op.name, 2)
        pointers = re.search(r"(?:tensor<([\dx]+)x)?!tt\.ptr<[a-z]+(\d+)", op.text)
        self.accesses[id(op)] = Access(
            is_load=op.name == "tt.load" or op.name not in _MASK_POSITION,
            shape=tuple(map(int, pointers[1].split("x"))) if pointers and pointers[1] else (),
            element_size=max(int(pointers[2]) // 8, 1) if pointers else 1,
            repeats=self._repeats,
            address=operands[0].terms,
            mask=operands[position].terms if position < len(operands) else frozenset(),
        )
        return Value(loads=frozenset([id(op)]))


def _just(name: str) -> frozenset[Term]:
    return frozenset([Term(frozenset([name]), exact=True)])


def _only_scales(op: Operation, operands: list[Value]) -> bool:
    """A product with a bare argument: if that is 1, the result is the other operand, at any width."""
    bare = [each for each in operands if any(each.terms == _just(name) for name in each.widened_by)]
    return op.name == "arith.muli" and bool(bare)


def _terms(op: Operation, operands: list[frozenset[Term]]) -> Iterable[Term]:
    if _SUMS.fullmatch(op.name):
        return frozenset().union(*operands)
    if op.name == "tt.make_range":
        return [Term(axis=0, exact=True)]
    if op.name == "arith.constant":
        return [Term(multiple_of=1 if op.integer is None else math.gcd(op.integer, 16))]
    if op.name == "arith.muli":
        return [_multiply(left, right) for left, right in product(*operands)]
    if op.name in ("arith.remsi", "arith.remui"):  # wrapping keeps runs whole only if the modulus is aligned
        return operands[0] | _inexact(operands[1])
    if op.name in _QUOTIENTS and not any(term.factors for term in operands[1]):
        ranges = [term for term in operands[0] if term.exact and term.axis is not None and not term.factors]
        packed = [Term(axis=term.axis, packed=True) for term in ranges]
        if op.name in _DIVISIONS and all(1 < term.multiple_of < 16 for term in operands[1]):
            divisor = max(term.multiple_of for term in operands[1])  # half of an aligned size is still fairly aligned
            return [*packed, *(_divide(term, divisor) for term in operands[0])]
        return [*packed, Term()]
    if op.name == "arith.cmpi":
        both = operands[0] | operands[1]
        axes = {term.axis for term in both if not term.packed} - {None}
        return [term._replace(axis=axis, exact=False) for term in both for axis in axes]
    if op.name == "tt.expand_dims" and (new := re.search(r"axis = (\d+)", op.text)):
        return _move_axes(operands[0], lambda axis: axis + (axis >= int(new[1])))
    if op.name == "tt.trans" and (listed := re.search(r"array<i32: ([\d, ]+)>", op.text)):
        order = [int(axis) for axis in listed[1].split(",")]
        return _move_axes(operands[0], lambda axis: order.index(axis) if axis in order else axis)
    return [Term()]


def _with_user_hints(op: Operation, value: Value) -> Value:
    """tl.multiple_of leaves nothing for the arguments to prove."""
    if "tt.divisibility" not in op.text:
        return value
    return value._replace(
        terms=frozenset(term if term.exact and term.axis is not None else Term(multiple_of=16) for term in value.terms)
    )


def _multiply(left: Term, right: Term) -> Term:
    return Term(
        left.factors | right.factors,
        right.axis if left.axis is None else left.axis,
        min(left.multiple_of * right.multiple_of, 16),
        left.exact and right.exact and None in (left.axis, right.axis),
        left.divisors | right.divisors,
        left.packed or right.packed,
    )


def _divide(term: Term, divisor: int) -> Term:
    divisors = frozenset((name, min(dict(term.divisors).get(name, 1) * divisor, 16)) for name in term.factors)
    return Term(term.factors, multiple_of=max(term.multiple_of // divisor, 1), divisors=divisors)


def _move_axes(terms: Iterable[Term], move: Callable[[int], int]) -> list[Term]:
    return [term if term.axis is None else term._replace(axis=move(term.axis)) for term in terms]


def _inexact(terms: Iterable[Term]) -> frozenset[Term]:
    return frozenset(term._replace(exact=False) for term in terms)


def _merge(values: Sequence[Value]) -> Value:
    return Value(
        _limit(term for value in values for term in value.terms),
        frozenset(load for value in values for load in value.loads),
        frozenset(name for value in values for name in value.widened_by),
    )


def _limit(terms: Iterable[Term]) -> frozenset[Term]:
    """A sum too long to follow keeps its ranges, and needs each of its arguments aligned."""
    distinct = frozenset(terms)
    if len(distinct) <= _MAX_TERMS:
        return distinct
    ranges = [term for term in distinct if term.exact and term.axis is not None]
    return frozenset([*ranges, *(Term(frozenset([name])) for term in distinct for name in term.factors)])
