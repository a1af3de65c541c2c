"""The private side of Triton's compiler: its options, its errors, and what it reports. Only workers import this."""

import traceback
from typing import Any

import triton
import triton.runtime.cache
from triton.compiler import make_backend
from triton.compiler.errors import CompilationError

from ..spec.archs import Arch
from ..support.errors import BuildError
from . import standin, versions


def skip_installation_hash() -> None:
    """Saves the time that Triton takes to hash its whole installation, for a cache that we do not use."""
    triton.runtime.cache.triton_key = lambda: ""


def default_options(arch: Arch) -> Any:
    """The back end's dataclass of options."""
    return make_backend(standin.gpu_target(arch)).parse_options({})


def ptxas_major_version(arch: Arch) -> int:
    from triton.backends.nvidia.compiler import get_ptxas

    return int(get_ptxas(arch.value).version.split(".")[0])


class Metadata:
    """What Triton says of a compiled kernel. A field that is missing must not pass for zero."""

    def __init__(self, metadata: Any, arch: Arch) -> None:
        not_on_this_vendor: dict[str, object] = {}
        if arch.vendor == "hip":
            not_on_this_vendor = {"tmem_size": 0, "launch_pdl": False}
            if not versions.amd_has_global_scratch():
                not_on_this_vendor |= {"global_scratch_size": 0, "global_scratch_align": 1}
        self._fields = not_on_this_vendor | metadata._asdict()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise BuildError(
                f"Triton {triton.__version__} does not report its '{name}', which a launch depends on.",
                "Use a Triton that this release of triton-aot-build supports, or upgrade triton-aot-build.",
            )
        return self._fields[name]


def message_of(error: BaseException) -> str:
    """An error's text, without the source that Triton quotes in it."""
    return str(error.error_message or "" if isinstance(error, CompilationError) else error)


def source_lines(chain: list[BaseException]) -> list[str]:
    """The line that the code generator was at in each jit function, outermost first."""
    places: dict[int, str] = {}
    for error in chain:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            generator, node = frame.f_locals.get("self"), frame.f_locals.get("node")
            if type(generator).__name__ == "CodeGenerator" and generator and hasattr(node, "lineno"):
                number = getattr(node, "lineno", 1)
                text = generator.jit_fn.src.splitlines()[number - 1 : number]
                places[id(generator)] = (
                    f"{generator.file_name}:{generator.begin_line + number}: {''.join(text).strip()}"
                )
    return list(places.values())
