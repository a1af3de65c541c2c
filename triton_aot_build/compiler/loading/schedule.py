"""Which processes load which files, so that no import is paid for more often than it must be."""

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ...errors import BuildError, about
from ...spec.archs import Arch
from .. import standin
from ..facts import Facts, LoadRequest
from .child import Retry, run_in_child
from .location import Location, locate

Outcome = Facts | BuildError
Files = dict[Location, dict[int, LoadRequest]]  # each file's requests, by their position

# Keeps torch and numpy to one core, and from any GPU that the machine has.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "-1",
}


@dataclass
class _Loaded:
    """One file, for one architecture."""

    outcomes: dict[int, Outcome]
    depends_on_arch: bool


@dataclass
class _Family:
    """Files of one package, which one process imports before it forks for each of them."""

    files: Files = field(default_factory=dict)
    needs: set[str] = field(default_factory=set)  # what children have asked for with `retry`


def load_kernels(requests: Sequence[LoadRequest]) -> list[dict[str, Facts]]:
    """For each request, its facts by architecture. It may leave torch imported in this process."""
    found: list[dict[str, Facts]] = [{} for _ in requests]
    for index, arch, outcome in load_each(requests):
        if isinstance(outcome, BuildError):
            with about(f"triton_add_kernel({requests[index].name})"):
                raise outcome
        found[index][arch] = outcome
    return [{arch: by_arch[arch] for arch in r.archs} for r, by_arch in zip(requests, found, strict=True)]


def load_each(requests: Sequence[LoadRequest]) -> Iterator[tuple[int, str, Outcome]]:
    """Each request's position, an architecture, and the facts or the error, carrying on past errors."""
    importlib.import_module(".reading", __package__)  # and so Triton, once for all the children
    families: dict[object, _Family] = {}
    for index, request in enumerate(requests):
        try:
            location = locate(request)
        except BuildError as error:
            yield from ((index, arch, error) for arch in request.archs)
            continue
        family = families.setdefault((location.surroundings, location.shared_package or location), _Family())
        family.files.setdefault(location, {})[index] = request
    for family in families.values():
        yield from _load_family(family)


def _load_family(family: _Family) -> Iterator[tuple[int, str, Outcome]]:
    archs = dict.fromkeys(arch for file in family.files.values() for r in file.values() for arch in r.archs)
    for_any_arch: dict[tuple[int, str], Outcome] = {}  # by position and vendor
    for arch in map(Arch, archs):
        wanted: Files = {}
        for location, requests in family.files.items():
            for index, request in requests.items():
                if arch.name in request.archs and (index, arch.vendor) in for_any_arch:
                    yield index, arch.name, for_any_arch[index, arch.vendor]
                elif arch.name in request.archs:
                    wanted.setdefault(location, {})[index] = request
        for loaded in _load_with_retries(wanted, arch, family.needs) if wanted else ():
            for index, outcome in loaded.outcomes.items():
                if not loaded.depends_on_arch:
                    for_any_arch[index, arch.vendor] = outcome
                elif isinstance(outcome, BuildError):
                    outcome = BuildError(f"for {arch.label}, {outcome.cause}", outcome.fix)
                yield index, arch.name, outcome


def _load_with_retries(files: Files, arch: Arch, needs: set[str]) -> list[_Loaded]:
    while True:
        try:
            return _guarded(partial(_load_files, files, arch, needs), files)
        except Retry as retry:
            needs.add(retry.need)
            if retry.need.startswith("torch"):
                _import_for_children(retry.need)


def _import_for_children(module: str) -> None:
    before = dict(os.environ)
    os.environ.update(_ENVIRONMENT)
    with suppress(Exception):  # the child then meets the same error, at the user's line
        importlib.import_module(module)
    os.environ.clear()
    os.environ.update(before)


def _guarded(work: Callable[[], list[_Loaded]], files: Files) -> list[_Loaded]:
    first = next(iter(files))
    try:
        return run_in_child(work, first.shared_package if len(files) > 1 else first.file or first.module)
    except BuildError as error:
        return [_Loaded(dict.fromkeys(requests, error), False) for requests in files.values()]


def _load_files(files: Files, arch: Arch, needs: set[str]) -> list[_Loaded]:
    from .importer import Importer
    from .reading import read_kernels

    def load(location: Location) -> list[_Loaded]:
        return [_Loaded(read_kernels(importer, location, files[location]), standin.active().asked)]

    os.environ.update(_ENVIRONMENT)
    first = next(iter(files))
    importer = Importer(first.surroundings, arch, needs)
    if len(files) == 1:
        return load(first)
    importer.import_package_above(first)
    return [one for file in files for one in _guarded(partial(load, file), {file: files[file]})]
