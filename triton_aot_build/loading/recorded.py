"""What loading does for serving: it finds a kernel that only a profile names, and takes any kernel's fingerprint."""

import ast
import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import triton.language as tl

from ..model.facts import Facts, LoadRequest
from ..runtime.serving.fingerprint import Fingerprint, Indescribable, spell
from ..support.errors import BuildError, shorten
from ..translation import unknown
from ..triton_api import launches
from .schedule import load_each
from .wrappers import layers_of


def load_all(requests: Sequence[LoadRequest]) -> list[tuple[int, str, Facts | BuildError]]:
    return list(load_each(requests))


def kernels_named(name: str, scope: dict[str, Any]) -> dict[str, Any]:
    """The jit functions that were defined under `name`, by the global, class or table that holds each now."""
    values: dict[str, Any] = {name: scope.get(name)} | scope
    for holder, value in list(values.items()):
        if issubclass(type(value), type) and value.__module__ == scope.get("__name__"):
            values |= {f"{holder}.{key}": getattr(value, key, None) for key in list(vars(value))}
    for holder, value in list(values.items()):
        if type(value) in (dict, list, tuple):
            items = list(value.items() if type(value) is dict else enumerate(value))
            values |= {f"{holder}[{key!r}]": each for key, each in items if type(key) in (str, int)}
            values |= {f"{holder}[#{at}]": each for at, (key, each) in enumerate(items) if type(key) not in (str, int)}
    functions = {place: layers[-1] for place, value in values.items() if (layers := layers_of(value))}
    return {place: function for place, function in functions.items() if function.__name__ == name}


def find_function(module: ModuleType, name: str, found_as: str) -> Any:
    """`found_as` is what the profile says: a place of `kernels_named`, the call that defines the kernel, or nothing."""
    file = getattr(module, "__file__", None) or module.__name__
    made = _made_by(found_as, module) if found_as.endswith(")") else []
    held = kernels_named(name, vars(module))
    functions = [each for each in made if each.__name__ == name] or list(held.values())
    if functions:  # should it be another one, its fingerprint keeps it from being served
        return held.get(found_as, functions[0])
    unknown.require_known(vars(module).get(name), f"'{name}' in {file}")
    raise BuildError(
        f"importing {file} defines no kernel '{name}'.",
        "Define it at the top level, outside `if __name__ == '__main__'`, or in a function that only makes kernels "
        "and takes constants. Then record again.",
    )


@cache
def _made_by(call: str, module: ModuleType) -> list[Any]:
    """The jit functions that a call of one of the module's functions defines."""
    made: list[Any] = []
    try:
        match ast.parse(call, mode="eval").body:
            case ast.Call(ast.Name(name), arguments, keywords) if _defines_kernels(vars(module).get(name), module):
                given = [_value(each, module) for each in arguments]
                named = {str(each.arg): _value(each.value, module) for each in keywords}
                with launches.watching_definitions(lambda function, frame: made.append(function)):
                    inspect.unwrap(vars(module)[name])(*given, **named)
    except Exception as error:
        cause = f"it is made by {shorten(call)}, which raised {type(error).__name__}: {shorten(str(error))}."
        raise BuildError(cause, "Run triton-aot record again, or define the kernel at the top level.") from None
    return made


def _defines_kernels(value: Any, module: ModuleType) -> bool:
    """A profile may have us call nothing else."""
    function = inspect.unwrap(value)
    return (
        type(function) is FunctionType and function.__globals__ is vars(module) and "jit" in function.__code__.co_names
    )


def _value(node: ast.expr, module: ModuleType) -> Any:
    match node:
        case ast.Name(name):
            return vars(module)[name]
        case ast.Tuple(items):
            return tuple(_value(item, module) for item in items)
        case ast.Attribute(ast.Name("tl"), name):
            return getattr(tl, name)
        case ast.Call(ast.Attribute(ast.Name("tl"), "constexpr"), [value]):
            return tl.constexpr(_value(value, module))
    return ast.literal_eval(node)


def fingerprint_fields(function: Any, named: Mapping[str, object]) -> dict[str, Any]:
    """The fields of `Facts` that serving compares with what it meets at run time."""
    try:
        texts = {f"@{name}": spell(value) for name, value in named.items()}
        return {"fingerprint": Fingerprint(function).parts, "named_texts": texts}
    except Indescribable as error:
        return {"incomparable": str(error)}
    except (Exception, unknown.Undecidable):  # a user's __repr__, say; a library can still hold the kernel
        return {"incomparable": "a value that the build cannot read"}
