"""Serves `kernel[grid](...)` from built images. Each Python module embeds these files as text.

The C in `python/serve*.c` handles every launch that is like an earlier one. The first of its kind comes here, where
Triton's own binder says what the JIT would compile, and the catalog says whether that was built.

This code runs beside whichever Triton the user has, so it keeps its own knowledge of Triton's private names.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_sources: dict[str, str] = {}  # the text of each file, which the extension module puts here


class _EmbeddedFiles:
    """The finder and loader of this package's modules, where they are not files."""

    @classmethod
    def find_spec(cls, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, file = name.rpartition(".")
        return ModuleSpec(name, cls) if package == __name__ and file in _sources else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        file = module.__name__.rpartition(".")[2]
        exec(compile(_sources[file], f"{__name__}/{file}.py", "exec"), vars(module))


def import_embedded(file: str) -> ModuleType:
    """One of these files, or of those in the folder above, which are embedded beside them."""
    globals().setdefault("__path__", [])
    if _EmbeddedFiles not in sys.meta_path:
        sys.meta_path.append(_EmbeddedFiles)
    return importlib.import_module(f".{file}", __name__)
