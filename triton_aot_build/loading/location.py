"""Under which name, and with which search path, a kernel's file is imported."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from ..model.facts import LoadRequest
from ..support.errors import BuildError, did_you_mean
from ..support.locations import is_installed

_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from[ \t]+(\.+)", re.MULTILINE)


@dataclass(frozen=True)
class ImportContext:
    """All that decides what an import gives."""

    root: str  # the folder that holds the top-level module or package; empty for MODULE
    python_path: tuple[str, ...]
    mock_imports: tuple[str, ...]


@dataclass(frozen=True)
class Location:
    module: str
    file: str  # empty for MODULE
    context: ImportContext

    @property
    def shared_package(self) -> str:
        """A package above the module, which is worth importing once for all the modules in it."""
        return ".".join(self.module.split(".")[:-1][:2])


def locate(request: LoadRequest) -> Location:
    for name in request.mock_imports:
        if name in ("triton", "triton.language") or not all(map(str.isidentifier, name.split("."))):
            raise BuildError(f"MOCK_IMPORTS cannot mock '{name}'.", "Name modules other than Triton, such as torch.")
    if request.source:
        root, module = _name_of(Path(request.source), request.python_path)
    elif all(request.module.split(".")):
        root, module = "", request.module
    else:
        raise BuildError(f"MODULE '{request.module}' is not a module's name.", "Write it like package.kernels.")
    return Location(module, request.source, ImportContext(root, request.python_path, request.mock_imports))


def _name_of(file: Path, python_path: tuple[str, ...]) -> tuple[str, str]:
    try:
        levels = max(map(len, _RELATIVE_IMPORT.findall(file.read_bytes())), default=0)
    except OSError as error:
        near = did_you_mean(file.name, (other.name for other in file.parent.glob("*.py")))
        raise BuildError(f"cannot read {file}: {error.strerror}.", f"{near}Check SOURCE.") from None
    root, packages = file.parent, list[str]()
    while root.name and (len(packages) < levels or (root / "__init__.py").is_file()):
        root, packages = root.parent, [root.name, *packages]
    for entry in (*python_path, *filter(lambda entry: is_installed(entry + os.sep), sys.path)):
        if root.is_relative_to(entry) and all(map(str.isidentifier, root.relative_to(entry).parts)):
            root, packages = Path(entry), [*root.relative_to(entry).parts, *packages]  # namespace packages
            break
    # A name ends up in the symbols of helpers, so `01-add.py` needs another.
    parts = [_identifier(part) for part in (*packages, file.stem) if part != "__init__"]
    if parts[0] == "triton" or parts[0] == "__main__" or parts[0] in sys.stdlib_module_names:
        parts[0] += "_"
    return str(root), ".".join(parts)


def _identifier(name: str) -> str:
    return name if name.isidentifier() else re.sub(r"\W|^(?=\d)", "_", name)


def pinned_files(location: Location) -> dict[str, Path]:
    """The file or folder of the module and of each package above it, whatever else has their names."""
    if not location.file:
        return {}
    path, name, pinned = Path(location.file), location.module, {}
    if path.stem == "__init__":
        path = path.parent
    while name:
        pinned[name] = path
        path, name = path.parent, name.rpartition(".")[0]
    return pinned
