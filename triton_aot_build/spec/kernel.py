"""A kernel's declaration, as the user wrote it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import TypeAlias

Strings: TypeAlias = str | Sequence[str]
File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Kernel:
    """The keywords of CMake's `triton_add_kernel`, in lower case. One string stands for a list of one."""

    name: str
    _: KW_ONLY
    source: File | None = None
    module: str | None = None
    kernel: str | None = None
    signature: Strings = ()
    grid: str | None = None
    num_warps: int | str | None = None
    num_stages: int | str | None = None
    num_ctas: int | str | None = None
    options: Strings = ()
    configs: Strings = ()
    choices: Strings = ()
    heuristics: Strings = ()
    where: Strings = ()
    extra_args: Strings = ()
    sizes: Strings = ()
    profile: File | None = None
    select: str | None = None
    ignore_hooks: bool = False
    max_variants: int | str | None = None
    archs: Strings = ()
    python_path: File | Sequence[File] = ()
    mock_imports: Strings = ()
    depends: File | Sequence[File] = ()
