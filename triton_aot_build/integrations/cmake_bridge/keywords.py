"""Reads the arguments of our CMake commands, more strictly than cmake_parse_arguments would."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from ...spec import declaration
from ...spec.kernel import Kernel
from ...spec.kinds import KINDS, Declared
from ...spec.text import split
from ...support.errors import BuildError, about, choose_from, shorten

_PATH_LISTS = ("PYTHON_PATH", "DEPENDS")
# A value may be any bare word, such as PIL.
_NAME_LISTS = ("KERNELS", "WHERE", "MOCK_IMPORTS", "RETURNS", "WRITES", *_PATH_LISTS)
_KERNEL_KEYWORDS = {field.name.upper() for field in fields(Kernel)} - {"NAME"}
_MAY_BE_DEFAULTS = (
    "source",
    "module",
    "python_path",
    "mock_imports",
    "depends",
    "profile",
    "select",
    "max_variants",
    "archs",
)


def parse_keywords(
    words: Sequence[str],
    flags: Collection[str],
    single: Collection[str],
    lists: Collection[str],
    names: Collection[str] = (),
) -> dict[str, list[str]]:
    """Groups a command's words by keyword. `names` are known to be values, however like a keyword they look."""
    known = [*flags, *single, *lists]
    values: dict[str, list[str]] = {}
    keyword = ""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in known:
            if word in values:
                raise BuildError(
                    f"{word} is given twice.",
                    "Give it once, with all its values." if word in lists else "Give it once.",
                )
            keyword, values[word] = word, []
        elif not keyword or keyword in flags or (keyword in single and values[keyword]):
            if keyword in single and not _looks_like_keyword(word, known, keyword, following):
                raise BuildError(f"{keyword} takes one value, but '{shorten(word)}' follows it.", "Quote the value.")
            raise BuildError(f"unknown keyword '{shorten(word)}'.", choose_from(word, known, "Keywords"))
        elif (
            keyword in lists
            and values[keyword]
            and word not in names
            and _looks_like_keyword(word, known, keyword, following)
        ):
            raise BuildError(f"unknown keyword '{word}'.", choose_from(word, known, "Keywords"))
        elif not word.strip():
            raise BuildError(f"{keyword} has an empty value.", "Is a variable unset?")
        else:
            values[keyword].append(word)
    for keyword, given in values.items():
        if not given and keyword not in flags:
            raise BuildError(f"{keyword} has no value.", "Give one, or remove the keyword. Is a variable unset?")
    return values


def _looks_like_keyword(word: str, known: Collection[str], after: str, following: str) -> bool:
    """Whether a word is probably a mistyped keyword, which CMake would take for one more item of a list."""
    if not re.fullmatch(r"[A-Z]+(_[A-Z]+)*", word):
        return word.upper() in known and after not in _NAME_LISTS
    if after not in (*_NAME_LISTS, "ARCHS"):
        return len(word) > 1
    if word in _KERNEL_KEYWORDS and after in ("MOCK_IMPORTS", "ARCHS", *_PATH_LISTS):
        return True  # this command does not take it
    if after in ("MOCK_IMPORTS", "ARCHS") and any(sorted(word) == sorted(keyword) for keyword in known):
        return True
    if after == "MOCK_IMPORTS" and following and not following.replace(".", "").replace(";", "").isidentifier():
        return True  # it has a value, which is no module
    return bool(difflib.get_close_matches(word, known, cutoff=0.85))


def declared_from(kind: str, words: Sequence[str], defaults: Mapping[str, Any] = {}) -> Declared:
    """Reads the arguments of triton_add_<kind>."""
    written = KINDS[kind].written
    keywords = [field for field in fields(written) if field.name != "name"]
    name, *rest = words
    with about(f"triton_add_{kind}({name})"):
        if name in (field.name.upper() for field in keywords):
            raise BuildError(f"the {kind}'s name is missing.", f"Write triton_add_{kind}(<name> {name} ...).")
        given = _values(rest, keywords)
        replaced = {"source", "module"} if given.keys() & {"source", "module"} else set()
        return written(name, **{key: value for key, value in defaults.items() if key not in replaced} | given)


def defaults_from(words: Sequence[str], source_dir: Path) -> dict[str, Any]:
    """Reads the arguments of triton_kernel_defaults. Its paths start at its own folder, wherever they are used."""
    with about("triton_kernel_defaults"):
        given = _values(words, [field for field in fields(Kernel) if field.name in _MAY_BE_DEFAULTS])
        # Here, so that a mistake is not blamed on a kernel that never wrote it.
        module: dict[str, Any] = {} if "source" in given else {"module": "defaults"}
        declaration.parse_keywords(Kernel("defaults", **module | given), source_dir, "KERNEL")
    for key in given.keys() & {"source", "profile"}:
        given[key] = str(source_dir / given[key])
    for key in given.keys() & {"python_path", "depends"}:
        given[key] = [str(source_dir / path) for path in given[key]]
    return given


def _ends_too_soon(text: str) -> bool:
    """Whether it is like `*fp16,` or `fp16[m,`, which CMake cuts from a signature that has no quotes."""
    return text.endswith(",") and (text.count("[") > text.count("]") or len(split(text, ",")) == 2)


def _values(words: Sequence[str], keywords: Sequence[Field[Any]]) -> dict[str, Any]:
    """By field name. A field's default tells whether its keyword is a flag, takes one value or takes a list."""
    forms = {field.name.upper(): type(field.default) for field in keywords}
    flags, single, lists = ([k for k in forms if forms[k] is form] for form in (bool, type(None), tuple))
    given: dict[str, Any] = {}
    for keyword, values in parse_keywords(words, flags, single, lists).items():
        if keyword == "SIGNATURE" and any(map(_ends_too_soon, values[:-1])):
            raise BuildError("CMake has split SIGNATURE at its spaces.", "Put each signature in quotes.")
        if keyword in lists:  # a quoted CMake list is one argument
            parts = (value.split(";") if keyword in _PATH_LISTS else split(value, ";") for value in values)
            given[keyword.lower()] = [item for items in parts for item in items if item]
        else:
            given[keyword.lower()] = values[0] if values else True
    return given
