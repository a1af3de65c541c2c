"""Lets the libraries of one project share the import of a kernel file.

What an import gave is kept in the project's build folder, for as long as its files, the compiler and the environment
stay the same. A library that finds its kernels there starts no Triton.
"""

import ast
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..execution.process import Worker
from ..execution.toolchain import Toolchain, package_digests
from ..model.facts import Facts, LoadRequest
from ..model.jobs import Option
from ..spec.archs import Arch
from ..spec.settings import Settings
from ..support import records
from ..support.files import digest, write_whole
from . import file_clock
from .neighbours import Neighbours
from .variables import environment_digest

_LOADER = "triton_aot_build.loading"  # named, not imported, since it imports Triton


@dataclass(frozen=True)
class _Kernel:
    request: LoadRequest
    facts: dict[str, Facts]  # by architecture


@dataclass(frozen=True)
class _Import:
    conditions: str  # a hash of the compiler, the settings and the environment
    inputs: dict[str, str]  # the SHA-256 of each file that was read
    variables: tuple[str, ...]  # the names that were read from the environment
    kernels: tuple[_Kernel, ...]
    neighbours: str  # of the inputs


class SharingWorker(Worker):
    """Answers from the project's earlier imports where it can, and only otherwise starts a process."""

    def __init__(
        self,
        settings: Settings,
        scratch_parent: Path,
        may_start: bool,
        shared: Path,
        toolchain: Callable[[], Toolchain],
    ) -> None:
        super().__init__(settings, scratch_parent, may_start)
        self._shared = shared
        self._toolchain = toolchain
        self._assigned: Mapping[str, str | None] = {}
        self._has_assigned = False
        self._variables: set[str] = set()

    def warm_up(self) -> None:
        if not self._shared.exists():
            super().warm_up()

    def assign_variables(self, values: Mapping[str, str | None]) -> None:
        self._assigned, self._has_assigned = values, False

    def call(self, module: str, function: str, *arguments: object, timeout: float | None = None) -> Any:
        if not self._has_assigned:
            self._has_assigned = True
            super().assign_variables(self._assigned)
        return super().call(module, function, *arguments, timeout=timeout)

    def variables_read(self) -> dict[str, str | None]:
        earlier = {name: self._assigned.get(name, os.environ.get(name)) for name in sorted(self._variables)}
        return earlier | (super().variables_read() if self._has_assigned else {})

    def owns(self, path: str) -> bool:
        return self._has_assigned and super().owns(path)

    def backend_options(self, arch: Arch) -> dict[str, Option]:
        path = self._shared / f"options-{digest(f'{self._toolchain().identity} {arch}')[:32]}.json"
        with suppress(OSError, ValueError):
            return records.loads(dict[str, Option], path.read_bytes())
        options = super().backend_options(arch)
        write_whole(path, records.dumps(options))
        return options

    def load_kernels(self, requests: Sequence[LoadRequest]) -> list[dict[str, Facts]]:
        by_file: dict[Path, list[LoadRequest]] = {}
        for request in requests:
            by_file.setdefault(self._path_of(request), []).append(_unnamed(request))
        found: dict[LoadRequest, dict[str, Facts]] = {}
        to_import: dict[Path, list[LoadRequest]] = {}
        for path, wanted in by_file.items():
            earlier = _read(path)
            known = {kernel.request: kernel.facts for kernel in earlier.kernels} if earlier else {}
            if earlier and self._still_holds(earlier, wanted[0].python_path) and known.keys() >= set(wanted):
                found |= known
                self._variables.update(earlier.variables)
            else:
                # Libraries that CMake has yet to read may want the file's other kernels.
                others = [] if known.keys() >= set(wanted) else _all_kernels(wanted[0], known.values())
                to_import[path] = list(dict.fromkeys([*wanted, *known, *others]))
        if to_import:
            found |= self._import(to_import, [request for request in requests if _unnamed(request) not in found])
        return [found[_unnamed(request)] for request in requests]

    def _import(
        self, by_file: dict[Path, list[LoadRequest]], needed: list[LoadRequest]
    ) -> dict[LoadRequest, dict[str, Facts]]:
        unnamed = list(map(_unnamed, needed))
        optional = [request for requests in by_file.values() for request in requests if request not in unnamed]
        started = file_clock.now(self._shared / "started")
        results = self.call(_LOADER, "load_kernels", needed, optional)
        found = {request: facts for request, facts in zip([*unnamed, *optional], results, strict=True) if facts}
        variables = tuple(self.variables_read())
        for path, requests in by_file.items():
            kernels = tuple(_Kernel(request, found[request]) for request in requests if request in found)
            inputs = file_clock.digests({file for k in kernels for facts in k.facts.values() for file in facts.imports})
            if not any(self.owns(file) or file_clock.changed_since(file, started) for file in inputs):
                neighbours = Neighbours(inputs, requests[0].python_path).digest(loading_began=started)
                kept = _Import(self._conditions(variables), inputs, variables, kernels, neighbours)
                write_whole(path, records.dumps(kept))
        return found

    def _path_of(self, request: LoadRequest) -> Path:
        how = request.source, request.module, request.python_path, request.mock_imports, request.archs
        return self._shared / f"import-{digest(repr(how))[:32]}.json"

    def _conditions(self, variables: Iterable[str]) -> str:
        compiler = self._toolchain().identity, self._settings, package_digests()
        return digest(f"{compiler} {sorted(self._assigned.items())} {environment_digest(variables)}")

    def _still_holds(self, earlier: _Import, python_path: Iterable[str]) -> bool:
        return (
            earlier.conditions == self._conditions(earlier.variables)
            and file_clock.digests(earlier.inputs) == earlier.inputs
            and Neighbours(earlier.inputs, python_path).digest() == earlier.neighbours
        )


def _unnamed(request: LoadRequest) -> LoadRequest:
    """The declared name is only for messages."""
    return replace(request, name="")


def _read(path: Path) -> _Import | None:
    with suppress(OSError, ValueError):
        return records.loads(_Import, path.read_bytes())
    return None


def _all_kernels(like: LoadRequest, earlier: Iterable[dict[str, Facts]]) -> list[LoadRequest]:
    """Requests for each decorated function of the file, with and without CONFIGS. A wrong guess only costs time."""
    files = [like.source, *(facts.file for by_arch in earlier for facts in by_arch.values())]
    files += [f"{folder}/{like.module.replace('.', '/')}.py" for folder in (*like.python_path, *sys.path)]
    with suppress(OSError, SyntaxError, ValueError, RecursionError, StopIteration):
        statements = ast.parse(Path(next(filter(os.path.isfile, files))).read_bytes()).body
        names = [each.name for each in statements if isinstance(each, ast.FunctionDef) and each.decorator_list]
        return [replace(like, python_name=name, named=(), own_configs=own) for name in names for own in (False, True)]
    return []
