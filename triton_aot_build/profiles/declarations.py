"""The `triton_add_kernel` calls for a recorded kernel."""

import math
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..model.facts import Heuristic
from ..planning.instances import possible_values
from ..spec import expressions
from ..spec.c_names import KERNEL_SUFFIXES, LIBRARY_FUNCTIONS
from ..spec.constants import parse_constant
from ..spec.dtypes import DType
from ..spec.hints import NO_HINT
from ..spec.profile import UNNAMED, Call, KernelRecord, read_settings
from ..spec.signature import Fixed, map_runtime, runtime_arguments
from .columns import Columns, Row, distinct, group_rows
from .launch_record import LaunchRecord

_MOST_BRANCHES = 32  # in an option's expression
_WIDTH = 100


def declarations_of(
    kernel: KernelRecord, launch_records: Sequence[LaunchRecord], profile: Path, taken: set[str]
) -> list[str]:
    """`kernel` holds earlier runs' calls too. Adds the names that it uses to `taken`."""
    calls = [call for record in kernel.archs for call in record.calls]
    trials = [each.kernel.archs[0].calls[0] for each in launch_records if each.trial]
    main = max(launch_records, key=lambda each: (len(each.kernel.archs[0].configs), len(each.origin.heuristics)))
    options = sorted({name for call in (*calls, *trials) for name in read_settings(call.options)})

    def rows(some: Iterable[Call]) -> list[Row]:
        found = {}
        for call in some:
            given = main.origin.option_defaults | read_settings(call.options)
            row = map_runtime(kernel.entries(call), lambda _, entry: replace(entry, hint=NO_HINT, under_2gb=False))
            row |= {name: Fixed(given.get(name, "None")) for name in options if name not in row}
            found[repr(row)] = row
        return [found[text] for text in sorted(found)]

    computed = main.kernel.archs[0].config_names().union(main.kernel.heuristics)
    return [
        _Writer(kernel, main, launch_records, columns).text(_free_name(kernel.name, taken), profile)
        for columns in group_rows(rows(calls), rows(trials), computed)
    ]


def _free_name(python_name: str, taken: set[str]) -> str:
    base = re.sub(r"\W", "_", python_name, flags=re.ASCII).strip("_") or "kernel"
    name = base = f"my_{base}" if base.startswith("aot_") or base in LIBRARY_FUNCTIONS else base
    number = 1
    while any(name + suffix in taken for suffix in KERNEL_SUFFIXES):
        number += 1
        name = f"{base}_{number}"
    taken.update(name + suffix for suffix in KERNEL_SUFFIXES)
    return name


class _Writer:
    def __init__(
        self, kernel: KernelRecord, main: LaunchRecord, launch_records: Sequence[LaunchRecord], columns: Columns
    ) -> None:
        self._kernel, self._origin, self._launch_records, self._columns = kernel, main.origin, launch_records, columns
        self._is_tuned = len(main.kernel.archs[0].configs) > 1
        self._arguments = runtime_arguments(columns.entries)
        self._choices = dict(columns.choices)
        self._notes: list[str] = []
        keywords = "SOURCE MODULE KERNEL PYTHON_PATH SIGNATURE GRID NUM_WARPS NUM_STAGES NUM_CTAS OPTIONS CHOICES"
        self._values: dict[str, list[str]] = {each: [] for each in f"{keywords} HEURISTICS EXTRA_ARGS WHERE".split()}

    def text(self, name: str, profile: Path) -> str:
        self._add_source(name)
        self._add_signature()
        self._add_grid()
        self._add_options()
        self._add_where()
        for heuristic in self._origin.heuristics:
            self._add_heuristic(heuristic)
        for choice, column in self._choices.items():
            values = [v.name if isinstance(v := parse_constant(text), DType) else text for text in distinct(column)]
            self._values["CHOICES"].append(f"{choice}={'|'.join(values)}")
        lines = [f"{keyword} {' '.join(map(_quoted, values))}" for keyword, values in self._values.items() if values]
        if self._values["GRID"] and any(call.estimated for each in self._kernel.archs for call in each.calls):
            lines.append("SELECT estimate")
        lines += [*self._hooks(), f"PROFILE {_quoted(_path(profile))}"]
        notes = [f"# {line}\n" for note in self._notes for line in textwrap.wrap(" ".join(note.split()), _WIDTH)]
        return "".join(notes) + "\n  ".join([f"triton_add_kernel({name}", *lines]) + ")"

    def _add_source(self, name: str) -> None:
        origin = self._origin
        self._values["MODULE" if origin.importable_as else "SOURCE"] = [origin.importable_as or _path(origin.file)]
        self._values["PYTHON_PATH"] = list(map(_path, origin.python_path))
        python_name = origin.global_name or self._kernel.name
        self._values["KERNEL"] = [python_name] if python_name != name else []
        if not origin.global_name:
            self._notes.append(
                "To do: its file has no global for it as it was launched. Add one, and name it in KERNEL."
            )

    def _add_signature(self) -> None:
        entries = self._columns.entries
        items = [f"{name}={entry}" for name, entry in entries.items() if name in self._kernel.parameters]
        self._values["SIGNATURE"] = [_filled(items, ",", len("  SIGNATURE "))] if items else []
        if any(UNNAMED in item for item in items):
            self._notes.append(f"To do: replace {UNNAMED} with @ and the name of a global in the kernel's file.")

    def _add_grid(self) -> None:
        grids = sorted({each.grid for each in self._launch_records if each.grid})
        problems = sorted({each.grid_problem for each in self._launch_records if each.grid_problem})
        if len(grids) == 1 and not problems:
            self._values["GRID"] = grids
            return
        reason = problems[0] if problems else "its launches differ in their grids" if grids else "it was only warmed up"
        note = f"No GRID, so the caller passes one: {reason}."
        if self._is_tuned:
            note += " Write GRID, or the library cannot pick a config and only _algo launches."
        self._notes.append(note)

    def _add_options(self) -> None:
        for name in self._columns.rows[0]:
            if name not in self._kernel.parameters and (value := self._option(name)):
                short = name.upper() in self._values
                self._values[name.upper() if short else "OPTIONS"].append(value if short else f"{name}={value}")
        if self._origin.has_extern_libs:
            self._notes.append("To do: it was launched with extern_libs. Give them with OPTIONS.")

    def _option(self, name: str) -> str:
        """Its value. One that follows a constant, as warps follow a block size, needs no choice of its own."""
        if name not in self._choices:
            return str(self._columns.entries.get(name, "")).removesuffix("None")
        for other, column in self._choices.items():
            pairs = set(zip(column, self._choices[name], strict=True))
            if other in self._kernel.parameters and len(pairs) == len(distinct(column)) <= _MOST_BRANCHES:
                value_at = dict(pairs)
                *tests, last = distinct(column)
                del self._choices[name]
                others = [each for each in tests if value_at[each] != value_at[last]]
                return "".join(f"{value_at[each]} if {_equals(other, each)} else " for each in others) + str(
                    value_at[last]
                )
        return ""

    def _add_where(self) -> None:
        """Choices often go together, as HAS_BIAS does with a bias that is given."""
        optional = self._columns.optional
        combinations = math.prod(len(distinct(column)) for column in self._choices.values()) << len(optional)
        terms = set()
        for row in range(len(self._columns.rows)):
            tests = [f"{name} is not None" if given[row] else f"{name} is None" for name, given in optional.items()]
            tests += [_equals(name, text) for name, column in self._choices.items() if (text := column[row])]
            terms.add(f"({' and '.join(tests)})")
        if combinations > len(terms):
            self._notes.append(f"WHERE keeps the {len(terms)} combinations that were seen; the rest may not compile.")
            self._values["WHERE"] = [_filled(sorted(terms), " or", len("  WHERE "))]

    def _add_heuristic(self, heuristic: Heuristic) -> None:
        name = heuristic.name
        column: list[str | None] = [str(row.get(name, "None")) for row in self._columns.rows]
        tree = expressions.parse(heuristic.expression) if heuristic.expression else None
        read = list(expressions.names_in(tree)) if tree else []
        shaped = [self._arguments.get(each.partition(".")[0]) for each in read if re.search(r"\.(shape|strides)", each)]
        if tree and all(entry and entry.block for entry in shaped):
            varies = shaped or any(entry.kind == "scalar" for each, entry in self._arguments.items() if each in read)
            if varies and name not in self._arguments and possible_values(tree) is None:
                self._choices[name] = column
            return
        values = distinct(column) if name not in self._arguments else []
        kinds, passed = {type(parse_constant(text)) for text in values}, f"{name}_value"
        if not values:
            passed = expression = name
        elif kinds == {bool}:
            expression = f"{passed} != 0"
        elif kinds == {int}:
            expression, self._choices[name] = passed, column
        else:
            tests = "".join(f"{text} if {passed} == {index} else " for index, text in enumerate(values[:-1]))
            expression = tests + values[-1]
        self._values["HEURISTICS"].append(f"{name}={expression}")
        if values:
            self._values["EXTRA_ARGS"].append(f"{passed}={'i1' if kinds == {bool} else 'i32'}")
        self._notes.append(f"C cannot evaluate the heuristic for {name}, so the caller passes {passed}.")

    def _hooks(self) -> list[str]:
        advice = {
            "block_shape": "Check the block shapes against {}.",
            "pre_hook": "Check: the library does not run {}, so the caller must do the same.",
            "prune": "Check: the library does not run {}. If that guards correctness, write its rule as WHERE.",
        }
        self._notes += [advice[hook.kind].format(hook.description) for hook in self._origin.hooks]
        return ["IGNORE_HOOKS"] if any(hook.kind != "block_shape" for hook in self._origin.hooks) else []


def _equals(name: str, text: str) -> str:
    return f"{name} is None" if text == "None" else f"{name} == {text}"


def _filled(items: Sequence[str], joint: str, indent: int) -> str:
    """Broken into lines between items, never inside a string constant."""
    lines = [items[0]]
    for item in items[1:]:
        if indent + len(lines[-1]) + len(item) < _WIDTH:
            lines[-1] += f"{joint} {item}"
        else:
            lines.append(item)
    return f"{joint}\n{' ' * (indent + 1)}".join(lines)


def _path(path: str | Path) -> str:
    absolute = Path(os.path.abspath(path))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w./-]+", text, re.ASCII) else '"' + re.sub(r'([\\"$])', r"\\\1", text) + '"'
