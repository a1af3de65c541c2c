"""Turns a forked process into one where the user's files can be imported with no GPU."""

import importlib
import linecache
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import source_from_cache, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ..capsule import sources
from ..capsule.libraries import NATIVE_PACKAGES, is_library, is_library_file, top_level
from ..spec.archs import Arch
from ..support.locations import is_installed
from ..translation import unknown
from ..triton_api import launches, standin, versions
from . import child, effects, guards, torch_answers, variables
from .location import ImportContext, Location, pinned_files
from .mocks import MockLoader
from .statements import ModuleRun

# Each takes a second or more to import, so the parent imports it once for all its children.
SLOW_IMPORTS = ("torch", "torch._dynamo", "torch._inductor.compile_fx", "torch.distributed.tensor")
_RUN_BY_STATEMENT = "installed packages run a statement at a time"
# The system's own files. Projects do live in /usr/src and /dev/shm.
_NOT_INPUTS = re.compile(r"/(proc|sys|etc|dev(?!/shm/)|usr/(lib\w*|share))/")


class _StatementLoader(SourceFileLoader):
    """Reads the source every time: a .pyc can miss an edit, and would have to be written."""

    ignore_errors = False

    def exec_module(self, module: ModuleType) -> None:
        ModuleRun(module, self.path, ignore_errors=self.ignore_errors).run(self.get_data(self.path))


class _PackageAboveLoader(_StatementLoader):
    """A package above the kernel's file may import, say, the extension that this build is to make."""

    ignore_errors = True


class _TorchLoader(SourceFileLoader):
    """For a torch that only this process can find, through PYTHON_PATH."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        torch_answers.patch_real_torch()


class _InstalledLoader(SourceFileLoader):
    """Python's own, with its .pyc files, for as long as a package meets nothing unknown."""

    def exec_module(self, module: ModuleType) -> None:
        earlier = len(unknown.pending_reasons)
        try:
            super().exec_module(module)
        except ImportError:
            raise
        except Exception:
            child.retry(_RUN_BY_STATEMENT)
        finally:
            if len(unknown.pending_reasons) > earlier:
                child.retry(_RUN_BY_STATEMENT)


class Importer:
    def __init__(self, context: ImportContext, arch: Arch, needs: set[str]) -> None:
        self._wanted = ""
        self.fusion_before = versions.chosen_fp_fusion()
        self._mocked = context.mock_imports
        self._needs = needs
        self._pinned: dict[str, Path] = {}
        self._opened: set[str] = set()
        self._created: set[str] = set()
        self.variables = variables.Watch()
        self._folders = [folder for folder in (context.root, *context.python_path) if folder]
        self._stand_in_for_the_gpu(arch)
        self._prepare_imports()
        self._modules_before = set(sys.modules)
        languages = (name for name in sys.modules if name == "triton" or ".language" in name)
        self._unpatched = {n: dict(vars(sys.modules[n])) for n in languages if n.startswith("triton")}

    def _stand_in_for_the_gpu(self, arch: Arch) -> None:
        standin.set_target(arch)
        standin.activate_backend(arch)
        standin.active().card_property = unknown.card_property
        launches.prevent(torch_answers.refuse_gpu_work)
        torch_answers.patch_real_torch()
        guards.install()

    def _prepare_imports(self) -> None:
        sys.dont_write_bytecode = True
        own_folders = [folder for folder in self._folders if not is_installed(folder + os.sep)]
        sys.path[:0] = own_folders
        sys.path += self._folders
        importlib.invalidate_caches()
        linecache.clearcache()
        here = {found.name for found in pkgutil.iter_modules(own_folders)}
        for name, module in list(sys.modules.items()):
            if (name.partition(".")[0] in here and not is_library(module)) or self._is_mocked(name):
                del sys.modules[name]
        for finder in sys.meta_path:
            if getattr(finder, "rebuild_flag", False):  # scikit-build-core's would start a build inside this one
                vars(finder)["rebuild_flag"] = False
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._note)

    def mock(self, name: str) -> None:
        self._mocked = (*self._mocked, name)

    def _is_mocked(self, name: str) -> bool:
        return any(name == mocked or name.startswith(f"{mocked}.") for mocked in self._mocked)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "compile" and isinstance(arguments[0], str | bytes) and arguments[1] not in (None, "<unknown>"):
            sources.remember(os.fsdecode(arguments[1]), arguments[0])
        elif event == "open" and isinstance(arguments[0], str | os.PathLike):
            with suppress(OSError):  # the working directory may be gone
                path = os.path.abspath(arguments[0])
                if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
                    self._opened.add(path)
                elif not os.path.exists(path):
                    self._created.add(path)

    def is_input(self, file: str) -> bool:
        """False for the file of generated code, which the import makes itself, if at all."""
        return file not in self._created and os.path.isfile(file)

    def import_module(self, location: Location) -> ModuleType:
        self._aim_at(location)
        sys.argv = [location.file or location.module]
        if location.file:
            sys.path.append(os.path.dirname(location.file))  # a script in a package may import its neighbours
        return importlib.import_module(location.module)

    def import_package_above(self, location: Location) -> None:
        self._aim_at(location)
        with suppress(Exception, SystemExit):  # each module then reports it
            importlib.import_module(location.shared_package)

    def _aim_at(self, location: Location) -> None:
        self._wanted = location.module
        self._pinned = pinned_files(location)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if self._is_mocked(name):
            return ModuleSpec(name, MockLoader(), is_package=True)
        spec = self._pinned_spec(name) if name in self._pinned else self._ordinary_spec(name, path)
        if spec is None and any(mocked.startswith(f"{name}.") for mocked in self._mocked):
            return ModuleSpec(name, None, is_package=True)
        if spec is None or type(spec.loader) is not SourceFileLoader or is_library_file(spec.loader.path):
            return spec
        spec.loader = self._loader(name, spec.loader.path)
        return spec

    def _loader(self, name: str, file: str) -> SourceFileLoader:
        if name.partition(".")[0] in NATIVE_PACKAGES:
            if name in SLOW_IMPORTS and name not in self._needs:
                child.retry(name)
            return _TorchLoader(name, file) if name == "torch" else SourceFileLoader(name, file)
        if self._wanted.startswith(f"{name}."):
            return _PackageAboveLoader(name, file)
        if is_installed(file) and not self._may_meet_unknowns(file):
            return SourceFileLoader(name, file)
        if is_installed(file) and not self._mocked and _RUN_BY_STATEMENT not in self._needs:
            return _InstalledLoader(name, file)
        return _StatementLoader(name, file)

    def _may_meet_unknowns(self, file: str) -> bool:
        package = self._wanted.partition(".")[0]
        if f"-packages/{package}/" in file:
            return True
        source = Path(file).read_bytes()
        return any(word.partition(".")[0].encode() in source for word in ("triton", *self._mocked))

    def _pinned_spec(self, name: str) -> ModuleSpec | None:
        path = self._pinned[name]
        file = path / "__init__.py" if path.is_dir() else path
        if file.is_file():
            return spec_from_file_location(name, file, loader=SourceFileLoader(name, str(file)))
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(path)]
        return spec

    def _ordinary_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        if name not in sys.stdlib_module_names:
            # Before any editable install's finder, which may stand for another checkout of the package.
            own = self._folders if path is None else path if any(map(self._is_in_our_folders, path)) else []
            if (spec := PathFinder.find_spec(name, own)) and spec.loader:
                return spec
        finders = (finder for finder in sys.meta_path if finder is not self)
        return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)

    def _is_in_our_folders(self, path: str) -> bool:
        return any(Path(path).is_relative_to(folder) for folder in self._folders)

    def require_known(self, value: object, where: str) -> None:
        unknown.require_known(value, where)

    def is_patched(self, module: ModuleType, name: str) -> bool:
        before, value = self._unpatched.get(module.__name__), vars(module).get(name)
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}"
        return before is not None and value is not before.get(name) and not is_submodule

    def files_holding(self, name: str, value: object) -> set[str]:
        return {scope["__file__"] for scope in effects.module_scopes if scope.get(name) is value}

    def files_read(self) -> set[str]:
        """The modules and data files that the user's code has read so far."""
        files, native = set(), set()
        for name in sys.modules.keys() - self._modules_before:
            module = sys.modules[name]
            is_listed = isinstance(module, ModuleType) and name.partition(".")[0] not in NATIVE_PACKAGES
            if is_listed and not is_library(module):
                files.add(vars(module).get("__file__"))
                imported = (value for value in vars(module).values() if type(value) is ModuleType)
                native |= {top_level(value) for value in imported}.intersection(NATIVE_PACKAGES)
        files |= {getattr(sys.modules.get(package), "__file__", None) for package in native}
        files |= set(map(input_behind, self._opened))
        return {file for file in files if isinstance(file, str) and os.path.isfile(file)}


def input_behind(opened: str) -> str | None:
    """The user's file that was read by opening this one, if there is one."""
    if is_installed(opened) or is_library_file(opened) or _NOT_INPUTS.match(opened):
        return None
    if opened.endswith(".pyc"):  # a module that is loaded by its path is not in sys.modules
        with suppress(ValueError):
            return source_from_cache(opened)
    return opened
