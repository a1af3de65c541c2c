"""Keeps what configuring gave in the shared cache, so that a new build folder need not import the kernels' files.

That is safe only if we know all that the import depended on. So only a self-contained library is kept, and it is taken
only while its files, their neighbours, the installed packages and the variables that it read are the same.
"""

import json
import marshal
import os
import re
import sys
from collections.abc import Callable, Mapping

from ..execution.cache import shared_cache
from ..execution.toolchain import find_toolchain, package_digests
from ..spec.library import Library
from ..support.files import digest, write_whole
from . import file_clock
from .folder import Folder
from .inputs import are_unchanged, loaded_fields
from .variables import Variables

# We do not hear these being read: by Python itself, by torch and numpy as they are imported, or as our own settings.
_READ_UNSEEN = re.compile(r"PYTHON|(PY)?TORCH|NPY_|NUMPY_|TRITON_AOT_(?!CACHE_|SCHEDULER)")


def keep(library: Library, folder: Folder, files: dict[str, bytes | str], warnings: list[str]) -> None:
    from .self_contained import is_self_contained

    cache, variables, fields = shared_cache(), Variables.read(folder), loaded_fields(folder)
    if not cache or not variables or variables.secrets or not variables.are_of_this_environment():
        return
    # We do not know which files a kernel that failed to load would have needed.
    has_failures = any(kernel["failures"] for kernel in fields["recorded_kernels"].values())
    if not has_failures and is_self_contained(library, fields["inputs"]):
        key, slot = _key_and_slot(library)
        entry = folder.loaded.read_bytes(), list(variables.kept), _digest_of(variables.kept), files, warnings
        cache.write_checked(key, marshal.dumps(entry), slot)


def restore(library: Library, folder: Folder, warn: Callable[[str], None]) -> bool:
    """Does all that configuring would, or nothing. Returns whether it did."""
    cache = shared_cache()
    entry = cache and cache.read_checked(*_key_and_slot(library))
    if not entry:
        return False
    loaded, names, values_digest, files, warnings = marshal.loads(entry)
    fields, read = json.loads(loaded), {name: os.environ.get(name) for name in names}
    if not (
        _digest_of(read) == values_digest
        and are_unchanged(fields["inputs"])
        and file_clock.neighbours(fields["inputs"], library.python_path()) == fields["neighbours"]
        and find_toolchain(library.settings.ptxas).identity == fields["toolchain"]
    ):
        return False
    folder.forget_early_work()
    folder.write(files)
    Variables.at_configure(read).write(folder)
    write_whole(folder.loaded, loaded)
    for warning in warnings:
        warn(warning)
    return True


def _key_and_slot(library: Library) -> tuple[str, str]:
    slot = digest(f"configured {sys.prefix} {library.to_json()}")
    unseen = {name: value for name, value in os.environ.items() if _READ_UNSEEN.match(name)}
    return digest(f"{slot} {package_digests()} {sys.version} {_digest_of(unseen)}"), slot


def _digest_of(variables: Mapping[str, str | None]) -> str:
    """Others may read the cache, so it holds no variable's value."""
    return digest(repr(sorted(variables.items())))
