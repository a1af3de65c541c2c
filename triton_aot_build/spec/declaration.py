"""A kernel's declaration, parsed. What needs the kernel itself is checked when it is planned."""

import ast
import math
import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from ..support.errors import BuildError, about, choose_from, did_you_mean, shorten
from . import dtypes, expressions
from .archs import Arch, parse_archs
from .cards import installed_cards
from .constants import Constant, parse_constant, spell
from .dtypes import DType
from .kernel import Kernel
from .signature import Runtime, Signature, Tensor, parse_entry, parse_signature
from .text import parse_python, split, split_assignment, split_list

T = TypeVar("T")

DEFAULT_MAX_VARIANTS = 2048
_SELECTIONS = ("first", "estimate")

ChoiceType: TypeAlias = Literal["bool", "i32", "fp64", "str", "dtype"]
_CHOICE_TYPES: dict[ChoiceType, set[type]] = {
    "bool": {bool},
    "i32": {int},
    "fp64": {int, float},
    "str": {str, type(None)},
    "dtype": {DType},
}


@dataclass(frozen=True)
class Choice:
    type: ChoiceType
    values: tuple[Constant, ...]


@dataclass(frozen=True)
class Declaration:
    """A kernel's declaration after parsing. Expressions are text that is known to parse. Paths are absolute."""

    name: str
    python_name: str
    folder: Path  # relative paths start here
    source: str
    module: str
    signatures: tuple[Signature, ...]
    grid: tuple[str, ...]
    options: dict[str, str]  # as written: how to read one depends on the option's type
    configs: tuple[dict[str, str], ...]
    choices: dict[str, Choice]
    heuristics: dict[str, str]
    where: tuple[str, ...]
    extra_args: dict[str, Runtime]
    sizes: dict[str, str]
    profile: str
    select: str  # first or estimate; empty if it is not given
    ignore_hooks: bool
    max_variants: int
    archs: tuple[Arch, ...]
    python_path: tuple[str, ...]
    mock_imports: tuple[str, ...]
    depends: tuple[str, ...]
    named: tuple[str, ...]  # each @name that it mentions


def about_kernel(name: str) -> AbstractContextManager[None]:
    """A kernel that a function launches is named `function/kernel`."""
    function, _, kernel = name.rpartition("/")
    if function.isidentifier():
        return about(f"triton_add_function({function}): {kernel}")
    return about(f"triton_add_kernel({name})")


def declare(kernel: Kernel, folder: Path) -> Declaration:
    with about_kernel(kernel.name):
        declaration = parse_keywords(kernel, folder, name_keyword="KERNEL")
        for entry in (entry for signature in declaration.signatures for entry in signature.arguments()):
            if isinstance(entry, Tensor):
                raise BuildError(
                    f"SIGNATURE: '{shorten(str(entry))}' is a tensor, and a kernel takes pointers.",
                    f"Write *{entry.element}. For Python that launches kernels, use triton_add_function.",
                )
        return declaration


def parse_keywords(kernel: Kernel, folder: Path, name_keyword: str) -> Declaration:
    """Reads what kernels and functions have in common. `name_keyword` is the one that gives the Python name."""
    if not re.fullmatch(r"\w+", kernel.name, re.ASCII):
        raise BuildError(
            "the name becomes part of a C identifier, so it may have only ASCII letters, digits and '_'.",
            f"Rename it, and give the Python name with {name_keyword}.",
        )
    if bool(kernel.source) == bool(kernel.module):
        raise BuildError(
            "SOURCE and MODULE are both given." if kernel.source else "there is no SOURCE or MODULE.",
            "Give one: SOURCE <file.py>, or MODULE <dotted.name>.",
        )
    choices = _assignments("CHOICES", kernel.choices, "BLOCK=64|128", _choice)
    type_variables = [name for name, choice in choices.items() if choice.type == "dtype"]
    signatures = _each("SIGNATURE", kernel.signature, lambda text: parse_signature(text, type_variables))
    configs = _each("CONFIGS", kernel.configs, _config)
    mentioned = " ".join(strings(kernel.signature) + strings(kernel.configs))
    archs = " ".join(strings(kernel.archs))
    return Declaration(
        name=kernel.name,
        python_name=_one(name_keyword, kernel.kernel or kernel.name, _dotted_name),
        folder=folder,
        source=_one("SOURCE", kernel.source, lambda path: existing_file(folder, path)) if kernel.source else "",
        module=_one("MODULE", kernel.module, _dotted_name) if kernel.module else "",
        signatures=signatures or (Signature((), {}),),
        grid=_one("GRID", kernel.grid, _grid) if kernel.grid is not None else (),
        options=_options(kernel),
        configs=configs,
        choices=choices,
        heuristics=_assignments("HEURISTICS", kernel.heuristics, "EVEN=n % BLOCK == 0", _expression),
        where=_each("WHERE", kernel.where, _expression),
        extra_args=_assignments("EXTRA_ARGS", kernel.extra_args, "rows=i32", _extra_argument),
        sizes=_assignments("SIZES", kernel.sizes, "out=M * N", _expression, of_items=True),
        profile="".join(_each("PROFILE", kernel.profile, lambda path: existing_file(folder, path))),
        select="".join(_each("SELECT", kernel.select, _select)),
        ignore_hooks=kernel.ignore_hooks,
        max_variants=(*_each("MAX_VARIANTS", kernel.max_variants, _count), DEFAULT_MAX_VARIANTS)[0],
        archs=_one("ARCHS", archs, lambda text: parse_archs(text, installed_cards=installed_cards)) if archs else (),
        python_path=_each("PYTHON_PATH", kernel.python_path, lambda path: _existing_folder(folder, path)),
        mock_imports=_each("MOCK_IMPORTS", kernel.mock_imports, _dotted_name),
        depends=tuple(os.path.abspath(folder / path) for path in strings(kernel.depends)),
        named=tuple(sorted(set(re.findall(r"@([\w.]+)", re.sub(r"""'[^']*'|"[^"]*\"""", "", mentioned))))),
    )


def strings(value: object) -> list[str]:
    """A field of `Kernel` as a list."""
    if value is None:
        return []
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


def existing_file(folder: Path, name: str) -> str:
    path = Path(os.path.abspath(folder / name))
    if os.path.exists(path) and not os.path.isfile(path):
        raise BuildError(f"there is no file '{path}': that is a folder or a pipe.", "Name a plain file.")
    if not os.path.isfile(path):
        siblings = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        raise BuildError(
            f"there is no file '{path}'.",
            f"{did_you_mean(path.name, siblings)}Relative paths start at '{folder}'.",
        )
    return str(path)


def _existing_folder(folder: Path, name: str) -> str:
    path = os.path.abspath(folder / name)
    if not os.path.isdir(path):
        raise BuildError(f"there is no folder '{path}'.", f"Relative paths start at '{folder}'.")
    return path


def _one(keyword: str, value: object, read: Callable[[str], T]) -> T:
    with about(keyword):
        return read(str(value))


def _each(keyword: str, value: object, read: Callable[[str], T]) -> tuple[T, ...]:
    return tuple(_one(keyword, text, read) for text in strings(value))


def _assignments(
    keyword: str, value: object, example: str, read: Callable[[str], T], of_items: bool = False
) -> dict[str, T]:
    with about(keyword):
        return _unique((split_assignment(text, example, of_items) for text in strings(value)), read)


def _unique(pairs: Iterable[tuple[str, str]], read: Callable[[str], T]) -> dict[str, T]:
    values: dict[str, T] = {}
    for name, text in pairs:
        if name in values:
            raise BuildError(f"'{name}' is given twice.", "Remove one.")
        values[name] = _one(f"'{name}'", text, read)
    return values


def _dotted_name(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise BuildError(f"'{shorten(text)}' is not a Python name.", "Write it as an import statement would.")
    return text


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise BuildError(f"'{shorten(text)}' is not a positive integer.", "Write it like 5000.")
    return int(text)


def _select(text: str) -> str:
    if (word := text.strip().lower()) not in _SELECTIONS:
        raise BuildError(f"'{shorten(text)}' is no way to pick a config.", choose_from(word, _SELECTIONS, "Ways"))
    return word


def _expression(text: str) -> str:
    expressions.parse(text)
    return text.strip()


def _grid(text: str) -> tuple[str, ...]:
    axes = split_list(text)
    if len(axes) == 1 and isinstance(tree := parse_python(axes[0]), ast.Tuple):
        axes = [ast.unparse(axis) for axis in tree.elts]  # pasted from Python with its brackets
    if not 1 <= len(axes) <= 3:
        raise BuildError(f"'{shorten(text)}' has {len(axes)} axes.", "Give one to three, separated by commas.")
    return tuple(map(_expression, axes))


def _options(kernel: Kernel) -> dict[str, str]:
    short = {"num_warps": kernel.num_warps, "num_stages": kernel.num_stages, "num_ctas": kernel.num_ctas}
    written = [f"{name}={value}" for name, value in short.items() if value is not None]
    return _assignments("OPTIONS", written + strings(kernel.options), "maxnreg=128", str)


def _config(text: str) -> dict[str, str]:
    pairs = (split_assignment(item, "BLOCK=128, num_warps=8") for item in split_list(text))
    return _unique(pairs, lambda value: spell(parse_constant(value)))


def _extra_argument(text: str) -> Runtime:
    entry = parse_entry(text)
    if not isinstance(entry, Runtime) or entry.kind != "scalar" or entry.hint or entry.optional:
        raise BuildError(f"'{shorten(text)}' is not a plain scalar type.", "Use one such as i32, i64 or i1.")
    return entry


def _choice(text: str) -> Choice:
    values = tuple(map(_choice_value, split(text, "|")))
    kinds = {type(value) for value in values}
    if tuple in kinds:
        raise BuildError(f"'{shorten(text)}' holds a comma.", "Separate the values with '|'.")
    if len(set(values)) < len(values):
        raise BuildError(f"'{shorten(text)}' has two values that are equal in C.", "Remove one.")
    for name, allowed in _CHOICE_TYPES.items():
        if kinds <= allowed:
            return Choice(name, values)
    raise BuildError(
        f"the values of '{shorten(text)}' do not fit one C type.",
        "Use only booleans, only numbers, only types, or only strings and None.",
    )


def _choice_value(text: str) -> Constant:
    if not text:
        raise BuildError("a value is empty.", "Remove the extra '|'.")
    if text.isidentifier() and text.lower() not in ("true", "false", "none", "inf", "nan"):
        return dtypes.find(text) or dtypes.BY_TRITON_NAME.get(text) or text
    value = parse_constant(text)
    if (
        (isinstance(value, int) and not dtypes.BY_NAME["i32"].holds(value))
        or (isinstance(value, float) and math.isnan(value))
        or (isinstance(value, str) and "\0" in value)
    ):
        raise BuildError(f"C cannot pass {shorten(text)} as a choice.", "Make it a constant of a signature.")
    return value
