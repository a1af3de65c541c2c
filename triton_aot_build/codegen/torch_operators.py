"""What runtime/torch_operators.py must know of each function: its schema, and its results' layouts as expressions."""

import ast
import copy
import json
from collections.abc import Sequence
from typing import Any

from ..model import host_expressions
from ..model.functions import FunctionBuild, HostCase
from ..model.manifest import Argument, FunctionManifest
from ..model.program import Result
from ..model.result_layouts import describes
from ..model.torch_types import TORCH_NAMES
from ..spec import dtypes
from ..spec.constants import Constant, parse_constant
from ..spec.dtypes import DType
from .python_functions import PythonFunction
from .python_parameters import Node

_SCHEMA_TYPES = {"tensor": "Tensor", "string": "str", "dtype": "ScalarType", "size": "SymInt"}


def descriptions(prefix: str, functions: Sequence[tuple[PythonFunction, FunctionManifest]]) -> str:
    operators = [_operator(*each) for each in functions]
    return json.dumps({"prefix": prefix, "operators": operators}, separators=(",", ":"))


def _operator(function: PythonFunction, built: FunctionManifest) -> dict[str, object]:
    """The fields of `_Operator`."""
    arguments = function.interface.call.arguments
    required = [node for top in function.positional for node in top.walk() if node.kind != "tuple"]
    optional = [node for node in function.keywords if node.kind != "stream"]
    leaves = [*required, *optional]
    names = _schema_names(leaves)
    parameters = [f"{_schema_type(node, place)} {names[place]}" for place, node in enumerate(required)]
    parameters += [f"{_SCHEMA_TYPES[node.kind]}? {names[leaves.index(node)]}=None" for node in optional]
    results = ", ".join(["Tensor"] * len(function.interface.results))
    selectors = list(function.interface.call.selectors.values())

    def places(node: Node) -> object:
        return list(map(places, node.items)) if node.kind == "tuple" else leaves.index(node)

    return {
        "name": function.name,
        "schema": f"({', '.join(parameters)}) -> {results if results == 'Tensor' else f'({results})'}",
        "written": [name for name, node in zip(names, leaves, strict=True) if _is_written(node)],
        "values": [arguments[node.index].name for node in leaves],
        "positional": list(map(places, function.positional)),
        "keywords": {node.name: leaves.index(node) for node in optional},
        "types": function.types,
        "sizes": [(source.size, source.tensor, source.dimension, source.is_stride) for source in function.sources],
        "unshown": {name: _plain(function.value_if_unshown(name, built)) for name in function.sometimes_shown},
        "selectors": [(argument.name, argument.role != "choice") for argument in selectors],
        "cases": _merged([_cases(function, build, selectors) for build in built.builds]),
    }


def _schema_names(leaves: Sequence[Node]) -> list[str]:
    """A schema has no tuples, and only ASCII names: `pair[0]` becomes `pair_0`."""
    names: list[str] = []
    for node in leaves:
        name = "".join(c if c.isascii() and c.isalnum() else "_" for c in node.name.replace("]", ""))
        while name in names:
            name += "_"
        names.append(name)
    return names


def _is_written(node: Node) -> bool:
    return node.kind == "tensor" and not node.const


def _schema_type(node: Node, place: int) -> str:
    if node.kind == "scalar":
        text = "float" if node.dtypes[0].is_float else "SymInt" if node.dtypes[0].is_integer else "bool"
    else:
        text = f"Tensor(a{place}!)" if _is_written(node) else _SCHEMA_TYPES[node.kind]
    return f"{text}?" if node.optional else text


def _plain(value: Constant) -> object:
    return TORCH_NAMES.get(value.name, value.triton_name) if isinstance(value, DType) else value


def _cases(function: PythonFunction, build: FunctionBuild, selectors: Sequence[Argument]) -> dict[Any, object]:
    def selection(case: HostCase) -> tuple[object, ...]:
        pairs = zip(selectors, case.selection, strict=True)
        return tuple(_plain(parse_constant(text)) if each.role == "choice" else text != "None" for each, text in pairs)

    return {selection(case): [_layouts(each.name, case) for each in function.interface.results] for case in build.cases}


def _merged(of_each_arch: Sequence[dict[Any, object]]) -> list[object] | None:
    """None if the architectures disagree."""
    cases: dict[Any, object] = {}
    for other in of_each_arch:
        if any(cases.setdefault(selection, layouts) != layouts for selection, layouts in other.items()):
            return None
    return list(cases.items())


def _layouts(name: str, case: HostCase) -> list[tuple[str, object]]:
    """One layout if it serves every path: a condition would make torch compile again for each branch."""
    found = [
        (path, next((result for result in path.results if result.name == name), None))
        for path in case.paths
        if not path.error
    ]
    for layout in dict.fromkeys(result for _, result in found):
        if all(describes(layout, path, result) for path, result in found):
            return [("True", _layout(layout))]
    return [(_python(path.condition), _layout(result)) for path, result in found]


def _layout(result: Result | None) -> object:
    if result is None:
        return None
    shape, strides = (f"[{', '.join(map(_python, texts))}]" for texts in (result.shape, result.strides))
    return _plain(dtypes.BY_NAME[result.dtype]), shape, strides


class _LookingUp(ast.NodeTransformer):
    """A name may be `pair[0]`, or hide a function, so each is read from a table."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Subscript(ast.Name("values"), ast.Constant(node.id))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return ast.Call(node.func, [self.visit(argument) for argument in node.args], [])


def _python(text: str) -> str:
    return ast.unparse(_LookingUp().visit(copy.deepcopy(host_expressions.parse(text))))
