"""Finding the source of a Python function, lambdas included."""

import ast
import dis
import linecache
import warnings
from functools import cache
from types import CodeType

from ...errors import BuildError

Definition = ast.FunctionDef | ast.Lambda


def place(code: CodeType) -> str:
    return f"{code.co_filename}:{code.co_firstlineno}"


def definition_of(code: CodeType) -> Definition:
    """The syntax tree of a function, with the line numbers of its file."""
    found = _definitions(code.co_filename).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        twins = _compiled_lambdas(code.co_filename)
        found = [node for node in found if twins.get((node.lineno, node.col_offset)) == _behaviour(code)]
    if not found:
        raise BuildError(
            f"the source of '{code.co_name}' ({place(code)}) cannot be found.",
            "Define it with def or lambda in a .py file.",
        )
    return found[0]


def text_of(node: Definition, file: str) -> str:
    """A definition without its decorators. A `def` keeps its indentation, as its strings must."""
    lines = linecache.getlines(file)
    if isinstance(node, ast.Lambda):
        return f"({ast.get_source_segment(''.join(lines), node)})\n"
    return "".join(lines[node.lineno - 1 : node.end_lineno])


def parse_definition(text: str, line: int = 1) -> Definition:
    """Reads back `text_of`, as if it began at `line`."""
    indented = text[0].isspace()
    statement = _parse("if 1:\n" * indented + text).body[0]
    ast.increment_lineno(statement, line - 1 - indented)
    if isinstance(statement, ast.If):
        statement = statement.body[0]
    node = statement.value if isinstance(statement, ast.Expr) else statement
    assert isinstance(node, Definition)
    return node


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # importing the file has shown them already
        return ast.parse(text)


@cache
def _definitions(file: str) -> dict[tuple[str, int], list[Definition]]:
    index: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(_parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.Lambda):
            index.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0] if node.decorator_list else node
            index[node.name, first.lineno] = [node]
    return index


@cache
def _compiled_lambdas(file: str) -> dict[tuple[int, int], object]:
    """What each lambda compiles to, by line and column: code objects record the line alone."""
    lines = linecache.getlines(file)
    tree = _parse("".join(lines))
    positions: dict[int, tuple[int, int]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            unique_line = len(lines) + 1 + len(positions)
            positions[unique_line] = (node.lineno, node.col_offset)
            node.lineno, node.end_lineno = unique_line, unique_line + 1
    codes = [compile(tree, file, "exec", dont_inherit=True)]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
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
