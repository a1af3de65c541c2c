"""One call of triton_link_kernels, from the JSON that CMake writes to the answer that it reads back."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...spec.c_names import check_library_names, symbols_of
from ...spec.kinds import KINDS, Declared
from ...spec.library import Library
from ...spec.settings import read_settings
from ...steps.architectures import choose_archs
from ...steps.configure import configure
from ...steps.folder import Folder
from ...support.errors import BuildError, about, choose_from
from ...support.files import digest, file_digest, write_if_changed
from .depfile import write_depfile
from .keywords import declared_from, defaults_from, parse_keywords

_LIBRARY_KINDS = ("SHARED", "STATIC", "PYTHON_MODULE")


def configure_library(request: dict[str, Any], warn: Callable[[str], None], may_import: bool) -> dict[str, object]:
    target, *words = request["arguments"]
    with about(f"triton_link_kernels({target})"):
        names = [kernel["arguments"][0] for kernel in request["kernels"]]
        keywords = parse_keywords(words, _LIBRARY_KINDS, ["PREFIX"], ["KERNELS", "ARCHS"], names)
        kind = _kind([kind for kind in _LIBRARY_KINDS if kind in keywords], request["existing_type"])
        if "KERNELS" not in keywords:
            raise BuildError("KERNELS is missing.", "List the kernels that triton_add_kernel declared.")
        declared = [_find(name, request) for names in keywords["KERNELS"] for name in names.split(";") if name]
        prefix = keywords.get("PREFIX", [target])[0]
        check_library_names(prefix, [])
        pyproject = Path(request["pyproject"]) if request["pyproject"] else None
        settings = read_settings(request["variables"], pyproject)
        archs = choose_archs(keywords.get("ARCHS", []), settings, warn, request["architecture_lists"])
    library = Library.holding(
        list(map(_declared_and_folder, declared)),
        target=target,
        prefix=prefix,
        archs=archs,
        settings=settings,
        exported=kind == "SHARED",
        python_module=kind == "PYTHON_MODULE",
    )
    folder = Folder.of(Path(request["binary_dir"]), target, prefix)
    # DEPENDS names files that an import reads unseen, so another library's import cannot be known to hold.
    shared = None if library.depends() else Path(request["shared_folder"])
    cache_note = configure(library, folder, warn, shared, may_import)
    write_if_changed(folder.outdated, "")
    listed = file_digest(folder.depfile)
    write_depfile(folder)
    if file_digest(folder.depfile) != listed:
        folder.spec.touch()  # with some CMake releases, Ninja reads a depfile only after its rule has run
    own = ([each.name for each, _ in declared] for declared in (library.kernels, library.functions))
    return {
        "kind": kind,
        "cache_note": cache_note,
        "prefix": prefix,
        "vendor": library.vendor,
        "archs": " ".join(map(str, library.archs_in_use() or archs)),
        "folder": str(folder.path),
        "symbols": "" if library.python_module else ";".join(symbols_of(prefix, *own)),
        "has_functions": bool(library.functions),
        "jobs": settings.jobs,
        "depends": ";".join(library.depends()),
        "kernel_files": ";".join(_shareable_files(library)),
        "linked": ";".join(f"{each['project']}::{each['arguments'][0]}" for each in declared),
    }


def _shareable_files(library: Library) -> list[str]:
    """A hash for each kernel file, unless the library has to wait for a generated file or does more than import."""
    if library.depends() or library.functions or library.recorded:
        return []
    return sorted({digest(each.source or each.module)[:16] for each in library.every_declaration})


def check_unlinked(kernels: list[dict[str, Any]]) -> None:
    for declared in kernels:
        KINDS[declared["kind"]].declare(*_declared_and_folder(declared))


def read_json(path: str) -> Any:
    # CMake leaves control characters, and bytes that are not UTF-8, as they are.
    return json.loads(Path(path).read_text(encoding="utf-8", errors="surrogateescape"), strict=False)


def _declared_and_folder(declared: dict[str, Any]) -> tuple[Declared, Path]:
    given, defaults = declared.get("defaults"), {}
    if given and given["project"] == declared["project"] and declared["kind"] in ("kernel", "function"):
        defaults = defaults_from(given["arguments"], Path(given["source_dir"]))
    return declared_from(declared["kind"], declared["arguments"], defaults), Path(declared["source_dir"])


def _kind(written: list[str], existing_type: str) -> str:
    existing = existing_type.removesuffix("_LIBRARY")
    if len(written) > 1:
        raise BuildError(f"{' and '.join(written)} are both given.", "Keep one.")
    if existing in ("INTERFACE", "UTILITY", "IMPORTED", "ALIAS"):
        raise BuildError(f"the target exists, and is an {existing} target, which compiles nothing.", "Use a new name.")
    if existing and written and written != [existing]:
        raise BuildError(
            f"the target exists as a {existing_type}, so it cannot be {written[0]}.", f"Remove {written[0]}."
        )
    return existing or (written[0] if written else "SHARED")


def _find(name: str, request: dict[str, Any]) -> dict[str, Any]:
    known: dict[str, dict[str, Any]] = {}
    for each in request["kernels"]:
        own = each["project"] == request["project"]
        full = f"{each['project']}::{each['arguments'][0]}"
        known[each["arguments"][0] if own and name != full else full] = each
    if name not in known:
        elsewhere = [full for full in known if full.endswith(f"::{name}")]
        fix = (
            f"It belongs to another project: write {elsewhere[0]}."
            if elsewhere
            else choose_from(name, known, "Kernels")
        )
        keyword = choose_from(name, [*_LIBRARY_KINDS, "PREFIX", "ARCHS"], "Keywords") + "\n" if name.isupper() else ""
        raise BuildError(f"no kernel '{name}' has been declared.", f"{keyword}{fix}\nCall triton_add_kernel first.")
    return known[name]
