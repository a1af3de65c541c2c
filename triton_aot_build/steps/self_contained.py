"""Whether importing a library's files can depend on nothing but what the build watches.

Python can look anywhere, so this goes by what the files' text allows them to do, and doubt counts against them. It
guards against ordinary code, and not against code that hides its doings.
"""

import ast
import re
import sys
from collections.abc import Mapping, Set
from pathlib import Path

from ..planning.options import files_named_in
from ..spec.library import Library
from ..support.files import digest
from ..support.locations import is_ours
from . import recorded

# What they compute follows from their arguments and their version. Triton's and torch's answers about the GPU are ours.
_PACKAGES = ("triton", "torch", "numpy", "einops", "packaging", "typing_extensions")
_STANDARD_MODULES = (
    "__future__ abc bisect collections contextlib copy dataclasses decimal enum fractions functools heapq itertools "
    "logging math numbers operator re string struct textwrap types typing warnings"
)
_TRUSTED = {*_PACKAGES, *_STANDARD_MODULES.split()}
_TRUSTED_FILE = re.compile(rf"-packages/({'|'.join(_PACKAGES)})(/|\.py$)")
# The parts of those packages that do look at the machine.
_READS_FILES = re.compile(
    r"(torch|np|numpy)\.(\w+\.)*(load\w*|save\w*|from_?file|genfromtxt|memmap|hub|cpp_extension)\b"
)
_UNWATCHED_NAMES = {"os", "open", "exec", "eval", "__import__", "__builtins__"}


def is_self_contained(library: Library, inputs: Mapping[str, str]) -> bool:
    """`inputs` has the SHA-256 of each file that loading read."""
    if library.depends():  # which names what the import reads unseen
        return False
    named = {path for each in library.every_declaration for path in files_named_in(each)} | recorded.files_named(
        library
    )
    files = [Path(path) for path in inputs if not (path in named or is_ours(path) or _TRUSTED_FILE.search(path))]
    own = {part for file in files for part in (file.stem, file.parent.name, *_packages_above(file))}
    mocked = {name for each in library.every_declaration for name in each.mock_imports}
    modules = (own | mocked) - sys.stdlib_module_names
    try:
        sources = {file: file.read_bytes() for file in files}
        return all(
            file.suffix == ".py" and digest(source) == inputs[str(file)] and stays_inside(ast.parse(source), modules)
            for file, source in sources.items()
        )
    except (OSError, SyntaxError, ValueError, RecursionError):
        return False


def _packages_above(file: Path) -> list[str]:
    return [folder.name for folder in file.parents if (folder / "__init__.py").is_file()]


def stays_inside(node: ast.AST, modules: Set[str], may_fail: bool = False) -> bool:
    """`modules` are those that it may import besides the trusted. `may_fail` is for code whose errors can be caught."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.If(test=test, orelse=otherwise) if ast.unparse(test) == "__name__ == '__main__'":
            children = list(otherwise)
        case ast.Import(names=names):
            return all(ast.unparse(each) == "os" or _may_import(each.name, modules, may_fail) for each in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            if any(each.name in _UNWATCHED_NAMES for each in names):
                return False
            return not may_fail if level else all(_may_import(f"{module}.{n.name}", modules, may_fail) for n in names)
        # Single variables are watched.
        case ast.Subscript(value=environment, slice=name) | ast.Compare(left=name, comparators=[environment]) if (
            ast.unparse(environment) == "os.environ"
        ):
            children = [name]
        case ast.Attribute() if ast.unparse(node) in ("os.getenv", "os.environ.get"):
            return True
        case ast.Attribute(attr=name) | ast.Name(id=name):
            if name in _UNWATCHED_NAMES or _READS_FILES.match(ast.unparse(node)):
                return False
        case ast.Try() | ast.With():
            may_fail = True
    return all(stays_inside(child, modules, may_fail) for child in children)


def _may_import(name: str, modules: Set[str], may_fail: bool) -> bool:
    """An import that may fail looks for a module in places that we do not watch."""
    top = name.partition(".")[0]
    return not _READS_FILES.match(name) if top in _TRUSTED else top in modules and not may_fail
