"""One process that answers an edit for all the libraries that share kernel files.

It watches their files in their place. A library that the edit leaves with the same C is brought up to date here, so
that none of its own rules starts Python. Any other gets its `outdated` stamp touched, and its rules do the work and
report the errors, as they would have without this step.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ...execution.process import NeedsTriton
from ...steps import file_clock
from ...steps.folder import Folder
from ...steps.generate import generate
from ...steps.inputs import read_inputs
from ...steps.load import load
from ...support.errors import BuildError
from ...support.files import digest, file_digest, write_whole
from ...support.locations import is_ours
from ..freshness import is_current, is_generated, mark_generated
from .depfile import write_depfile, write_entries


def refresh(shared: Path, folders: Sequence[Folder]) -> None:
    for folder in folders:
        if not (_has_nothing_to_do(folder, shared) and folder.outdated.exists()):
            folder.outdated.touch()
    watched = {folder: _watch(folder) for folder in folders}
    stamp = shared / "refreshed"
    write_entries(shared / "refreshed.d", stamp, set().union(*watched.values()), retired=shared / "libraries.json")
    stamp.touch()
    for folder, inputs in watched.items():
        if file_clock.digests(inputs) != inputs:  # a save that is older than the stamp
            folder.outdated.touch()


def _watch(folder: Folder) -> dict[str, str]:
    """Takes the library's files out of its own depfile, and returns their digests."""
    try:
        inputs = {path: known for path, known in read_inputs(folder).items() if not is_ours(path)}
    except (OSError, ValueError):  # nothing has loaded since cleaning
        folder.watched_for_it.unlink(missing_ok=True)
        return {}
    names = json.dumps(list(inputs))
    if file_digest(folder.watched_for_it) != digest(names):
        write_whole(folder.watched_for_it, names)
        write_depfile(folder)
    return inputs


def _has_nothing_to_do(folder: Folder, shared: Path) -> bool:
    if is_current(folder):
        return True
    was_built, before = is_generated(folder), _output_times(folder)
    try:
        loaded_at = folder.loaded.stat().st_mtime_ns if was_built else 0
        load(folder.read_library(), folder, shared=shared)
        if not was_built:
            return False
        generate(folder, say=lambda line: None, may_compile=False)
    except (BuildError, NeedsTriton):
        return False
    if _output_times(folder) != before:
        return False
    mark_generated(folder)
    os.utime(folder.loaded, ns=(loaded_at, loaded_at))  # what follows from it has been done
    return True


def _output_times(folder: Folder) -> dict[Path, int]:
    """Of what the C compiler reads."""
    paths = [folder.kernels_source, *folder.include.glob("*")]
    return {path: path.stat().st_mtime_ns for path in paths if path.exists()}
