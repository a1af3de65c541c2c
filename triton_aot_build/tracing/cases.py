"""A function's cases: one for each combination of choices and optional arguments that WHERE leaves."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy
from torch.utils._sympy.functions import PythonMod

from ..model.host_expressions import conjuncts
from ..planning.function_binding import Binding
from ..planning.interface import ABSENT
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.constants import Constant, parse_constant, spell
from ..spec.dtypes import BY_NAME, DType
from ..spec.function_declaration import FunctionDeclaration
from ..spec.library_record import GIVEN
from ..spec.signature import Fixed, Runtime, Tensor, leaves, runtime_arguments
from ..spec.tensors import strides_of, tensors_in
from ..support.errors import BuildError, shorten
from . import samples, symbols
from .knowledge import Knowledge
from .symbols import Expr, Sample

_MAX_CASES = 4096


@dataclass(frozen=True)
class Case:
    selection: dict[str, str]
    constants: dict[str, Constant]  # the choices, the signature's constants, and None for each absent argument
    symbols: dict[str, Expr]  # by their names in expressions
    known: Knowledge
    sample: Sample

    def dtype(self, entry: Runtime) -> DType:
        dtype = entry.dtype or self.constants[entry.element]
        assert isinstance(dtype, DType)
        return dtype

    def count(self, text: str) -> Expr:
        """An extent or a stride of a tensor."""
        try:
            return symbols.from_syntax(expressions.fold(expressions.parse(text), self.constants), self.symbols)
        except LookupError:
            fix = "Use +, -, *, //, %, cdiv, min and max, or give it a name of its own."
            raise BuildError(f"SIGNATURE: cannot trace the extent '{shorten(text)}'.", fix) from None


def cases_of(declaration: FunctionDeclaration, binding: Binding, arch: Arch) -> Iterator[Case]:
    arguments = runtime_arguments(binding.entries)
    selectors = {name: [ABSENT, GIVEN] for name, entry in arguments.items() if entry.optional}
    selectors |= {name: list(map(spell, choice.values)) for name, choice in declaration.choices.items()}
    if (count := math.prod(map(len, selectors.values()))) > _MAX_CASES:
        raise BuildError(
            f"its choices and optional arguments make {count} cases; the limit is {_MAX_CASES}.",
            "Fix some of them in SIGNATURE.",
        )
    every = (leaf for name, entry in binding.entries.items() for leaf in leaves(name, entry))
    fixed = {name: parse_constant(leaf.text) for name, leaf in every if isinstance(leaf, Fixed)} | {"arch": arch.value}
    for values in itertools.product(*selectors.values()):
        selection = dict(zip(selectors, values, strict=True))
        constants = fixed | {name: parse_constant(text) for name, text in selection.items() if text != GIVEN}
        constants |= {expressions.given(name): True for name in arguments if name not in constants}
        if case := _case(declaration, binding, selection, constants):
            yield case


def _case(
    declaration: FunctionDeclaration, binding: Binding, selection: dict[str, str], constants: dict[str, Constant]
) -> Case | None:
    case = Case(selection, constants, {name: symbols.size(name) for name in binding.sizes}, Knowledge(), {})
    given = {name: entry for name, entry in runtime_arguments(binding.entries).items() if name not in constants}
    counts = [text for each in tensors_in(dict(given)).values() for text in (*each.shape, *strides_of(each))]
    case.symbols["num_sms"] = symbols.NUM_SMS
    constraints = [symbols.NUM_SMS >= 1]
    for name, entry in given.items():
        dtype = case.dtype(entry)
        if isinstance(entry, Tensor):
            constants[f"{name}.dtype"] = dtype
            symbol = case.symbols[f"{name}.data_ptr()"] = symbols.size(f"{name}.data_ptr()")
        elif dtype.is_float:
            symbol = case.symbols[name] = symbols.real(name)
        else:
            is_signed = dtype.name[0] == "i" and dtype.is_integer
            symbol = case.symbols[name] = (symbols.integer if is_signed and name not in counts else symbols.size)(name)
            bits = min(8 * dtype.size - is_signed, 63) if dtype is not BY_NAME["i1"] else 1
            constraints += [symbol >= -(1 << bits), symbol <= (1 << bits) - 1]
        if entry.promise:
            constraints.append(
                sympy.Eq(symbol, 1) if entry.promise == 1 else sympy.Eq(PythonMod(symbol, entry.promise), 0)
            )
    constraints += [case.count(text) >= 0 for text in counts]
    for text in declaration.where:
        for term in conjuncts(expressions.fold_condition(expressions.parse(text), constants)):
            with suppress(LookupError):  # the library checks it all the same
                constraints.append(symbols.truth_of(symbols.from_syntax(term, case.symbols)))
    if sympy.false in constraints:
        return None
    known = case.known
    for constraint in constraints:
        known = known if constraint == sympy.true else known.assuming(constraint, True)
    sample = samples.first_sample(list(case.symbols.values()), known)
    return None if sample is None else Case(selection, constants, case.symbols, known, sample)
