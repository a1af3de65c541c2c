"""A function's declaration, as the user wrote it. A function is the Python that allocates and launches kernels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from .kernel import File, Strings


@dataclass(frozen=True)
class Function:
    """The keywords of CMake's `triton_add_function`, in lower case. One string stands for a list of one."""

    name: str
    _: KW_ONLY
    source: File | None = None
    module: str | None = None
    function: str | None = None
    signature: Strings = ()
    returns: Strings = ()
    writes: Strings = ()
    choices: Strings = ()
    where: Strings = ()
    profile: File | None = None
    select: str | None = None
    max_variants: int | str | None = None
    archs: Strings = ()
    python_path: File | Sequence[File] = ()
    mock_imports: Strings = ()
    depends: File | Sequence[File] = ()
