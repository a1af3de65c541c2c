"""The kinds of thing that a library can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from .declaration import declare
from .function import Function
from .function_declaration import declare_function
from .kernel import Kernel
from .recorded import RecordedKernels
from .recorded_declaration import declare_recorded

Declared: TypeAlias = Kernel | Function | RecordedKernels


@dataclass(frozen=True)
class Kind:
    written: type[Declared]  # its fields are the keywords
    declare: Callable[[Any, Path], object]  # parses one
    field: str  # of `Library`


# By the end of the CMake command's name: triton_add_<kind>.
KINDS = {
    "kernel": Kind(Kernel, declare, "kernels"),
    "function": Kind(Function, declare_function, "functions"),
    "recorded_kernels": Kind(RecordedKernels, declare_recorded, "recorded"),
}
