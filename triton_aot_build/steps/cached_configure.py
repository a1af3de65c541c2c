"""Keeps what configuring gave in the shared cache, so that a new build folder need not import the kernels' files.

That is safe only if we know all that the import depended on. So only a self-contained library is kept, and it is taken
only while its files, the modules around them and the variables that it read are the same.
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
from .inputs import are_unchanged, holds_the_environment, loaded_fields
from .neighbours import Neighbours
from .variables import Variables

# We do not hear these being read: by Python itself, by torch and numpy as they are imported, or as our own settings.
_READ_UNSEEN = re.compile(r"PYTHON|(PY)?TORCH|NPY_|NUMPY_|TRITON_AOT_(?!CACHE_|SCHEDULER)")
_WITHOUT_REFERENCES = 2  # the version of marshal that gives equal values equal bytes


def keep(library: Library, folder: Folder, files: dict[str, bytes | str], warnings: list[str]) -> str:
    """Returns why it cannot, or nothing."""
    from .self_contained import why_not_self_contained

    cache, variables, fields = shared_cache(), Variables.read(folder), loaded_fields(folder)
    if not cache:
        return "the cache is off"
    if not variables or not variables.are_of_this_environment():
        return "it was made in another environment"
    if variables.secrets:
        return f"it read {variables.secrets[0]}, which looks like a secret"
    if holds_the_environment(fields):
        return "a kernel's own code reads os.environ"
    # We do not know which files such a kernel would have needed.
    if any(kernel["failures"] for kernel in fields["recorded_kernels"].values()):
        return "a recorded kernel failed to load"
    neighbours = Neighbours(fields["inputs"], library.python_path())
    if neighbours.digest() != fields["neighbours"]:
        return "files have appeared or gone since it began"
    key, slot = _key_and_slot(library)
    conditions = list(variables.kept), _digest_of(variables.kept), neighbours.digest_of_modules()
    entry = marshal.dumps((fields | {"neighbours": ""}, conditions, files, warnings), _WITHOUT_REFERENCES)
    if cache.read_checked(key, slot) != entry:
        if obstacle := why_not_self_contained(library, fields["inputs"]):
            return obstacle
        cache.write_checked(key, entry, slot)
    return ""


def restore(library: Library, folder: Folder, warn: Callable[[str], None]) -> bool:
    """Does all that configuring would, or nothing. Returns whether it did."""
    cache = shared_cache()
    entry = cache and cache.read_checked(*_key_and_slot(library))
    if not entry:
        return False
    fields, (names, values_digest, modules_digest), files, warnings = marshal.loads(entry)
    read = {name: os.environ.get(name) for name in names}
    neighbours = Neighbours(fields["inputs"], library.python_path())
    if not (
        _digest_of(read) == values_digest
        and are_unchanged(fields["inputs"])
        and neighbours.digest_of_modules() == modules_digest
        and find_toolchain(library.settings.ptxas).identity == fields["toolchain"]
    ):
        return False
    folder.forget_early_work()
    folder.write(files)
    write_whole(folder.loaded, json.dumps(fields | {"neighbours": neighbours.digest()}))
    Variables.at_configure(read).write(folder)
    for warning in warnings:
        warn(warning)
    return True


def _key_and_slot(library: Library) -> tuple[str, str]:
    # Each version of the sources has its own slot, for those who move between branches.
    sources = file_clock.digests({each.source for each in library.every_declaration})
    slot = digest(f"configured {sys.prefix} {library.to_json()} {sources}")
    unseen = {name: value for name, value in os.environ.items() if _READ_UNSEEN.match(name)}
    return digest(f"{slot} {package_digests()} {sys.version} {_digest_of(unseen)}"), slot


def _digest_of(variables: Mapping[str, str | None]) -> str:
    """Others may read the cache, so it is not given the values."""
    return digest(repr(sorted(variables.items())))
