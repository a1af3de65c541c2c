"""Makes a module's functions torch operators. Python modules embed this file as text.

It reads the descriptions that codegen/torch_operators.py writes.
"""

import json
import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

# What the expressions call. These keep a symbolic size symbolic; the rest make torch specialise on its value.
_FUNCTIONS: dict[str, Any] = {
    "min": lambda first, *rest: torch.sym_min(first, _FUNCTIONS["min"](*rest)) if rest else first,
    "max": lambda first, *rest: torch.sym_max(first, _FUNCTIONS["max"](*rest)) if rest else first,
    "cdiv": lambda a, b: (a + b - 1) // b,
    "int": lambda value: torch.sym_ite(value, 1, 0) if isinstance(value, torch.SymBool) else torch.sym_int(value),
    "float": torch.sym_float,
    "next_power_of_2": lambda n: 1 << (int(n) - 1).bit_length() if n > 0 else 0,
    "bit_length": lambda n: int(n).bit_length(),
    "floor_log2": lambda n: math.floor(math.log2(int(n))),
    "ceil_log2": lambda n: math.ceil(math.log2(int(n))),
    "floor": lambda value: torch.sym_float(math.floor(value)),
    "ceil": lambda value: torch.sym_float(math.ceil(value)),
    "fmin": torch.sym_min,
    "fmax": torch.sym_max,
    "fabs": abs,
    **{name: getattr(math, name) for name in ("pow", "sqrt", "exp", "log", "log2")},
}

_registered: dict[tuple[ModuleType, str], list[object]] = {}  # torch holds its operators only weakly


@dataclass(frozen=True)
class _Operator:
    name: str
    schema: str
    written: list[str]
    values: list[str]  # the name in expressions of each argument of the schema
    positional: list[Any]  # the module's function's arguments, as places in `values`. A list stands for a tuple
    keywords: dict[str, int]
    types: list[tuple[str, str]]  # a type variable, and a tensor that shows it
    sizes: list[tuple[str, str, int, bool]]  # a size, and a tensor, a dimension and whether its stride shows it
    unshown: dict[str, Any]  # the value of a size or type that no tensor shows
    selectors: list[tuple[str, bool]]  # a name, and whether only its being None selects the case
    # The selectors' values, and for each result its layouts: a condition, and None or a type, a shape and strides.
    cases: list[tuple[list[Any], list[list[Any]]]] | None  # None if the architectures disagree


def register(module: ModuleType, descriptions: str, namespace: str | None) -> None:
    library = json.loads(descriptions)
    namespace = library["prefix"] if namespace is None else namespace
    if not (namespace.isascii() and namespace.isidentifier()):
        raise ValueError(f"aot_register_torch(): the namespace {namespace!r} is not a name.")
    if (module, namespace) in _registered:
        return
    operators = [_Operator(**fields) for fields in library["operators"]]
    for operator in operators:
        if hasattr(getattr(torch.ops, namespace), operator.name):  # torch would silently replace it
            raise ValueError(
                f"aot_register_torch(): torch.ops.{namespace}.{operator.name} exists already. Pass another namespace."
            )
    _registered[module, namespace] = [_define(namespace, each, getattr(module, each.name)) for each in operators]


def _define(namespace: str, operator: _Operator, function: Any) -> object:
    def run(*args: Any) -> Any:
        args = _with_defaults(operator, args)
        keywords = {name: args[place] for name, place in operator.keywords.items()}
        return function(*_nested(operator.positional, args), **keywords)

    def fake(*args: Any) -> Any:
        results = _fake_results(operator, _with_defaults(operator, args))
        return results[0] if len(results) == 1 else tuple(results) or None

    name = f"{namespace}::{operator.name}"
    defined = torch.library.custom_op(name, run, mutates_args=operator.written, schema=operator.schema)
    defined.register_fake(fake)
    return defined


def _with_defaults(operator: _Operator, args: tuple[Any, ...]) -> tuple[Any, ...]:
    return args + (None,) * (len(operator.values) - len(args))


def _nested(places: list[Any], args: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(_nested(place, args) if isinstance(place, list) else args[place] for place in places)


class _Values(dict[str, Any]):
    """What each name of an expression stands for in one call."""

    def __init__(self, operator: _Operator, args: tuple[Any, ...]) -> None:
        super().__init__(zip(operator.values, args, strict=True))
        tensors = [each for each in args if isinstance(each, torch.Tensor)]
        self.device = tensors[0].device if tensors else torch.device("cuda", torch.cuda.current_device())
        for name, shown_by in operator.types:
            if self.get(name) is None and self[shown_by] is not None:
                self[name] = self[shown_by].dtype
        for name, shown_by, dimension, is_stride in operator.sizes:
            if self.get(name) is None and (tensor := self[shown_by]) is not None:
                self[name] = tensor.stride(dimension) if is_stride else tensor.size(dimension)
        self.update({name: value for name, value in operator.unshown.items() if self.get(name) is None})

    def __missing__(self, name: str) -> int:
        if name == "num_sms":
            return int(torch.cuda.get_device_properties(self.device).multi_processor_count)
        if name.endswith(".data_ptr()"):  # a fake tensor has none, and is taken to be aligned
            return 0
        raise KeyError(name)

    def evaluate(self, expression: str) -> Any:
        return eval(expression, {**_FUNCTIONS, "values": self})

    def selector(self, name: str, is_optional: bool) -> Any:
        value = self.get(name)
        if is_optional:
            return value is not None
        return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else value


def _fake_results(operator: _Operator, args: tuple[Any, ...]) -> list[Any]:
    if operator.cases is None:
        raise NotImplementedError(
            f"The results of {operator.name}() have other layouts on other architectures, so torch cannot trace it. "
            "Build it for one architecture."
        )
    values = _Values(operator, args)
    selection = [values.selector(*selector) for selector in operator.selectors]
    for selected, results in operator.cases:
        if selection == selected:
            return [_fake_result(operator, layouts, values) for layouts in results]
    chosen = ", ".join(f"{name}={values.get(name)}" for name, is_optional in operator.selectors if not is_optional)
    raise TypeError(f"{operator.name}() was not built for these types, choices or missing arguments. {chosen}")


def _fake_result(operator: _Operator, layouts: list[Any], values: _Values) -> Any:
    for condition, layout in layouts:
        if values.evaluate(condition):
            if layout is None:
                return None
            dtype, shape, strides = layout
            extents, steps = values.evaluate(shape), values.evaluate(strides)
            return torch.empty_strided(extents, steps, dtype=getattr(torch, dtype), device=values.device)
    raise ValueError(f"{operator.name}() refuses these sizes. Call it without tracing to see why.")
