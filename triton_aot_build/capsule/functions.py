"""Capturing a function: its source, and the globals and closure cells that the source names."""

import ast
import sys
import types
from typing import TYPE_CHECKING, Any

import triton.language as tl
from triton import JITFunction

from ..support.errors import BuildError
from ..triton_api import versions
from ..triton_api.internals import JITCallable
from . import headers, libraries, sources
from .schema import FunctionEntry, Names
from .uses import Uses

if TYPE_CHECKING:
    from .capture import Capture


def capture_jit(walk: "Capture", function: Any) -> list[Any]:
    """A function under triton.jit, gluon.jit or constexpr_function."""
    index, entry, new = walk.entry("jit", function)
    if not new:
        return ["object", index]
    python = function.fn
    entry["type"] = libraries.reference(next(k for k in type(function).__mro__ if libraries.reference(k)))
    if not isinstance(function, JITFunction):  # it runs as Python
        entry["python"] = walk.value(python)
        return ["object", index]
    place = python.__code__.co_filename, versions.definition_line(function)
    walk.locations[index] = (*place, versions.definition_indent(function))
    # Triton reads closure cells as it reads globals, so they go in one scope, private if there are any.
    cells = sources.closure_of(python)
    visible = python.__globals__ | cells if cells else python.__globals__
    source = headers.self_contained(function.src, visible)
    for name in headers.names_in_defaults(function.src):
        if type(visible.get(name)) is tl.constexpr:
            walk.files |= walk.importer.files_holding(name, visible[name])
    with walk.reading(f"the definition of {python.__name__} ({place[0]}:{place[1]})"):
        _describe(walk, entry, python, source)
        for parameter in function.signature.parameters.values():
            if not str(getattr(parameter.annotation, "__name__", "")).startswith("torch."):
                walk.importer.require_known(parameter.annotation, walk.where)  # it might have been tl.constexpr
        entry["annotations"] = {p.name: p.annotation for p in function.params if p.annotation}
        entry["flags"] = walk.values(versions.jit_flags(function))
    scope = _scope(walk, entry, python, owner=function if cells else python.__globals__)
    where = f"in {function.__name__} ({place[0]}:{place[1]})"
    walk.later(lambda: _bind_for_triton(walk, scope, visible, source, where))
    return ["object", index]


def capture_function(walk: "Capture", function: types.FunctionType) -> list[Any]:
    index, entry, new = walk.entry("function", function)
    if not new:
        return ["object", index]
    code = function.__code__
    node = sources.definition_of(code)
    walk.locations[index] = (code.co_filename, node.lineno, 0)
    _describe(walk, entry, function, sources.text_of(node, code))
    entry["cells"] = {}
    entry["free"] = sorted(code.co_freevars)
    entry["attributes"] = walk.values(vars(function))
    home = sys.modules.get(function.__globals__.get("__name__", ""))
    if home and vars(home) is function.__globals__ and libraries.is_library(home):
        entry["home"] = home.__name__  # such as the wrapper that @builtin makes
        scope = None
    else:
        scope = _scope(walk, entry, function, owner=function.__globals__)
    walk.later(lambda: _bind_for_python(walk, entry["cells"], scope, function, node))
    return ["object", index]


def _describe(walk: "Capture", entry: FunctionEntry, function: types.FunctionType, source: str) -> None:
    walk.files.add(function.__code__.co_filename)
    entry |= {"module": function.__module__, "name": function.__name__, "qualname": function.__qualname__}
    entry["source"] = source
    entry["defaults"] = walk.value(function.__defaults__)
    entry["keyword_defaults"] = walk.value(function.__kwdefaults__)


def _scope(walk: "Capture", entry: FunctionEntry, function: types.FunctionType, owner: object) -> Names:
    entry["scope"], scope, new = walk.entry("scope", owner)
    if new:
        scope |= {"name": function.__globals__.get("__name__"), "names": {}}
    return scope["names"]


def _bind_for_triton(walk: "Capture", scope: Names, visible: dict[str, Any], source: str, where: str) -> None:
    uses = Uses(sources.parse_definition(source), with_header=True)
    for word in uses.words:
        walk.mention(word)
    for chain in [*uses.chains, *uses.annotations]:
        if chain[0] not in visible:
            continue
        value = visible[chain[0]]
        walk.where = f"'{'.'.join(chain)}' {where}"
        if chain not in uses.chains and _is_foreign(walk, value):
            scope.setdefault(chain[0], ["blank"])  # Triton looks up `x: torch.Tensor`, then ignores it
        elif chain[0] not in uses.assigned or _triton_may_read(value):
            walk.bind(scope, chain, value)


def _triton_may_read(value: object) -> bool:
    """Other globals cannot be what a kernel means by a name that it also assigns."""
    return isinstance(value, tl.constexpr | tl.dtype | JITCallable | types.ModuleType)


def _is_foreign(walk: "Capture", value: object) -> bool:
    try:
        walk.importer.require_known(value, walk.where)
    except BuildError:
        return True
    home = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return str(home).partition(".")[0] in libraries.NATIVE_PACKAGES


def _bind_for_python(
    walk: "Capture",
    cells: Names,
    scope: Names | None,
    function: types.FunctionType,
    node: sources.Definition,
) -> None:
    code = function.__code__
    where = f"in {function.__name__} ({code.co_filename}:{node.lineno})"
    uses = Uses(node, with_header=False)
    for word in uses.words:
        walk.mention(word)
    for statement in uses.imports if scope is not None else ():
        _check_import(statement, code.co_filename)
    closure = sources.closure_of(function)
    for chain in [*uses.chains, ("__class__",)]:  # super() reads that cell
        walk.where = f"'{'.'.join(chain)}' {where}"
        if chain[0] in closure:
            walk.bind(cells, chain, closure[chain[0]])
        elif scope is not None and chain[0] in function.__globals__ and chain[0] not in code.co_varnames:
            walk.bind(scope, chain, function.__globals__[chain[0]])
        elif scope is not None and chain == ("globals",):  # a worker's would hold only the names that the code uses
            raise BuildError(f"globals() is called {where}, as the kernel compiles.", "Name the globals that it reads.")


def _check_import(statement: ast.Import | ast.ImportFrom, file: str) -> None:
    if isinstance(statement, ast.Import):
        names = [alias.name for alias in statement.names]
    else:
        names = ["." * statement.level + (statement.module or "")]
    for name in names:
        if name.partition(".")[0] not in {"triton", *sys.stdlib_module_names, *libraries.NATIVE_PACKAGES}:
            raise BuildError(
                f"code that runs as the kernel compiles imports '{name}' ({file}:{statement.lineno}).",
                "Move that import to the top of the file.",
            )
