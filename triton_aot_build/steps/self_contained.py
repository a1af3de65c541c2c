"""Whether importing a library's files can depend on nothing but what the build watches.

Python can look anywhere, so this goes by what the files' text allows them to do, and doubt counts against them. It
guards against ordinary code, and not against code that hides its doings.
"""

import ast
import re
import sys
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from ..planning.options import files_named_in
from ..spec.library import Library
from ..support.files import digest
from ..support.locations import is_ours
from . import recorded

# What they compute follows from their arguments and their version. Triton's and torch's answers about the GPU are ours.
_PACKAGES = ("triton", "torch", "numpy", "einops", "packaging", "typing_extensions")
STANDARD_MODULES = (
    "__future__ abc bisect collections contextlib copy dataclasses decimal enum fractions functools heapq itertools "
    "logging math numbers operator re string struct textwrap types typing warnings"
)
_TRUSTED = {*_PACKAGES, *STANDARD_MODULES.split()}
_TRUSTED_FILE = re.compile(rf"/(site|dist)-packages/({'|'.join(_PACKAGES)})(/|\.py$)")
# The parts of those packages that do look at the machine.
_UNTRUSTED_PART = re.compile(
    r"(torch|np|numpy)\.(\w+\.)*(load\w*|save\w*|from_?file|genfromtxt|memmap|show_\w+)\b"
    r"|torch\.(utils|hub|distributed|backends|get_num_\w+|_(?!_version__)\w+)\b"
    r"|packaging\.(?!version\b)|triton\.(testing\.nvsmi|runtime\.(build|cache))\b"
)
_UNWATCHED_FUNCTIONS = {"open", "exec", "eval", "__import__", "__builtins__"}
# These two may be imported, for only these uses. Single variables are watched.
_PARTLY_TRUSTED = {"os", "sys"}
_TRUSTED_USES = {"os.getenv", "os.environ.get", "sys.version_info"}
_NEVER_TRUE = {"__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING"}


def why_not_self_contained(library: Library, inputs: Mapping[str, str]) -> str:
    """Empty if it is. `inputs` has the SHA-256 of each file that loading read."""
    if library.depends():  # which names what the import reads unseen
        return "the library has DEPENDS"
    named = recorded.files_named(library).union(*map(files_named_in, library.every_declaration))
    files = [Path(path) for path in inputs if not (path in named or is_ours(path) or _TRUSTED_FILE.search(path))]
    own = {part for file in files for part in (file.stem, file.parent.name, *_packages_above(file))}
    mocked = {name for each in library.every_declaration for name in each.mock_imports}
    modules = (own | mocked) - sys.stdlib_module_names
    for file in files:
        try:
            if file.suffix != ".py" or digest(source := file.read_bytes()) != inputs[str(file)]:
                return f"it read {file}"
            if node := next(looks_outside(ast.parse(source), modules), None):
                return f"{file}:{node.lineno} may look at the machine: {ast.unparse(node)}"
        except (OSError, SyntaxError, ValueError, RecursionError):
            return f"{file} could not be checked"
    return ""


def _packages_above(file: Path) -> list[str]:
    return [folder.name for folder in file.parents if (folder / "__init__.py").is_file()]


def looks_outside(node: ast.AST, modules: Set[str], may_fail: bool = False) -> Iterator[ast.stmt | ast.expr]:
    """The code that may. `modules` can be imported besides the trusted. `may_fail` is where errors might be caught."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.If(test=test, orelse=otherwise) if ast.unparse(test) in _NEVER_TRUE:
            children = list(otherwise)
        case ast.Import(names=names):
            if not all(ast.unparse(n) in _PARTLY_TRUSTED or _may_import(n.name, modules, may_fail) for n in names):
                yield node
        case ast.ImportFrom(module=module, names=names, level=level):
            allowed = (not may_fail if level else _may_import(f"{module}.{n.name}", modules, may_fail) for n in names)
            if not all(allowed) or any(each.name in _PARTLY_TRUSTED for each in names):
                yield node
        case ast.Subscript(value=environment, slice=name) | ast.Compare(left=name, comparators=[environment]) if (
            _dotted(environment) == "os.environ"
        ):
            children = [name]
        case ast.Attribute() if _dotted(node) in _TRUSTED_USES:
            children = []
        case ast.Attribute(attr=name) if name in _PARTLY_TRUSTED or _UNTRUSTED_PART.match(_dotted(node)):
            yield node
        case ast.Name(id=name) if name in _PARTLY_TRUSTED | _UNWATCHED_FUNCTIONS:
            yield node
    for child in children:
        yield from looks_outside(child, modules, may_fail or not isinstance(node, ast.Module | ast.If))


def _may_import(name: str, modules: Set[str], may_fail: bool) -> bool:
    """An import that may fail looks for a module in places that we do not watch."""
    top = name.partition(".")[0]
    if top in _TRUSTED:
        return not _UNTRUSTED_PART.match(name)
    return name in _TRUSTED_USES or (top in modules and not may_fail)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
