"""Finding samples at which an expression takes each of its values, by trying many points at once.

A search may miss a value. That leaves a path out of the program, so that its calls get NO_VARIANT.
"""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy
import sympy

from . import symbols
from .knowledge import Constraint, Knowledge
from .symbols import Expr, Sample

_SWEPT_WHOLE = 1 << 17  # the longest range of which every value is tried
_SWEPT_FROM_START = 4200
_RANDOM_POINTS = 6000
_SMALL_BITS, _LARGEST_BITS = 9, 40
_USUAL_FIRST = (48, 64, 128, 2, 3, 4, 8, 16, 32, 256, 5, 6, 7, 1, 0)
_USUAL_REALS = (0.5, 1.0, 2.0, 0.0, -1.0, 1e-6, 1e9, -1e9)

Points = dict[str, Any]  # an array for each symbol


@dataclass(frozen=True)
class Found:
    samples: dict[Any, Sample]  # by the expression's value
    is_complete: bool  # there is no other value


def _bit_length(number: Any) -> Any:
    return numpy.frexp(numpy.abs(number))[1].astype(numpy.int64)


def _rounded(rounding: Any) -> Callable[[Any], Any]:
    return lambda number: rounding(number).astype(numpy.int64)


_JOINED_BY: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("Add", "RealAdd"), numpy.add),
    **dict.fromkeys(("Mul", "RealMul"), numpy.multiply),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), numpy.true_divide),
    "RealSub": numpy.subtract,
    "FloorDiv": numpy.floor_divide,
    "Mod": numpy.mod,
    "FloatPow": numpy.float_power,
    "Max": numpy.maximum,
    "Min": numpy.minimum,
    "And": numpy.logical_and,
    "Or": numpy.logical_or,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "LessThan": operator.le,
    "GreaterThan": operator.ge,
    "StrictLessThan": operator.lt,
    "StrictGreaterThan": operator.gt,
    "Pow": lambda base, exponent: base ** numpy.maximum(exponent, 0),
}
_APPLIED: dict[str, Callable[..., Any]] = {
    "Not": numpy.logical_not,
    "Abs": numpy.abs,
    "Identity": numpy.asarray,
    "ToFloat": numpy.float64,
    "RealSqrt": numpy.sqrt,
    "RealExp": numpy.exp,
    "RealLog": numpy.log,
    "RealLog2": numpy.log2,
    "CeilToInt": _rounded(numpy.ceil),
    "FloorToInt": _rounded(numpy.floor),
    "TruncToInt": _rounded(numpy.trunc),
    "BitLength": _bit_length,
    "NextPowerOf2": lambda number: numpy.where(number > 0, 1 << _bit_length(number - 1), 0),
    "Select": lambda index, *values: numpy.select([index == at for at in range(len(values))], values),
}


def _over(expr: Expr, points: Points) -> Any:
    """Its value at every point. Overflow goes unnoticed, so each point that is chosen is evaluated again."""
    if expr.is_Atom:
        return points[expr.name] if expr.is_Symbol else symbols.plain(expr)
    name, parts = symbols.kind(expr), [_over(part, points) for part in expr.args]
    if name not in _APPLIED and name not in _JOINED_BY:
        symbols.text(expr)  # raises, with the reason
    return _APPLIED[name](*parts) if name in _APPLIED else reduce(_JOINED_BY[name], parts)


def _satisfying(constraints: list[Constraint], points: Points) -> Points:
    for expr, value in constraints:
        kept = _over(expr, points) == value
        points = {name: values[kept] for name, values in points.items()}
    return points


def _small_first(points: Points) -> Points:
    """So that a value is not lost to a point at which only an overflow gives it."""
    bits = numpy.max([_bit_length(values) for values in points.values()], axis=0)
    order = numpy.argsort(numpy.maximum(bits, _SMALL_BITS), kind="stable")
    return {name: values[order] for name, values in points.items()}


def search(expr: Expr, known: Knowledge, near: Sample, most: int) -> Found:
    """At most `most` values. `near` satisfies what is known of all the symbols that do not bear on `expr`."""
    involved, constraints = _bearing_on(expr, known)
    with numpy.errstate(all="ignore"):
        domains = {symbol.name: _domain(symbol, [expr, *dict(constraints)], known, near) for symbol in involved}
        if any(len(domain) == 0 for domain in domains.values()):
            return Found({}, False)
        points = _small_first(_satisfying(constraints, _points(domains, near)))
        _, firsts = numpy.unique(_over(expr, points), return_index=True)
    found: dict[Any, Sample] = {}
    for index in firsts[:most]:
        sample = {**near, **{name: values[index].item() for name, values in points.items()}}
        with suppress(ArithmeticError, ValueError):
            if all(symbols.evaluate(each, sample) == value for each, value in constraints):
                found[symbols.evaluate(expr, sample)] = sample
    low, high = (0, 1) if symbols.is_boolean(expr) else known.range(expr)
    widths = [most - least for least, most in map(known.range, involved)]
    tried_all = len(widths) == 1 and widths[0] <= _SWEPT_WHOLE and len(found) == len(firsts)
    return Found(found, tried_all or len(found) == high - low + 1)


def first_sample(unknowns: list[Expr], known: Knowledge) -> Sample | None:
    """Usual values where the constraints allow them, or None if no point satisfies those."""
    sample: Sample = {}
    for symbol in unknowns:
        if symbol.name not in sample:
            involved, constraints = _bearing_on(symbol, known)
            with numpy.errstate(all="ignore"):
                domains = {each.name: _domain(each, list(dict(constraints)), known, {}) for each in involved}
                if any(len(domain) == 0 for domain in domains.values()):
                    return None
                points = _satisfying(constraints, _points(domains, {}))
            if len(points[symbol.name]) == 0:
                return None
            sample = {**sample, **{name: values[0].item() for name, values in points.items()}}
    return sample


def _bearing_on(expr: Expr, known: Knowledge) -> tuple[list[Expr], list[Constraint]]:
    involved, count = set(expr.free_symbols), 0
    while count != len(involved):
        count = len(involved)
        for other, _ in known.constraints:
            if involved & other.free_symbols:
                involved |= other.free_symbols
    return sorted(involved, key=str), [each for each in known.constraints if involved & each[0].free_symbols]


def _domain(symbol: Expr, exprs: list[Expr], known: Knowledge, near: Sample) -> Any:
    """The values worth trying, the likeliest first, less those that constraints on this symbol alone rule out."""
    constants = sorted({abs(symbols.plain(each)) for expr in exprs for each in expr.atoms(sympy.Number)})
    constants = [each for each in constants if each < 1 << 62]
    if symbols.is_real(symbol):
        nearby = [sign * each * scale for each in constants for scale in (1, 0.999, 1.001) for sign in (1, -1)]
        values = numpy.array([*_USUAL_REALS, *nearby], float)
    else:
        low, high = known.range(symbol)
        start = low if high - low <= _SWEPT_WHOLE else max(low, min(0, high - _SWEPT_FROM_START))
        swept = numpy.arange(start, high + 1 if high - low <= _SWEPT_WHOLE else start + _SWEPT_FROM_START)
        values = numpy.concatenate([_USUAL_FIRST, list(_landmarks(constants, near)), swept]).astype(numpy.int64)
        values = values[(values >= low) & (values <= high)]
    alone = [each for each in known.constraints if each[0].free_symbols == {symbol}]
    return _satisfying(alone, {symbol.name: values})[symbol.name]


def _landmarks(constants: list[Any], near: Sample) -> Iterator[int]:
    """The values at and beside which comparisons tend to change."""
    numbers = [int(each) for each in (*constants, *near.values()) if 1 < abs(each) < 1 << 62]
    pairs = [(a, b) for a in numbers[:12] for b in numbers[:12]]
    derived = {each for a, b in pairs for each in (a * b, a // b, a + b, abs(a - b)) if abs(each) < 1 << 62}
    for number in (*numbers, *(1 << bits for bits in range(_LARGEST_BITS + 1)), *sorted(derived)):
        yield from (number, number + 1, number - 1)
    yield from (-number + step for number in (1, 64, *numbers) for step in (0, -1, 1))


def _points(domains: dict[str, Any], near: Sample) -> Points:
    """Each symbol's whole domain with the others held still, and then random combinations."""
    if len(domains) == 1:
        return domains
    random = numpy.random.default_rng(0)
    points = {}
    for name, domain in domains.items():
        still = near.get(name, domain[0])
        sweeps = [each if each is domain else numpy.full(len(each), still) for each in domains.values()]
        ranks = numpy.exp(random.random(_RANDOM_POINTS) * math.log(len(domain) + 1)).astype(int) - 1
        usual = random.integers(min(len(domain), len(_USUAL_FIRST)), size=_RANDOM_POINTS)
        points[name] = numpy.concatenate([*sweeps, domain[usual], domain[ranks]])
    return points
