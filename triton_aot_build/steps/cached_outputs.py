"""Keeps what the generate step wrote in the shared cache, for any folder whose load gave the same."""

import marshal
import sys
from collections.abc import Mapping
from typing import Any

from ..codegen import c_text
from ..execution.cache import shared_cache
from ..support.files import digest
from .folder import Folder
from .inputs import holds_the_environment, loaded_fields


def keep(folder: Folder, files: dict[str, bytes | str], lines: list[str]) -> None:
    """`lines` is what the step printed. The caller vouches that the last load holds."""
    cache, fields = shared_cache(), loaded_fields(folder)
    if cache and not holds_the_environment(fields):
        key, slot = _key_and_slot(fields)
        cache.write_checked(key, marshal.dumps((str(folder.images), files, lines)), slot)


def restore(folder: Folder) -> list[str] | None:
    """Writes the outputs and returns the lines to print, if the cache has them. The last load must hold."""
    entry = shared_cache().read_checked(*_key_and_slot(loaded_fields(folder)))
    if entry is None:
        return None
    images, files, lines = marshal.loads(entry)
    source = folder.kernels_source.name
    old, new = (c_text.string(c_text.incbin(str(path))) for path in (images, folder.images))
    write_outputs(folder, files | {source: files[source].replace(old, new, 1)})
    return list(lines)


def write_outputs(folder: Folder, files: Mapping[str, bytes | str]) -> None:
    folder.write(files)
    for capsule in folder.path.glob("capsules/*.json"):
        if f"capsules/{capsule.name}" not in files:
            capsule.unlink()


def _key_and_slot(fields: dict[str, Any]) -> tuple[str, str]:
    fields = fields | {"neighbours": None}  # they only tell when to load again
    return digest(f"{sys.version} {fields}"), digest(f"generated {fields['toolchain']} {fields['spec_digest']}")
