"""A library of kernels: what every front end makes, and every step starts from."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..support.errors import about
from .archs import Arch, Vendor
from .c_names import check_library_names
from .declaration import Declaration, declare
from .function import Function
from .function_declaration import FunctionDeclaration, declare_function
from .kernel import Kernel
from .kinds import KINDS, Declared
from .recorded import RecordedKernels
from .recorded_declaration import RecordedDeclaration, declare_recorded
from .settings import Settings


@dataclass(frozen=True)
class Library:
    target: str
    prefix: str
    kernels: tuple[tuple[Kernel, Path], ...]  # each with the folder that its relative paths start at
    archs: tuple[Arch, ...]
    settings: Settings
    exported: bool  # the API is visible outside the binary that holds it
    python_module: bool = False  # it is also a Python extension, named as the target
    functions: tuple[tuple[Function, Path], ...] = ()
    recorded: tuple[tuple[RecordedKernels, Path], ...] = ()

    @staticmethod
    def holding(declared: Sequence[tuple[Declared, Path]], **fields: Any) -> "Library":
        """Sorts declarations of any kind into their fields."""
        for kind in KINDS.values():
            fields[kind.field] = tuple(pair for pair in declared if isinstance(pair[0], kind.written))
        return Library(**fields)

    @property
    def vendor(self) -> Vendor:
        return self.archs[0].vendor

    def declarations(self) -> list[Declaration]:
        """Of the kernels."""
        declarations = [declare(kernel, folder) for kernel, folder in self.kernels]
        functions = [function.name for function, _ in self.functions]
        with about(f"triton_link_kernels({self.target})"):
            check_library_names(self.prefix, [declaration.name for declaration in declarations], functions)
        return declarations

    def function_declarations(self) -> list[FunctionDeclaration]:
        return [declare_function(function, folder) for function, folder in self.functions]

    def recorded_declarations(self) -> list[RecordedDeclaration]:
        return [each for written, folder in self.recorded for each in declare_recorded(written, folder, self.archs)]

    @cached_property
    def every_declaration(self) -> tuple[Declaration, ...]:
        return (*self.declarations(), *self.function_declarations(), *self.recorded_declarations())

    def depends(self) -> list[str]:
        return list(dict.fromkeys(path for each in self.every_declaration for path in each.depends))

    def python_path(self) -> list[str]:
        return [folder for each in self.every_declaration for folder in each.python_path]

    def archs_of(self, declaration: Declaration) -> tuple[Arch, ...]:
        wanted = {arch.name for arch in declaration.archs}
        return tuple(arch for arch in self.archs if not wanted or arch.name in wanted)

    def archs_in_use(self) -> tuple[Arch, ...]:
        """Without those that every declaration's own ARCHS leaves out."""
        return tuple(arch for arch in self.archs if any(arch in self.archs_of(each) for each in self.every_declaration))

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=os.fspath, indent=1)

    @staticmethod
    def from_json(text: bytes) -> "Library":
        data = json.loads(text)
        for kind in KINDS.values():
            data[kind.field] = tuple((kind.written(**each), Path(folder)) for each, folder in data.get(kind.field, ()))
        data["archs"] = tuple(Arch(**arch) for arch in data["archs"])
        data["settings"] = Settings(**data["settings"])
        return Library(**data)
