"""Finding the source of a Python function, lambdas included."""

import ast
import dis
import io
import linecache
import warnings
from contextlib import suppress
from functools import cache, partial
from importlib.util import decode_source
from types import CodeType, FunctionType

from ..support.errors import BuildError

Definition = ast.FunctionDef | ast.Lambda

_compiled_texts: dict[str, dict[str | bytes, None]] = {}  # by file name


def place(code: CodeType) -> str:
    return f"{code.co_filename}:{code.co_firstlineno}"


def describe(function: object) -> str:
    """A function's name and place, for messages."""
    while isinstance(function, partial):
        function = function.func
    if isinstance(function, FunctionType):
        return f"{function.__name__} ({place(function.__code__)})"
    return f"a {type(function).__name__}"


def closure_of(function: FunctionType) -> dict[str, object]:
    """The value of each closure cell that has one."""
    filled = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            filled[name] = cell.cell_contents
    return filled


def remember(file: str, text: str | bytes) -> None:
    """Keeps what Python compiles: generated code may have no file, or one that is soon deleted or written over."""
    _compiled_texts.setdefault(file, {})[text] = None


def is_generated(file: str) -> bool:
    return file.startswith("<") and file in _compiled_texts


def _file_text(code: CodeType) -> str:
    texts = list(_compiled_texts.get(code.co_filename, ()))
    if len(texts) > 1:
        texts = [text for text in texts if code in _codes_from(text)]
    if not texts:
        return "".join(linecache.getlines(code.co_filename))
    return decode_source(texts[0]) if isinstance(texts[0], bytes) else texts[0]


@cache
def _codes_from(text: str | bytes) -> list[CodeType]:
    try:
        return _with_inner_codes(compile(_parse(text), "<unknown>", "exec", dont_inherit=True))
    except (SyntaxError, ValueError):
        return []


def _with_inner_codes(outermost: CodeType) -> list[CodeType]:
    codes = [outermost]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return codes


def definition_of(code: CodeType) -> Definition:
    """The syntax tree of a function, with the line numbers of its file."""
    text = _file_text(code)
    found = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        twins = _compiled_lambdas(text)
        found = [node for node in found if twins.get((node.lineno, node.col_offset)) == _behaviour(code)]
    if not found:
        raise BuildError(
            f"the source of '{code.co_name}' ({place(code)}) cannot be found.",
            "Define it with def or lambda in a .py file.",
        )
    return found[0]


def text_of(node: Definition, code: CodeType) -> str:
    """A definition without its decorators. A `def` keeps its indentation, as its strings must."""
    lines = io.StringIO(_file_text(code), newline=None).readlines()
    if isinstance(node, ast.Lambda):
        return f"({ast.get_source_segment(''.join(lines), node)})\n"
    return "".join(lines[node.lineno - 1 : node.end_lineno])


def parse_definition(text: str, line: int = 1) -> Definition:
    """Reads back `text_of`, as if it began at `line`."""
    indented = text[0].isspace()
    statement = _parse(f"if 1:\n{text}" if indented else text).body[0]
    ast.increment_lineno(statement, line - 1 - indented)
    if isinstance(statement, ast.If):
        statement = statement.body[0]
    node = statement.value if isinstance(statement, ast.Expr) else statement
    assert isinstance(node, Definition)
    return node


def _parse(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # importing the file has shown them already
        return ast.parse(text)


@cache
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    index: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(_parse(text)):
        if isinstance(node, ast.Lambda):
            index.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0] if node.decorator_list else node
            index[node.name, first.lineno] = [node]
    return index


@cache
def _compiled_lambdas(text: str) -> dict[tuple[int, int], object]:
    """What each lambda compiles to, by line and column: code objects record the line alone."""
    tree = _parse(text)
    positions: dict[int, tuple[int, int]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            unique_line = len(text) + 1 + len(positions)
            positions[unique_line] = (node.lineno, node.col_offset)
            node.lineno, node.end_lineno = unique_line, unique_line + 1
    codes = _with_inner_codes(compile(tree, "<unknown>", "exec", dont_inherit=True))
    return {positions[c.co_firstlineno]: _behaviour(c) for c in codes if c.co_firstlineno in positions}


def _behaviour(code: CodeType) -> object:
    """The instructions, less what depends on which imports the compiler saw beside the lambda."""
    kept = [i for i in dis.get_instructions(code) if i.opname not in ("PUSH_NULL", "NOP", "EXTENDED_ARG")]

    def argument(instruction: dis.Instruction) -> object:
        if instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs:
            return sum(other.offset < instruction.argval for other in kept)
        value = instruction.argval
        return _behaviour(value) if isinstance(value, CodeType) else repr(value)

    return code.co_varnames, [(i.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(i)) for i in kept]
