"""The modules of MOCK_IMPORTS."""

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from ..translation.unknown import Reason, UnknownValue
from . import torch_answers

imported: set[str] = set()


class MockedName(UnknownValue, ModuleType):
    """A mocked module or any dotted name in it, since nothing tells the one from the other."""

    def __init__(self, name: str) -> None:
        ModuleType.__init__(self, name)
        fix = f"Install {name.partition('.')[0]} and take it out of MOCK_IMPORTS, or write the value out."
        UnknownValue.__init__(self, Reason(f"{name}, which MOCK_IMPORTS leaves unknown", fix))
        vars(self).update(torch_answers.for_module(name))

    def _attribute(self, name: str) -> object:
        return vars(self).setdefault(name, MockedName(f"{self.__name__}.{name}"))

    def __or__(self, other: object) -> object:
        return self if other is None else self._derive()  # the annotation `torch.Tensor | None`

    def __hash__(self) -> int:
        return id(self)  # for tables such as {torch.float16: tl.float16}


class MockLoader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        parent, _, name = spec.name.rpartition(".")
        known = getattr(sys.modules.get(parent), name, None)
        return known if isinstance(known, MockedName) else MockedName(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__all__"] = []
        imported.add(module.__name__)


def reason_if_mocked(distribution: str) -> Reason | None:
    """For a question about an installed package, such as its version."""
    name = distribution.replace("-", "_")
    spec = sys.modules[name].__spec__ if name in sys.modules else find_spec(name.partition(".")[0])
    return MockedName(name)._unknown_reason if spec and isinstance(spec.loader, MockLoader) else None
