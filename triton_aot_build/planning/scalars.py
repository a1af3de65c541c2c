"""Gives a number the type that the JIT would, where its parameter is not a tl.constexpr.

A constant takes the type of whatever it is combined with, so `x * 3` wraps on u8 data and `x + 1e-8` adds nothing to
fp16 data. The JIT passes such numbers as i32 or fp32. The library does too, and the C prototype does not show them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..model.facts import Parameter
from ..spec import dtypes
from ..spec.constants import parse_constant
from ..spec.dtypes import DType
from ..spec.hints import promise
from ..spec.signature import Entry, Fixed, Runtime, Tuple, leaves, runtime_arguments
from ..support.errors import BuildError


def as_the_jit_passes(entry: Entry, parameter: Parameter, from_signature: bool) -> Entry:
    """A bare number in a signature stays a constant, as in triton.tools, unless an annotation gives it a type."""
    if isinstance(entry, Tuple):
        return replace(entry, items=tuple(as_the_jit_passes(item, parameter, from_signature) for item in entry.items))
    if isinstance(entry, Runtime):
        return entry
    if parameter.constexpr and entry.passed_as:
        raise BuildError(f"'{parameter.name}' is a tl.constexpr, so it cannot be {entry}.", f"Write {entry.text}.")
    value = parse_constant(entry.text)
    if parameter.constexpr or not isinstance(value, int | float):
        return entry
    dtype = dtypes.find(parameter.annotation) or (entry.passed_as.dtype if entry.passed_as else None)
    if dtype is None and not (from_signature or parameter.given_constexpr):
        dtype = _inferred_type(value, parameter)
    if dtype is None or not dtype.takes(value):
        return entry
    aligned = dtype.is_integer and type(value) is int and value % 16 == 0 and parameter.specialize_alignment
    return replace(entry, passed_as=Runtime("scalar", dtype.name, hint=promise(16 if aligned else 0)))


def _inferred_type(value: int | float, parameter: Parameter) -> DType | None:
    if isinstance(value, bool):
        return dtypes.BY_NAME["i1"]
    if isinstance(value, float):
        return dtypes.BY_NAME["fp32"]
    if value == 1 and parameter.specialize:  # the JIT makes this one a constant
        return None
    return next((dtype for name in ("i32", "i64", "u64") if (dtype := dtypes.BY_NAME[name]).holds(value)), None)


def notices_about_constants(entries: dict[str, Entry], parameters: Mapping[str, Parameter]) -> Iterator[str]:
    """Points out each number in a signature that may meet data of another width than the JIT would give it."""
    elements = {entry.dtype for entry in runtime_arguments(entries).values() if entry.kind != "scalar"}
    for name, parameter in parameters.items():
        for path, leaf in leaves(name, entries[name]):
            if not isinstance(leaf, Fixed) or leaf.passed_as:
                continue
            typed = as_the_jit_passes(leaf, parameter, from_signature=False)
            dtype = typed.passed_as.dtype if isinstance(typed, Fixed) and typed.passed_as else None
            if dtype and any(each and _keeps_its_type(each, dtype) for each in elements):
                yield (
                    f"SIGNATURE makes '{path}' a constant, which takes the type of the data that it meets. The JIT "
                    f"would pass it as {dtype.name}: for the same arithmetic, write {dtype.name}({leaf.text})."
                )


def _keeps_its_type(data: DType, number: DType) -> bool:
    if number.is_float:
        return data.is_float and data != number
    return number.is_integer and data.is_integer and data.size < 4
