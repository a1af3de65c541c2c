"""Frees a jit function's `def` line from the objects that its defaults and annotations were computed from.

Python evaluated those once, and the capsule holds the results. Triton evaluates them again and discards what it gets,
so they would bring into the capsule objects that the kernel does not need, and that may not be copyable.
"""

import ast
from collections.abc import Mapping

from . import libraries, sources


def self_contained(source: str, visible: Mapping[str, object]) -> str:
    """Such a default becomes None, and such an annotation a string. Every line keeps its number."""
    definition = sources.parse_definition(source)
    given = definition.args
    annotations = [node.annotation for node in ast.walk(given) if isinstance(node, ast.arg)]
    annotations.append(getattr(definition, "returns", None))
    changes = [(node, "None") for node in (*given.defaults, *given.kw_defaults) if node]
    changes += [(node, repr(ast.unparse(node))) for node in annotations if node]
    lines = source.encode().splitlines(keepends=True)  # columns count bytes
    text = b"".join(lines)
    for node, new in sorted(changes, key=lambda change: (change[0].lineno, change[0].col_offset), reverse=True):
        if not _needs_only_libraries(node, visible):
            assert node.end_lineno and node.end_col_offset
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
            breaks = "\n" * (node.end_lineno - node.lineno)
            text = text[:start] + (f"({new}{breaks})" if breaks else new).encode() + text[end:]
    return text.decode()


def names_in_defaults(source: str) -> set[str]:
    defaults = sources.parse_definition(source).args.defaults
    return {part.id for node in defaults for part in ast.walk(node) if isinstance(part, ast.Name)}


def _needs_only_libraries(node: ast.expr, visible: Mapping[str, object]) -> bool:
    names = [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]
    return all(name in visible and _is_from_a_library(visible[name]) for name in names)


def _is_from_a_library(value: object) -> bool:
    return libraries.is_library(value) or (type(value) is type and value.__module__.startswith("triton."))
