"""SIZES: how much memory lies behind a pointer, so that tuning can zero or restore it."""

import ast
from collections.abc import Mapping

from ..model.facts import Facts
from ..model.manifest import Interface
from ..spec.constants import Constant
from ..spec.declaration import Declaration
from ..spec.expressions import fold
from ..spec.signature import Entry, Runtime, runtime_arguments
from ..support.errors import BuildError, about, choose_from
from .scope import Scope


def sized_pointers(declaration: Declaration, facts: Facts, arguments: Mapping[str, Runtime]) -> tuple[str, ...]:
    """The pointers in SIZES that tuning zeroes or restores."""
    pointers = [name for name, entry in arguments.items() if entry.kind == "pointer"]
    for name in declaration.sizes:
        if name not in pointers:
            raise BuildError(
                f"SIZES names '{name}', which is no pointer argument.", choose_from(name, pointers, "Pointers")
            )
    return tuple(name for name in declaration.sizes if not is_left_alone(name, facts, arguments))


def is_left_alone(name: str, facts: Facts, arguments: Mapping[str, Runtime]) -> bool:
    """Whether it is a const pointer, which tuning has no need to restore."""
    return name in arguments and arguments[name].const and name not in facts.zeroed


def sizes_in_bytes(
    sizes: Mapping[str, ast.expr], entries: dict[str, Entry], known: Mapping[str, Constant], scope: Scope
) -> tuple[str, ...]:
    """What is left for C to evaluate, in one instance. A pointer that is None there has no bytes."""
    arguments, texts = runtime_arguments(entries), []
    for name, elements in sizes.items():
        dtype = arguments[name].dtype if name in arguments else None
        with about(f"SIZES: '{name}'"):
            left = fold(elements, known) if dtype else ast.Constant(0)
            scope.check_run_time(left)
        texts.append(ast.unparse(ast.BinOp(left, ast.Mult(), ast.Constant(dtype.size if dtype else 0))))
    return tuple(texts)


def notices_about_sizes(interface: Interface) -> list[str]:
    passed = {argument.name for argument in interface.arguments}
    missing = [name for name in interface.updated_in_place if name in passed and name not in interface.sized]
    if not missing or len(interface.algos) == 1:
        return []
    entries = " ".join(f'"{name}=<elements>"' for name in missing)
    addition = f"{entries} to SIZES" if interface.sized else f"SIZES {entries}"
    return [
        f"unlike the JIT, _tune cannot reset or restore {', '.join(missing)}. Add {addition}, or tune on spare memory."
    ]
