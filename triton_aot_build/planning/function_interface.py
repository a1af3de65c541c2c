"""The C prototype of a function, and what its header says of results and refusals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from ..model.functions import RESULT_RANKS, ResultInterface
from ..model.manifest import Argument, FunctionInterface, Interface
from ..model.program import Case, Path, Program, Result
from ..model.result_layouts import describes, is_contiguous
from ..spec.constants import parse_constant, spell
from ..spec.function_declaration import FunctionDeclaration
from ..spec.signature import Runtime, Tensor, parse_entry, runtime_arguments
from ..spec.tensors import sizes_in, tensors_in
from ..support.errors import BuildError
from .interface import argument_of

_Occurrence: TypeAlias = tuple[Case, Path, Result | None]  # a result on one path

_VARYING_TYPE = "varying_type"  # of a result whose type differs among calls, and is no type variable's


def function_interface(declaration: FunctionDeclaration, programs: Sequence[Program]) -> FunctionInterface:
    """`programs` has one for each architecture."""
    first = programs[0]
    if any((each.parameters, each.results) != (first.parameters, first.results) for each in programs):
        raise BuildError(
            "it has different parameters or results on different architectures, so there is no one C prototype.",
            "Name the results with RETURNS, or declare it once for each architecture, with ARCHS.",
        )
    variables = tuple(name for name, choice in declaration.choices.items() if choice.type == "dtype")
    entries = {name: parse_entry(text, variables) for name, text in first.parameters.items()}
    written = tuple(name for name in tensors_in(entries) if name.partition("[")[0] in declaration.writes)
    sizes = sizes_in(entries, declaration.choices)
    arguments = [_argument(name, entry, name in written) for name, entry in runtime_arguments(entries).items()]
    taken = {*(argument.name for argument in arguments), *sizes, *declaration.choices}
    cases = [case for program in programs for case in program.cases]
    results = []
    for name in first.results:
        types = _types(name, cases)
        arguments.append(_result_argument(name, cases, types, variables, taken))
        taken.add(arguments[-1].name)
        results.append(ResultInterface(name, arguments[-1].name, _layouts(name, cases, variables), types))
    arguments += [Argument(name, "i64", "extra") for name in sizes]
    for name, choice in declaration.choices.items():
        values = tuple(map(spell, choice.values))
        arguments.append(Argument(name, choice.type, "choice", values=values, is_read=name in first.chosen))
    return FunctionInterface(
        call=Interface(declaration.name, first.doc, tuple(arguments), "1", True, (), ()),
        parameters=first.parameters,
        written=written,
        results=tuple(results),
        where=declaration.where,
        refusals=tuple(dict.fromkeys(path.error for case in cases for path in case.paths if path.error)),
    )


def _argument(name: str, entry: Runtime, is_written: bool) -> Argument:
    pointer = Runtime("pointer", entry.element, const=not is_written, optional=entry.optional)
    return argument_of(name, pointer if isinstance(entry, Tensor) else entry, entry.promise)


def _types(name: str, cases: Sequence[Case]) -> tuple[str, ...]:
    return tuple(sorted({result.dtype for _, _, result in _occurrences(name, cases) if result}))


def _result_argument(
    name: str, cases: Sequence[Case], types: Sequence[str], variables: Sequence[str], taken: set[str]
) -> Argument:
    found = [(case, result) for case, _, result in _occurrences(name, cases) if result]
    for _, result in found:
        if len(result.shape) not in RESULT_RANKS:
            raise BuildError(
                f"the result '{name}' has rank {len(result.shape)}; the limit is {RESULT_RANKS[-1]}.",
                "Drop it with _ in RETURNS, or declare a function that calls this one and reshapes it.",
            )
    while name in taken:
        name += "_"
    if len(types) == 1:
        return Argument(name, f"*{types[0]}", "kernel")
    followed = (each for each in variables if all(_type_in(case, each) == result.dtype for case, result in found))
    variable = next(followed, _VARYING_TYPE)
    return Argument(name, f"*{variable}", "kernel", type_variables=(variable,))


def _type_in(case: Case, dtype: str) -> str:
    """What a type, which may be a variable, is in this case."""
    return getattr(parse_constant(case.selection[dtype]), "name", dtype) if dtype in case.selection else dtype


def _occurrences(name: str, cases: Sequence[Case]) -> Iterator[_Occurrence]:
    for case in cases:
        for path in case.paths:
            if not path.error:
                yield case, path, next((result for result in path.results if result.name == name), None)


def _layouts(name: str, cases: Sequence[Case], type_variables: Sequence[str]) -> tuple[str, ...]:
    """One line if one layout describes every call, and else a line for each, with the calls that get it."""
    found = list(_occurrences(name, cases))
    results = list(dict.fromkeys(result for _, _, result in found if result))
    general = [*results, *(replace(result, dtype=variable) for variable in type_variables for result in results)]
    served = {
        layout: {index for index, occurrence in enumerate(found) if _describes(layout, *occurrence)}
        for layout in (*general, None)
    }
    left, chosen = set(range(len(found))), []
    while left:
        layout = max(served, key=lambda each: len(served[each] & left))
        chosen.append((layout, served[layout] & left))
        left -= served[layout]
    if len(chosen) == 1:
        return (_layout_text(chosen[0][0]),)
    choices = [_deciding_choices([found[index] for index in calls], found) for _, calls in chosen]
    if all(choices):
        return tuple(f"{_layout_text(layout)} if {text}" for (layout, _), text in zip(chosen, choices, strict=True))
    layout_of = {index: layout for layout, calls in chosen for index in calls}
    return _in_order_of_paths(found, [layout_of[index] for index in range(len(found))])


def _describes(layout: Result | None, case: Case, path: Path, result: Result | None) -> bool:
    """The layout's type may be a variable."""
    return describes(layout and replace(layout, dtype=_type_in(case, layout.dtype)), path, result)


def _layout_text(layout: Result | None) -> str:
    if layout is None:
        return "None (the pointer is not used)"
    strides = "contiguous" if is_contiguous(layout) else f"with strides [{', '.join(layout.strides)}]"
    return f"{layout.dtype}[{', '.join(layout.shape)}], {strides}"


def _deciding_choices(calls: Sequence[_Occurrence], every: Sequence[_Occurrence]) -> str:
    """The choices that these calls have and no others do; empty if their sizes matter too."""
    shared = set.intersection(*(set(case.selection.items()) for case, _, _ in calls))
    if sum(shared <= case.selection.items() for case, _, _ in every) > len(calls):
        return ""
    return " and ".join(f"{name} is {value}" for name, value in sorted(shared))


def _in_order_of_paths(found: Sequence[_Occurrence], layouts: Sequence[Result | None]) -> tuple[str, ...]:
    """A path's condition leaves out that the earlier ones do not hold, so the first line that applies counts."""
    by_case: dict[str, list[tuple[str, str]]] = {}
    for (case, path, _), layout in zip(found, layouts, strict=True):
        choices = " and ".join(f"{name} is {value}" for name, value in case.selection.items())
        by_case.setdefault(choices, []).append((_layout_text(layout), path.condition))
    first, *others = by_case.values()
    if all(paths == first for paths in others):
        by_case = {"": first}
    lines = []
    for choices, paths in by_case.items():
        for text, condition in paths:
            terms = [term for term in (choices, f"({condition})") if term not in ("", "(True)")]
            lines.append(f"{text} if {' and '.join(terms)}" if terms else f"{text} otherwise")
    return tuple(dict.fromkeys(lines))
