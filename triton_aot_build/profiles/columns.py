"""One signature, with its choices, that takes in several recorded calls."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..spec import dtypes
from ..spec.constants import parse_constant
from ..spec.declaration import declare
from ..spec.kernel import Kernel
from ..spec.signature import Entry, Fixed, Runtime, Tuple, runtime_arguments
from ..support.errors import BuildError

Row = dict[str, Entry]  # one call: its parameters, then its options as constants

_NONE = Fixed("None")


class Conflict(Exception):
    """The calls cannot share a C function."""


@dataclass(frozen=True)
class Columns:
    rows: Sequence[Row]
    entries: dict[str, Entry]  # what needs no choice of its own
    choices: dict[str, list[str | None]]  # the value in each row; None where it has no meaning
    optional: dict[str, list[bool]]  # whether each row gives it


def group_rows(rows: Sequence[Row], trials: Sequence[Row], computed: Collection[str]) -> list[Columns]:
    """Into as few declarations as it takes. `computed` are the names that configs and heuristics set."""

    def fits(group: Sequence[Row]) -> bool:
        try:
            _Merger(group, computed).columns()
        except Conflict:
            return False
        return True

    groups: list[list[Row]] = [list(rows)] if fits(rows) else []
    for row in () if groups else rows:
        if group := next((group for group in groups if fits([*group, row])), None):
            group.append(row)
        else:
            groups.append([row])
    # The configs that lost show which constant a descriptor's block follows.
    for group in groups:
        arguments = {_passed(row, computed) for row in group}
        more = [row for row in trials if _passed(row, computed) in arguments]
        group += more if fits(group + more) else []
    return [_Merger(group, computed).columns() for group in groups]


def distinct(column: Sequence[str | None]) -> list[str]:
    values = {text: parse_constant(text) for text in column if text is not None}
    return sorted(values, key=lambda text: (value if isinstance(value := values[text], int | float) else 0, text))


def _passed(row: Row, computed: Collection[str]) -> str:
    return repr([entry for name, entry in row.items() if name not in computed and not getattr(entry, "block", ())])


class _Merger:
    def __init__(self, rows: Sequence[Row], computed: Collection[str]) -> None:
        self._rows, self._computed = rows, computed
        self._choices: dict[str, list[str | None]] = {}
        self._optional: dict[str, list[bool]] = {}
        self._type_variables: list[str] = []

    def columns(self) -> Columns:
        entries = {}
        for name in self._rows[0]:
            column = [row[name] for row in self._rows]
            constant = not any(runtime_arguments({name: entry}) for entry in column)
            if constant and name in self._computed:
                continue
            if constant and len(set(column)) > 1:
                self._choices[name] = list(map(str, column))
                try:
                    declare(Kernel("k", module="m", choices=[f"c={'|'.join(distinct(self._choices[name]))}"]), Path())
                except BuildError:
                    raise Conflict from None
            else:
                entries[name] = self._entry(name, column)
        return Columns(self._rows, entries, self._choices, self._optional)

    def _entry(self, name: str, column: list[Entry]) -> Entry:
        if len(set(column)) == 1 and not getattr(column[0], "block", ()):
            return column[0]
        if tuples := [entry for entry in column if isinstance(entry, Tuple)]:
            if len(tuples) < len(column) or len({(len(each.items), each.fields) for each in tuples}) > 1:
                raise Conflict
            items = enumerate(zip(*(each.items for each in tuples), strict=True))
            return replace(tuples[0], items=tuple(self._entry(f"{name}[{at}]", list(item)) for at, item in items))
        given = [entry if isinstance(entry, Runtime) else None for entry in column]
        present = list(filter(None, given))
        forms = {(entry.kind, len(entry.block), entry.layout) for entry in present}
        if len(forms) != 1 or len(present) + column.count(_NONE) < len(column):
            raise Conflict
        if None in given:
            self._optional[name] = [entry is not None for entry in given]
        first = present[0]
        element = _scalar_type(present) if first.kind == "scalar" else self._element(given)
        block = tuple(self._extent(given, dim) for dim in range(len(first.block)))
        return replace(first, element=element, block=block, optional=None in given)

    def _element(self, given: list[Runtime | None]) -> str:
        types = [repr(entry.dtype) if entry else None for entry in given]
        if len(distinct(types)) == 1:
            return next(filter(None, given)).element
        for name in self._type_variables:
            if all(ours in (None, theirs) for ours, theirs in zip(types, self._choices[name], strict=True)):
                return name
        name = "T" + (str(len(self._type_variables) + 1) if self._type_variables else "")
        while name in self._rows[0]:
            name += "_"
        self._type_variables.append(name)
        self._choices[name] = types
        return name

    def _extent(self, given: list[Runtime | None], dim: int) -> str:
        extents = [(row, entry.block[dim]) for row, entry in zip(self._rows, given, strict=True) if entry]
        fixed = len({extent for _, extent in extents}) == 1
        for name in self._rows[0]:
            follows = all(row[name] == Fixed(extent) for row, extent in extents)
            if follows and not name.startswith("num_") and (not fixed or name in self._computed):
                return name
        if not fixed:
            raise Conflict
        return extents[0][1]


def _scalar_type(entries: list[Runtime]) -> str:
    """Python gives a number its type by its value, so this is one that holds them all."""
    names = {entry.element for entry in entries}
    if len(names) > 1 and "i1" in names:
        raise Conflict
    floats = [name for name in sorted(names) if dtypes.BY_NAME[name].is_float]
    return floats[-1] if floats else max(names, key=lambda name: (dtypes.BY_NAME[name].size, name))
