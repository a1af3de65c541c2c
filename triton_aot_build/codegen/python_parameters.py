"""A kernel's arguments as Python callers pass them: tuples are whole, and arrays show the type variables."""

import keyword
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ..model.manifest import ANY_VALUE, Interface, KernelManifest
from ..spec import dtypes
from ..spec.constants import parse_constant
from ..spec.dtypes import DType
from ..spec.hints import ONE
from .arguments import CArgument, c_arguments

_ARRAY_NOTES = {"pointer": "array of", "descriptor": "descriptor of"}


@dataclass(frozen=True)
class Node:
    """A parameter, or an item of one. runtime/python/functions.h says what the fields mean."""

    name: str
    kind: str
    annotation: str
    note: str = ""
    index: int = 0
    rank: int = 0
    dtypes: tuple[DType, ...] = ()
    variable: int = -1
    optional: bool = False
    const: bool = False
    items: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for item in self.items:
            yield from item.walk()


@dataclass(frozen=True)
class Parameters:
    positional: tuple[Node, ...]
    algo: Node  # follows the positional ones, in the `_algo` function
    keywords: tuple[Node, ...]


class Names:
    """Keeps the names of one function's parameters distinct, and legal in Python."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def free(self, name: str) -> str:
        while name in self._taken or keyword.iskeyword(name):
            name += "_"
        self._taken.add(name)
        return name

    def legal(self, nodes: Iterable[Node]) -> tuple[Node, ...]:
        """Renames those that are Python keywords, as an extra argument, a size or a type variable may be."""
        return tuple(
            replace(each, name=self.free(each.name)) if keyword.iskeyword(each.name) else each for each in nodes
        )

    def stream(self) -> Node:
        return Node(self.free("stream"), "stream", "object", "default: the current stream of the arrays' library")


def parameters_of(interface: Interface) -> Parameters:
    arguments, _ = c_arguments(interface)
    choices = {argument.declared.name: argument for argument in arguments if argument.entry is None}
    inferred = {name for argument in interface.arguments for name in argument.type_variables}
    leaves = [argument_node(each, choices) if each.entry else choice_node(each) for each in arguments]
    nodes = nest(leaves, depth=0)
    names = Names(node.name for node in nodes)
    grid = [] if interface.grid else [Node(names.free("grid"), "grid", "int | _Sequence[int]", "one to three axes")]
    positional = [node for node in nodes if node.name not in inferred]
    keywords = [
        replace(node, annotation="object", note=f"{node.note}; needed only if no array shows it")
        for node in nodes
        if node.name in inferred
    ]
    keywords.append(names.stream())
    return Parameters(names.legal(grid + positional), Node(names.free("algo_id"), "algo", "int"), names.legal(keywords))


def value_if_unused(kernel: KernelManifest, variable: str) -> DType | None:
    """A value that serves a type variable when all its arrays are None. There is none if the value still matters."""
    selectors = kernel.interface.selectors
    arrays = [argument.name for argument in kernel.interface.arguments if variable in argument.type_variables]
    groups: dict[object, dict[str, object]] = {}  # cases that differ only in the variable: what each value runs
    for build in kernel.builds:
        for case in build.cases:
            selection = dict(zip(selectors, case.selection, strict=True))
            if arrays and all(selection.get(name) == "None" for name in arrays):
                value = selection.pop(variable)
                runs = [(each.algo, each.checks, each.grid, each.variants) for each in case.instances]
                served = selectors[variable].values if value == ANY_VALUE else [value]
                groups.setdefault((build.arch, *selection.values()), {}).update(dict.fromkeys(served, runs))
    if not groups:
        return None
    for group in groups.values():
        first, *others = group.values()
        if any(other != first for other in others):
            return None
    common = set.intersection(*map(set, groups.values()))
    return next((value for value in map(parse_constant, sorted(common)) if isinstance(value, DType)), None)


def argument_node(argument: CArgument, choices: dict[str, CArgument]) -> Node:
    entry, declared = argument.entry, argument.declared
    assert entry is not None
    choice = None if entry.dtype else choices.get(entry.element)
    if entry.kind == "scalar":
        annotation, note = _scalar_annotation(dtypes.BY_NAME[entry.element]), entry.element
    else:
        annotation, note = f"_{entry.kind.title()}", f"{_ARRAY_NOTES[entry.kind]} {entry.element}"
    if declared.promise:
        note += "; must be 1" if declared.promise == ONE else f"; must be a multiple of {declared.promise}"
        if entry.kind == "pointer":
            note += " in address"
    return Node(
        declared.name,
        entry.kind,
        f"{annotation} | None" if declared.optional else annotation,
        note,
        argument.index,
        argument.rank,
        dtypes=(entry.dtype,) if entry.dtype else _dtypes_of(choice) if choice else dtypes.ALL,
        variable=choice.index if choice else -1,
        optional=declared.optional,
        const=entry.const,
    )


def choice_node(argument: CArgument) -> Node:
    declared = argument.declared
    node = Node(declared.name, "scalar", "object", f"one of {', '.join(declared.values)}", argument.index)
    if declared.type == "dtype":
        types = _dtypes_of(argument)
        return replace(node, kind="dtype", dtypes=types, note=f"one of {', '.join(repr(each.name) for each in types)}")
    literal = f"_Literal[{', '.join(declared.values)}]"
    if declared.type == "str":
        return replace(node, kind="string", annotation=literal, optional="None" in declared.values)
    dtype = dtypes.BY_NAME["i1" if declared.type == "bool" else declared.type]
    return replace(node, annotation=_scalar_annotation(dtype), dtypes=(dtype,))


def _dtypes_of(choice: CArgument) -> tuple[DType, ...]:
    return tuple(value for value in map(parse_constant, choice.declared.values) if isinstance(value, DType))


def _scalar_annotation(dtype: DType) -> str:
    return "float" if dtype.is_float else "int" if dtype.is_integer else "bool"


def nest(leaves: Sequence[Node], depth: int) -> list[Node]:
    """Gathers `p[0]` and `p[1]` into `p`."""
    nodes = []
    for name, group in groupby(leaves, key=lambda leaf: "[".join(leaf.name.split("[")[: depth + 1])):
        members = list(group)
        if members[0].name == name:
            nodes.append(members[0])
        else:
            items = tuple(nest(members, depth + 1))
            annotation = f"tuple[{', '.join(item.annotation for item in items)}]"
            nodes.append(Node(name, "tuple", annotation, f"({', '.join(item.note for item in items)})", items=items))
    return nodes
