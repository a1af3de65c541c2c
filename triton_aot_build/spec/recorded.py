"""A declaration of every kernel in a profile, as the user wrote it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from .kernel import File, Strings


@dataclass(frozen=True)
class RecordedKernels:
    """The keywords of CMake's `triton_add_recorded_kernels`, in lower case. One string stands for a list of one."""

    name: str
    _: KW_ONLY
    profile: File | None = None
    include: Strings = ()
    exclude: Strings = ()
    strict: bool = False
    archs: Strings = ()
    python_path: File | Sequence[File] = ()
    mock_imports: Strings = ()
    depends: File | Sequence[File] = ()
