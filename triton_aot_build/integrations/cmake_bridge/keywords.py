"""Reads the arguments of our CMake commands, more strictly than cmake_parse_arguments would."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

from ...spec.declaration import about_kernel
from ...spec.kernel import Kernel
from ...spec.text import split
from ...support.errors import BuildError, choose_from, shorten

_KERNEL_KEYWORDS = {field.name.upper(): field for field in fields(Kernel) if field.name != "name"}
_PATH_LISTS = ("PYTHON_PATH", "DEPENDS")
_NAME_LISTS = ("KERNELS", "WHERE", "MOCK_IMPORTS", *_PATH_LISTS)  # a value may be any bare word, such as PIL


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
    if after in ("MOCK_IMPORTS", "ARCHS") and any(sorted(word) == sorted(keyword) for keyword in known):
        return True
    if after == "MOCK_IMPORTS" and following and not following.replace(".", "").replace(";", "").isidentifier():
        return True  # it has a value, which is no module
    return bool(difflib.get_close_matches(word, known, cutoff=0.85))


def kernel_from(words: Sequence[str]) -> Kernel:
    name, *rest = words
    with about_kernel(name):
        if name in _KERNEL_KEYWORDS:
            raise BuildError("the kernel's name is missing.", "Write triton_add_kernel(<name> SOURCE ...).")
        kinds = {keyword: type(field.default) for keyword, field in _KERNEL_KEYWORDS.items()}
        flags, single, lists = ([k for k in kinds if kinds[k] is kind] for kind in (bool, type(None), tuple))
        given: dict[str, Any] = {}
        for keyword, values in parse_keywords(rest, flags, single, lists).items():
            if keyword in lists:  # a quoted CMake list is one argument
                parts = (value.split(";") if keyword in _PATH_LISTS else split(value, ";") for value in values)
                given[keyword.lower()] = [item for items in parts for item in items if item]
            else:
                given[keyword.lower()] = values[0] if values else True
        if any(text.endswith(",") and len(split(text, ",")) == 2 for text in given.get("signature", [])[:-1]):
            raise BuildError("CMake has split SIGNATURE at its spaces.", "Put each signature in quotes.")
        return Kernel(name, **given)
