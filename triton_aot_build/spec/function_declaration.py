"""A function's declaration, parsed. What needs the function itself is checked when it is traced."""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path

from ..support.errors import BuildError, about, shorten
from .declaration import Declaration, parse_keywords, strings
from .function import Function
from .kernel import Kernel
from .signature import Tensor
from .text import as_python_stores

DROPPED = "_"  # in RETURNS


@dataclass(frozen=True, kw_only=True)
class FunctionDeclaration(Declaration):
    """It has one signature. The fields that only kernels have, such as `grid`, are empty."""

    returns: tuple[str, ...]  # empty if RETURNS is not given
    writes: tuple[str, ...]


def about_function(name: str) -> AbstractContextManager[None]:
    return about(f"triton_add_function({name})")


def declare_function(function: Function, folder: Path) -> FunctionDeclaration:
    shared = {field.name: getattr(function, field.name) for field in fields(Kernel) if hasattr(function, field.name)}
    shared["select"] = function.select or "estimate"
    with about_function(function.name):
        common = parse_keywords(Kernel(**shared, kernel=function.function), folder, name_keyword="FUNCTION")
        with about("SIGNATURE"):
            _check_signature(common)
        with about("RETURNS"):
            returns = _names(function.returns)
        with about("WRITES"):
            writes = _names(function.writes)
        return FunctionDeclaration(**vars(common), returns=returns, writes=writes)


def _check_signature(declaration: Declaration) -> None:
    if len(declaration.signatures) > 1:
        raise BuildError(
            f"there are {len(declaration.signatures)} signatures, and a function has one.",
            'Put the entries in one string, with commas between. For several types, use CHOICES "T=fp16|bf16".',
        )
    for entry in declaration.signatures[0].arguments():
        if entry.kind != "scalar" and not isinstance(entry, Tensor):
            raise BuildError(
                f"'{entry}' is a {entry.kind}, and a function takes tensors.",
                f"Give its shape, as in {entry.element}[rows, 4096].",
            )


def _names(value: object) -> tuple[str, ...]:
    names = tuple(as_python_stores(name) for text in strings(value) for name in text.replace(",", " ").split())
    for name, count in Counter(names).items():
        if name == "None":
            raise BuildError("'None' is not a name.", f"Write {DROPPED} for a result that is None, or is not wanted.")
        if not name.isidentifier():
            raise BuildError(f"'{shorten(name)}' is not a name.", "Write names with spaces between, as in y _ rstd.")
        if count > 1 and name != DROPPED:
            raise BuildError(f"'{name}' is given twice.", "Remove one.")
    return names
