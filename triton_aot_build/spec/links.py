"""What `link_kernels` notes on an extension, for the build to read."""

from dataclasses import dataclass
from pathlib import Path

from .function import Function
from .kernel import Kernel, Strings
from .recorded import RecordedKernels

# Kept on the instance, since PyTorch's extension classes are functions that return a plain Extension.
_ATTRIBUTE = "_triton_aot_links"


@dataclass(frozen=True)
class Link:
    """One call of link_kernels. It is checked when it is built, where setuptools shows errors plainly."""

    kernels: tuple[Kernel | Function | RecordedKernels, ...]
    prefix: str | None
    archs: Strings
    root: Path
    python_module: bool = False


def add_link(extension: object, link: Link) -> None:
    setattr(extension, _ATTRIBUTE, (*links_of(extension), link))


def links_of(extension: object) -> tuple[Link, ...]:
    return getattr(extension, _ATTRIBUTE, ())
