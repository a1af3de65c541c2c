"""Splitting and parsing the strings of a declaration."""

import ast
import re
import unicodedata
import warnings

from ..support.errors import BuildError, shorten

MAX_DEPTH = 64

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|tensordesc\s*<|.""", re.DOTALL | re.IGNORECASE)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def split(text: str, separator: str) -> list[str]:
    """Splits at each `separator` that is outside brackets and quotes, and trims the parts."""
    if re.search("[\udc80-\udcff]", text):
        raise BuildError(f"{shorten(text)!a} is not UTF-8.", "Save the file that declares it as UTF-8.")
    parts: list[list[str]] = [[]]
    awaited: list[str] = []
    for token in _TOKEN.findall(text):
        if token in ("'", '"'):
            raise BuildError(f"a quote is not closed in '{shorten(text)}'.", f"Add the missing {token}.")
        if token != "<" and token[-1] in _CLOSERS:
            awaited.append(_CLOSERS[token[-1]])
            if len(awaited) > MAX_DEPTH:
                raise too_deep(text)
        elif awaited and token == awaited[-1]:
            awaited.pop()
        elif token in ")]}":
            raise BuildError(f"unbalanced brackets in '{shorten(text)}'.", f"Nothing opens its '{token}'.")
        if token == separator and not awaited:
            parts.append([])
        else:
            parts[-1].append(token)
    if awaited:
        raise BuildError(f"unbalanced brackets in '{shorten(text)}'.", f"Add the missing '{awaited[-1]}'.")
    return ["".join(part).strip() for part in parts]


def split_list(text: str) -> list[str]:
    """The items of a comma-separated list, which may end in a comma."""
    items = split(text, ",")
    if not items[-1]:
        items.pop()
    if "" in items:
        raise BuildError(f"item {items.index('') + 1} of '{shorten(text)}' is empty.", "Remove the extra comma.")
    if ";" in text and len(split(text, ";")) > 1:
        raise BuildError(f"'{shorten(text)}' has a semicolon between its items.", "Separate them with commas.")
    return items


def split_assignment(text: str, example: str, of_items: bool = False) -> tuple[str, str]:
    """With `of_items`, the name may be that of a tuple's item, such as `p[1]`."""
    name, _, value = (part.strip() for part in text.partition("="))
    if (
        not (re.sub(r"(\[\d+\])+$", "", name) if of_items else name).isidentifier()
        or not value
        or value.startswith("=")
    ):
        raise BuildError(f"'{shorten(text)}' is not of the form name=value.", f'Write it like "{example}".')
    return as_python_stores(name), value


def as_python_stores(name: str) -> str:
    """Normalises a name as Python does, since Unicode can write one name in several ways."""
    return unicodedata.normalize("NFKC", name)


def parse_python(text: str) -> ast.expr:
    """One Python expression, which may span lines."""
    split(text, ",")  # its message for unbalanced brackets is clearer than Python's
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise BuildError(f"cannot read '{shorten(text)}': {reason}.", "Write it as in Python.") from None
    except (RecursionError, MemoryError):
        raise too_deep(text) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise too_deep(text)


def too_deep(text: str) -> BuildError:
    return BuildError(f"'{shorten(text)}' is nested more than {MAX_DEPTH} deep.", "Simplify it.")
