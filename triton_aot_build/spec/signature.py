"""Signatures: what each parameter of a kernel is. `str(entry)` is text that parses back."""

import ast
import keyword
import math
import re
from collections import namedtuple
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from ..support.errors import BuildError, about, choose_from, did_you_mean, shorten
from ..support.records import StoredAsText
from . import dtypes, expressions
from .constants import Layout, parse_constant, spell
from .dtypes import DType
from .hints import ANY, BY_SPELLING, NO_HINT, ONE, Assumptions, Hint
from .text import as_python_stores, split, split_list

MAX_RANK = 5  # of a descriptor
MAX_TENSOR_RANK = 8

ArgumentKind: TypeAlias = Literal["scalar", "pointer", "descriptor"]


class _Entry(StoredAsText):
    @staticmethod
    def from_text(text: str) -> "Entry":
        return parse_entry(text)


@dataclass(frozen=True)
class Runtime(_Entry):
    """A run-time argument: a scalar, a pointer or a tensor descriptor."""

    kind: ArgumentKind
    element: str  # a type's name, or a type variable
    const: bool = False
    hint: Hint = NO_HINT
    under_2gb: bool = False
    optional: bool = False
    block: tuple[str, ...] = ()  # of a descriptor: one expression a dimension
    layout: str = ""  # of a Gluon descriptor

    @property
    def type(self) -> str:
        """The entry without its hints and `|None`."""
        if self.kind == "descriptor":
            layout = f", {self.layout}" if self.layout else ""
            return f"tensordesc<{self.element}[{', '.join(self.block)}]{layout}>"
        return ("*k" if self.const else "*") + self.element if self.kind == "pointer" else self.element

    @property
    def promise(self) -> int:
        """ONE, the multiple that it must be, or 0."""
        return self.hint.value if self.hint.kind == "promise" else 0

    @property
    def dtype(self) -> DType | None:
        """The element's type, or None if it is a type variable."""
        return dtypes.BY_NAME.get(self.element)

    @property
    def is_integer(self) -> bool:
        return self.kind == "scalar" and self.dtype is not None and self.dtype.is_integer

    def __str__(self) -> str:
        hints = (f":{self.hint}" if self.hint else "") + (":2gb" if self.under_2gb else "")
        return self.type + hints + ("|None" if self.optional else "")


@dataclass(frozen=True)
class Tensor(Runtime):
    """A tensor argument of a function. C passes a pointer; the sizes that it names are arguments of their own."""

    shape: tuple[str, ...] = ()  # one expression a dimension
    strides: tuple[str, ...] | None = None  # in elements; None if it is contiguous

    @property
    def type(self) -> str:
        strides = "" if self.strides is None else f"[{', '.join(self.strides)}]"
        return f"{self.element}[{', '.join(self.shape)}]{strides}"


@dataclass(frozen=True)
class Fixed(_Entry):
    """A value that is known at build time, as `constants.spell` writes it."""

    text: str
    passed_as: Runtime | None = None  # for `fp32(0.5)`: the library passes it at each launch. Else it is compiled in

    def __str__(self) -> str:
        if self.passed_as is None:
            return self.text
        return str(replace(self.passed_as, element=f"{self.passed_as.element}({self.text})"))

    def encoded(self) -> bytes:
        """What the launch passes."""
        value = parse_constant(self.text)
        assert self.passed_as and self.passed_as.dtype and isinstance(value, int | float)
        return self.passed_as.dtype.encode(value)


@dataclass(frozen=True)
class Tuple(_Entry):
    items: tuple["Entry", ...]
    fields: tuple[str, ...] = ()  # of a NamedTuple

    def __str__(self) -> str:
        texts = [f"{field}={item}" for field, item in zip(self.fields, self.items, strict=False)]
        return f"({', '.join(texts or map(str, self.items))}{',' if len(self.items) == 1 else ''})"

    def make(self, values: list[object]) -> tuple[object, ...]:
        """A Python tuple of this form."""
        kind: Any = namedtuple("Fields", self.fields)  # type: ignore[misc]
        return kind(*values) if self.fields else tuple(values)


Entry: TypeAlias = Runtime | Fixed | Tuple


@dataclass(frozen=True)
class Signature:
    positional: tuple[Entry, ...]
    named: dict[str, Entry]  # by name or glob

    def arguments(self) -> list[Runtime]:
        return list(runtime_arguments({"": Tuple((*self.positional, *self.named.values()))}).values())


def leaves(name: str, entry: Entry) -> Iterator[tuple[str, Runtime | Fixed]]:
    """Each argument of a parameter, depth first: `x`, or `ptrs[0]`, `ptrs[1]` for a tuple."""
    if isinstance(entry, Tuple):
        for index, item in enumerate(entry.items):
            yield from leaves(f"{name}[{index}]", item)
    else:
        yield name, entry


def runtime_arguments(entries: dict[str, Entry]) -> dict[str, Runtime]:
    every = (leaf for name, entry in entries.items() for leaf in leaves(name, entry))
    return {name: leaf for name, leaf in every if isinstance(leaf, Runtime)}


def passed_constants(entries: dict[str, Entry]) -> dict[str, Fixed]:
    every = (leaf for name, entry in entries.items() for leaf in leaves(name, entry))
    return {name: leaf for name, leaf in every if isinstance(leaf, Fixed) and leaf.passed_as}


def map_leaves(entries: dict[str, Entry], change: Callable[[str, Runtime | Fixed], Entry]) -> dict[str, Entry]:
    """The same entries with each argument passed through `change`."""

    def visit(name: str, entry: Entry) -> Entry:
        if isinstance(entry, Tuple):
            return replace(entry, items=tuple(visit(f"{name}[{at}]", item) for at, item in enumerate(entry.items)))
        return change(name, entry)

    return {name: visit(name, entry) for name, entry in entries.items()}


def map_runtime(entries: dict[str, Entry], change: Callable[[str, Runtime], Entry]) -> dict[str, Entry]:
    return map_leaves(entries, lambda name, leaf: change(name, leaf) if isinstance(leaf, Runtime) else leaf)


def passed_entries(entries: dict[str, Entry]) -> dict[str, Entry]:
    """The entries as the machine code sees them: a constant that the library passes is a run-time argument."""
    return map_leaves(entries, lambda _, leaf: (isinstance(leaf, Fixed) and leaf.passed_as) or leaf)


def with_constants_compiled_in(entries: dict[str, Entry], names: Collection[str]) -> dict[str, Entry]:
    return map_leaves(
        entries, lambda name, leaf: Fixed(leaf.text) if isinstance(leaf, Fixed) and name in names else leaf
    )


def with_new_hint(name: str, earlier: Entry, later: Entry, fault: str = "two entries") -> Runtime:
    """Merges two entries for one argument. The second may only repeat the type, to change the hint."""
    match earlier, later:
        case Runtime(kind, element), Runtime(hint=hint) if hint and (kind, element) == (later.kind, later.element):
            return replace(earlier, hint=hint)
    raise BuildError(f"'{name}' has {fault}.", "Remove one. A second entry may only repeat the type with a new hint.")


def promises(entries: dict[str, Entry]) -> Assumptions:
    return {name: entry.promise for name, entry in runtime_arguments(entries).items() if entry.promise}


def spell_entries(entries: dict[str, Entry]) -> dict[str, str]:
    return {name: str(entry) for name, entry in entries.items()}


def parse_signature(text: str, type_variables: Collection[str] = ()) -> Signature:
    positional: list[Entry] = []
    named: dict[str, Entry] = {}
    for item in split_list(text):
        name, *rest = split(item, "=")
        name = as_python_stores(name)
        if not rest:
            if named:
                raise BuildError(
                    f"the positional entry '{shorten(item)}' follows a named one.",
                    "Give it a name, or move it in front of the named entries.",
                )
            positional.append(parse_entry(item, tuple(type_variables)))
        elif len(rest) > 1 or not rest[0] or not re.fullmatch(r"[\w*?\[\]!-]+", name):
            raise BuildError(f"cannot read '{shorten(item)}'.", 'Write "name=entry", with commas between.')
        else:
            with about(f"'{name}'"):
                entry = parse_entry(rest[0], tuple(type_variables))
            named[name] = with_new_hint(name, named[name], entry) if name in named else entry
    return Signature(tuple(positional), named)


@lru_cache(maxsize=4096)
def parse_entry(text: str, type_variables: tuple[str, ...] = ()) -> Entry:
    body, *alternatives = split(text, "|")
    if alternatives:
        entry = parse_entry(body, type_variables) if body else None
        if [each.lower() for each in alternatives] != ["none"] or not isinstance(entry, Runtime):
            raise BuildError(
                f"cannot read '{shorten(text)}': only a run-time type can be followed by '|None'.",
                'Put None last. For several types, write "*T" or "T[n]", with CHOICES "T=fp16|bf16".',
            )
        return replace(entry, optional=True)
    if body.startswith("(") and body.endswith(")"):
        return _parse_tuple(body, type_variables)
    base, *hints = split(body, ":")
    if (call := re.fullmatch(r"(\w+)\s*\((.*)\)", base, re.DOTALL)) and dtypes.find(call[1]):
        return _parse_passed_constant(":".join([call[1], *hints]), call[2])
    if base.isidentifier() and hints and re.match(r"\*|\w+\s*\[", hints[0]):
        raise BuildError(f"'{shorten(text)}' has a colon after a name.", 'Write "name=entry".')
    typed = _parse_type(base, type_variables)
    if typed is None:
        constant = parse_constant(base)
        if isinstance(constant, tuple):
            return parse_entry(spell(constant))
        # triton.tools lets a constant carry a hint that it satisfies.
        for hint in hints:
            if type(constant) is not int or not {"16": constant % 16 == 0, "1": constant == 1}.get(hint):
                raise BuildError(f"the constant in '{shorten(text)}' has a hint.", f"Remove ':{hint}'.")
        return Fixed(spell(constant))
    for hint in hints:
        typed = _add_hint(typed, hint.lower())
    return typed


def _parse_tuple(text: str, type_variables: tuple[str, ...]) -> Entry:
    parts = [split(item, "=") for item in split_list(text[1:-1])]
    fields = tuple(as_python_stores(name) for name, *rest in parts if len(rest) == 1)
    usable = {name for name in fields if name.isidentifier() and not keyword.iskeyword(name) and name[0] != "_"}
    if any(len(part) > 1 for part in parts) and len(usable) < len(parts):
        raise BuildError(f"cannot read '{shorten(text)}'.", "Name each item once, as in (row=i32, col=i32), or none.")
    items = tuple(parse_entry(part[-1], type_variables) for part in parts)
    only_brackets = len(items) == 1 and not fields and not text[1:-1].rstrip().endswith(",")
    return items[0] if only_brackets else Tuple(items, fields)


def _parse_passed_constant(type_and_hint: str, text: str) -> Fixed:
    scalar, value = parse_entry(type_and_hint), None
    assert isinstance(scalar, Runtime) and scalar.dtype
    with suppress(BuildError):
        value = parse_constant(text.strip())
    if not isinstance(value, int | float) or not scalar.dtype.takes(value):
        fix = "Write it like fp32(0.5). A tensor's shape goes in square brackets, as in fp32[rows, 4]."
        raise BuildError(f"{shorten(text)} is not a value of the type {scalar.type}.", fix)
    if scalar.hint and (scalar.promise <= ONE or value % scalar.promise):
        raise BuildError(f"the constant {shorten(text)} has a hint.", f"Remove ':{scalar.hint}'.")
    return Fixed(spell(value), scalar)


def _parse_type(text: str, type_variables: tuple[str, ...]) -> Runtime | None:
    def element(name: str) -> str | None:
        dtype = dtypes.find(name)
        return name if name in type_variables else dtype.name if dtype else None

    if text.lower().startswith("tensordesc"):
        return _parse_descriptor(text, element)
    if re.match(r"[\w.*\s]+\[", text):
        return _parse_tensor(text, element)
    if text.startswith("*"):
        name = text[1:].strip()
        const = element(name) is None and name[:1] in ("k", "K")
        pointee = element(name[1:] if const else name)
        if pointee is None:
            raise _unknown_type(name.removeprefix("k"), text)
        return Runtime("pointer", pointee, const=const)
    if scalar := element(text):
        if scalar.startswith("fp8"):
            raise BuildError(f"Triton cannot pass an {scalar} scalar.", "Pass fp32, and convert it in the kernel.")
        return Runtime("scalar", scalar)
    if text.isidentifier() and text.lower() not in ("true", "false", "none", "inf", "infinity", "nan"):
        raise _unknown_type(text, text)
    return None


def _parse_descriptor(text: str, element: Callable[[str], str | None]) -> Runtime:
    match = re.fullmatch(r"tensordesc\s*<(.*)>", text, re.DOTALL | re.IGNORECASE)
    tile, *layouts = (split_list(match[1]) if match else None) or [""]
    match = re.fullmatch(r"(\w+)\s*\[(.*)\]", tile, re.DOTALL)
    layout = parse_constant(layouts[0]) if layouts else None
    if match is None or len(layouts) > 1 or (layouts and not isinstance(layout, Layout)):
        raise BuildError(f"cannot read '{shorten(text)}'.", "Write it like tensordesc<fp16[BLOCK_M, 64]>.")
    name = element(match[1])
    if name is None:
        raise _unknown_type(match[1], text)
    block = tuple(" ".join(extent.split()) for extent in split_list(match[2]))
    if not 1 <= len(block) <= MAX_RANK:
        raise BuildError(f"'{shorten(text)}' has rank {len(block)}.", f"Descriptors have rank 1 to {MAX_RANK}.")
    return Runtime("descriptor", name, block=block, layout=spell(layout) if layouts else "")


def _parse_tensor(text: str, element: Callable[[str], str | None]) -> Tensor:
    match = re.fullmatch(r"([^][]+)\[([^][]*)\](?:\s*\[([^][]*)\])?", text)
    if match is None:
        fix = "Write a tensor like fp16[m, k], or with its strides, like fp16[m, k][lda, 1]."
        raise BuildError(f"cannot read {shorten(text)!r}.", fix)  # repr shows what is invisible
    written = match[1].rstrip()
    if written.startswith("*"):
        fix = "Write *fp16 for a kernel's pointer, or fp16[m, k] for a function's tensor."
        raise BuildError(f"'{shorten(text)}' has both a '*' and a shape.", fix)
    name = element(written)
    if name is None:
        raise _unknown_type(written, text)
    with about(f"'{shorten(text)}'"):
        shape = _parse_counts(match[2])
        strides = None if match[3] is None else _parse_counts(match[3])
        if strides is not None and len(strides) != len(shape):
            raise BuildError(f"it has {len(shape)} extent(s) and {len(strides)} stride(s).", "Give as many of each.")
        if math.prod(int(extent) for extent in shape if extent.isdecimal()) not in expressions.INT64:
            raise BuildError("it has more than 2**63 - 1 elements.", "Check its extents.")
    return Tensor("pointer", name, shape=shape, strides=strides)


def _parse_counts(text: str) -> tuple[str, ...]:
    """A tensor's extents, or its strides."""
    items = split_list(text)
    if len(items) > MAX_TENSOR_RANK:
        raise BuildError(f"it has rank {len(items)}; the limit is {MAX_TENSOR_RANK}.", "Merge some dimensions.")
    counts = []
    for item in items:
        if item in ("_", "?", "*", ":", "..."):
            fix = "Give each run-time size a name, such as rows. Sizes of one name are equal."
            raise BuildError(f"'{item}' cannot stand for any size.", fix)
        if re.fullmatch(r"0\d+", item):
            fix = "A comma starts a new dimension, so write numbers without one, as in 4096."
            raise BuildError(f"'{shorten(item)}' starts with a zero.", fix)
        tree = expressions.fold(expressions.parse(item), {})
        names = list(expressions.names_in(tree))
        constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        is_integer = all(type(value) is int and value in expressions.INT64 for value in constants)
        is_count = names or (isinstance(tree, ast.Constant) and is_integer and int(ast.unparse(tree)) >= 0)
        if not (is_integer and is_count and all(map(str.isidentifier, names))) or expressions.is_boolean(tree):
            raise BuildError(
                f"'{shorten(item)}' is not a count of elements.",
                "Write a whole number from 0 to 2**63 - 1, a name such as rows, or an expression such as 2 * rows.",
            )
        counts.append(ast.unparse(tree))
    return tuple(counts)


def _add_hint(entry: Runtime, word: str) -> Runtime:
    if word == "2gb" and entry.kind == "pointer":
        return replace(entry, under_2gb=True)
    if word not in BY_SPELLING:
        known = [f":{name}" for name in BY_SPELLING] + ([":2gb"] if entry.kind == "pointer" else [])
        raise BuildError(f"'{entry}' has the unknown hint ':{shorten(word)}'.", choose_from(word, known, "Hints"))
    hint = BY_SPELLING[word]
    if entry.hint:
        raise BuildError(f"'{entry}' has a second hint, ':{hint}'.", "Keep one, or write two signatures.")
    if not (entry.is_integer or hint == ANY or (entry.kind == "pointer" and hint.value != ONE)):
        raise BuildError(
            f"'{entry}' cannot have the hint ':{hint}'.",
            "A multiple such as ':16' is for pointers and integers, and ':1' for integers. Remove it.",
        )
    return replace(entry, hint=hint)


def _unknown_type(name: str, entry: str) -> BuildError:
    c_names = {"float": "fp32", "double": "fp64", "half": "fp16", "int": "i32", "long": "i64", "bool": "i1"}
    fp8_names = {"fp8": "fp8e4nv", "float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5", "float8_e4m3fnuz": "fp8e4b8"}
    familiar = c_names | fp8_names | {dtype.triton_name: dtype.name for dtype in dtypes.ALL}
    near = did_you_mean(familiar.get(name.lower().rpartition(".")[2], name), dtypes.BY_NAME)
    return BuildError(
        f"unknown type '{shorten(name)}'" + (f" in '{shorten(entry)}'." if entry != name else "."),
        f"{near}Types: {', '.join(dtypes.BY_NAME)}.\n"
        f'A string constant needs quotes, and a type variable needs CHOICES "{shorten(name)}=fp16|bf16".',
    )
