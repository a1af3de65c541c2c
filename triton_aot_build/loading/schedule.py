"""Which processes load which files, so that no import is paid for more often than it must be."""

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ..model.facts import Facts, LoadRequest
from ..spec.archs import Arch
from ..support.errors import BuildError, about
from ..support.locations import is_installed
from ..triton_api import standin
from . import failures, variables
from .child import Retry, run_in_child
from .location import Location, locate

if TYPE_CHECKING:
    from .importer import Importer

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
    variables: set[str] = field(default_factory=set)  # of the environment, that it read
    missing: list[str] = field(default_factory=list)  # modules, in the order that it met them


@dataclass
class _Family:
    """Files of one package, which one process imports before it forks for each of them."""

    files: Files = field(default_factory=dict)
    needs: set[str] = field(default_factory=set)  # what children have asked for with `retry`


def load_kernels(requests: Sequence[LoadRequest], optional: Sequence[LoadRequest] = ()) -> list[dict[str, Facts]]:
    """For each request, its facts by architecture. It may leave torch imported in this process.

    The results for `optional` follow. One of those that fails is empty.
    """
    every = [*requests, *(replace(each, for_others=True) for each in optional)]
    found: list[dict[str, Facts]] = [{} for _ in every]
    for index, arch, outcome in load_each(every):
        if not isinstance(outcome, BuildError):
            found[index][arch] = outcome
        elif index < len(requests):
            with about(f"triton_add_kernel({requests[index].name})"):
                raise outcome
    return [
        {arch.name: by_arch[arch.name] for arch in request.archs} if len(by_arch) == len(request.archs) else {}
        for request, by_arch in zip(every, found, strict=True)
    ]


def load_each(requests: Sequence[LoadRequest]) -> Iterator[tuple[int, str, Outcome]]:
    """Each request's position, an architecture, and the facts or the error, carrying on past errors."""
    importlib.import_module(".reading", __package__)  # and so Triton, once for all the children
    families: dict[object, _Family] = {}
    for index, request in enumerate(requests):
        try:
            location = locate(request)
        except BuildError as error:
            yield from ((index, arch.name, error) for arch in request.archs)
            continue
        family = families.setdefault((location.context, location.shared_package or location), _Family())
        family.files.setdefault(location, {})[index] = request
    for family in families.values():
        yield from _load_family(family)


def _load_family(family: _Family) -> Iterator[tuple[int, str, Outcome]]:
    archs = dict.fromkeys(arch for file in family.files.values() for r in file.values() for arch in r.archs)
    for_any_arch: dict[tuple[int, str], Outcome] = {}  # by position and vendor
    for arch in archs:
        wanted: Files = {}
        for location, requests in family.files.items():
            for index, request in requests.items():
                if arch in request.archs and (index, arch.vendor) in for_any_arch:
                    yield index, arch.name, for_any_arch[index, arch.vendor]
                elif arch in request.archs:
                    wanted.setdefault(location, {})[index] = request
        results = _load_with_retries(wanted, arch, family.needs) if wanted else []
        for (location, requests), loaded in zip(wanted.items(), results, strict=True):
            variables.read_by_children |= loaded.variables
            if loaded.missing:
                loaded.outcomes = _naming_all_missing(location, requests, loaded, arch, family.needs)
            for index, outcome in loaded.outcomes.items():
                if not loaded.depends_on_arch:
                    for_any_arch[index, arch.vendor] = outcome
                elif isinstance(outcome, BuildError):
                    outcome = BuildError(f"for {arch.label}, {outcome.cause}", outcome.fix)
                yield index, arch.name, outcome


def _naming_all_missing(
    location: Location, requests: dict[int, LoadRequest], failed: _Loaded, arch: Arch, needs: set[str]
) -> dict[int, Outcome]:
    """Tries the mocks that it will advise in a fresh process, as the user's next attempt would."""
    given, names, latest = location.context.mock_imports, list[str](), failed
    while new := [name for name in latest.missing if name not in names]:
        names += new
        mocked = replace(location, context=replace(location.context, mock_imports=(*given, *names)))
        (latest,) = _load_with_retries({mocked: requests}, arch, needs)
    first = next(iter(failed.outcomes.values()))  # a failed import is every kernel's outcome
    assert isinstance(first, failures.MissingModule)
    return {index: failures.with_all_missing(first, names, given, then) for index, then in latest.outcomes.items()}


def _load_with_retries(files: Files, arch: Arch, needs: set[str]) -> list[_Loaded]:
    while True:
        try:
            return _guarded(partial(_load_files, files, arch, needs), files)
        except Retry as retry:
            needs.add(retry.need)
            if retry.need.startswith("torch"):
                import_for_children(retry.need)


def import_for_children(module: str) -> None:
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

    def load(location: Location) -> list[_Loaded]:
        return [_load_file(importer, location, files[location])]

    os.environ.update(_ENVIRONMENT)
    first = next(iter(files))
    importer = Importer(first.context, arch, needs)
    if len(files) == 1:
        return load(first)
    importer.import_package_above(first)
    return [one for file in files for one in _guarded(partial(load, file), {file: files[file]})]


def _load_file(importer: "Importer", location: Location, requests: dict[int, LoadRequest]) -> _Loaded:
    from .reading import read_kernels

    outcomes = read_kernels(importer, location, requests)
    loaded = _Loaded(outcomes, standin.active().asked, importer.variables.names(importer.files_read()))
    for index, outcome in outcomes.items():
        if not isinstance(outcome, BuildError):
            imports = tuple(filter(importer.is_input, outcome.imports))
            notices = (*outcome.notices, *_left_out_notice(outcome))
            outcomes[index] = replace(outcome, imports=imports, notices=notices, warnings=_guess_warnings())
    # Going on in this process is quick, as what was imported stays so.
    latest = next(iter(outcomes.values()))
    while isinstance(latest, failures.MissingModule) and latest.name not in loaded.missing:
        loaded.missing.append(latest.name)
        importer.mock(latest.name)
        latest = next(iter(read_kernels(importer, location, requests).values()))
    return loaded


def _left_out_notice(facts: Facts) -> list[str]:
    """Of an installed package, it covers only the files that the kernel's code came from."""
    from .statements import left_out

    places = [
        f"{file}:{', '.join(map(str, sorted(lines)))}"
        for file, lines in left_out.items()
        if file in facts.sources or not is_installed(file)
    ]
    if not places:
        return []
    return [
        f"the build could not run the top-level statements at {'; '.join(places)}. "
        "Check that they change nothing that the kernel uses through globals(), exec, os.environ or a library."
    ]


def _guess_warnings() -> tuple[str, ...]:
    from .guards import guesses
    from .statements import left_out

    return tuple(
        f"{file}:{line} looks up or compares {reason.what}. "
        f"The build guesses that it matches nothing, so what follows from that line may be wrong. {reason.fix}"
        for file, line, reason in guesses
        if line not in left_out.get(file, ())
    )
