"""What loading does for serving: it finds a kernel that only a profile names, and takes any kernel's fingerprint."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ..model.facts import Facts, LoadRequest
from ..runtime.serving.fingerprint import Fingerprint, Indescribable, spell
from ..spec.profile import is_a_call
from ..support.errors import BuildError
from ..translation import unknown
from .makers import made_by
from .schedule import load_each
from .wrappers import layers_of

_LONGEST_TABLE = 10_000  # a longer one holds data, and searching it would take seconds


def load_all(requests: Sequence[LoadRequest]) -> list[tuple[int, str, Facts | BuildError]]:
    return list(load_each(requests))


def kernels_named(name: str, scope: dict[str, Any]) -> dict[str, Any]:
    """The jit functions that were defined under `name`, by the global, class or table that holds each now."""
    values: dict[str, Any] = {name: scope.get(name)} | scope
    for holder, value in list(values.items()):
        if issubclass(type(value), type) and value.__module__ == scope.get("__name__"):
            values |= {f"{holder}.{key}": getattr(value, key, None) for key in list(vars(value))}
    for holder, value in list(values.items()):
        if type(value) in (dict, list, tuple) and len(value) <= _LONGEST_TABLE:
            items = list(value.items() if type(value) is dict else enumerate(value))
            values |= {f"{holder}[{key!r}]": each for key, each in items if type(key) in (str, int)}
            values |= {f"{holder}[#{at}]": each for at, (key, each) in enumerate(items) if type(key) not in (str, int)}
    functions = {place: layers[-1] for place, value in values.items() if (layers := layers_of(value))}
    return {place: function for place, function in functions.items() if function.__name__ == name}


def find_function(module: ModuleType, name: str, found_as: str) -> Any:
    """`found_as` is what the profile says: a place of `kernels_named`, the call that defines the kernel, or nothing."""
    file = getattr(module, "__file__", None) or module.__name__
    made = made_by(found_as, module) if is_a_call(found_as) else []
    held = kernels_named(name, vars(module))
    functions = [each for each in made if each.__name__ == name] or list(held.values())
    if functions:  # should it be another one, its fingerprint keeps it from being served
        return held.get(found_as, functions[0])
    unknown.require_known(vars(module).get(name), f"'{name}' in {file}")
    raise BuildError(
        f"importing {file} defines no kernel '{name}'.",
        "Define it at the top level, outside `if __name__ == '__main__'`, or in a function that only makes kernels "
        "and takes constants. Then record again, into a new file.",
    )


def fingerprint_fields(function: Any, named: Mapping[str, object]) -> dict[str, Any]:
    """The fields of `Facts` that serving compares with what it meets at run time."""
    try:
        texts = {f"@{name}": spell(value) for name, value in named.items()}
        return {"fingerprint": Fingerprint(function).parts, "named_texts": texts}
    except Indescribable as error:
        return {"incomparable": str(error)}
    except (Exception, unknown.Undecidable):  # a user's __repr__, say; a library can still hold the kernel
        return {"incomparable": "a value that the build cannot read"}
