"""What loading does for serving: it finds a kernel that only a profile names, and takes any kernel's fingerprint."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ..model.facts import Facts, LoadRequest
from ..runtime.serving.fingerprint import Fingerprint, Indescribable, spell
from ..support.errors import BuildError
from ..translation import unknown
from .schedule import load_each
from .wrappers import layers_of


def load_all(requests: Sequence[LoadRequest]) -> list[tuple[int, str, Facts | BuildError]]:
    return list(load_each(requests))


def find_function(module: ModuleType, name: str) -> Any:
    """The jit function that is defined under `name`, whichever global, class or table holds it now."""
    values: list[Any] = [vars(module).get(name), *vars(module).values()]
    classes = [each for each in values if type(each) is type and each.__module__ == module.__name__]
    values += [getattr(each, attribute, None) for each in classes for attribute in vars(each)]
    for table in [each for each in values if type(each) in (dict, list, tuple)]:
        values += table.values() if type(table) is dict else table
    for value in values:
        if (layers := layers_of(value)) and layers[-1].__name__ == name:
            return layers[-1]
    file = getattr(module, "__file__", None) or module.__name__
    unknown.require_known(values[0], f"'{name}' in {file}")
    raise BuildError(
        f"importing {file} defines no kernel '{name}'.",
        "One that is made inside a function, or under `if __name__ == '__main__'`, cannot be reached.",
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
