"""Whether a library's generated files are those of its kernels as they are now."""

import os
import shlex
from contextlib import suppress

from ..steps.folder import Folder
from ..steps.inputs import read_inputs
from ..support.files import file_digest, write_whole

_STAMP = "generated"


def mark_generated(folder: Folder) -> None:
    write_whole(folder.path / _STAMP, file_digest(folder.loaded) or "")


def is_generated(folder: Folder) -> bool:
    """Whether the generated files follow from what was last loaded."""
    with suppress(OSError, ValueError):
        return (folder.path / _STAMP).read_text() == file_digest(folder.loaded)
    return False


def is_current(folder: Folder) -> bool:
    with suppress(OSError, ValueError):
        return is_generated(folder) and not _changed(folder)
    return False


def how_to_refresh(folder: Folder) -> str:
    """Advice for a build that is not current."""
    with suppress(OSError, ValueError):
        if present := [path for path in _changed(folder) if os.path.exists(path)]:
            return (
                "Build it again first. Build tools miss a file that was replaced by an older one, so begin with:\n"
                + shlex.join(["touch", present[0]])
            )
    return "Build it again first."


def _changed(folder: Folder) -> list[str]:
    return [path for path, known in read_inputs(folder).items() if (file_digest(path) or "") != known]
