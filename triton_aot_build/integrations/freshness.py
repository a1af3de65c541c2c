"""Whether a library's generated files are those of its kernels as they are now."""

from ..files import file_digest, write_whole
from ..steps.folder import Folder
from ..steps.load import read_loaded

_STAMP = "generated"


def mark_generated(folder: Folder) -> None:
    write_whole(folder.path / _STAMP, file_digest(folder.loaded) or "")


def is_current(folder: Folder) -> bool:
    try:
        loaded = read_loaded(folder)
        if (folder.path / _STAMP).read_text() != file_digest(folder.loaded):
            return False
    except (OSError, ValueError):
        return False
    return all((file_digest(path) or "") == known for path, known in loaded.inputs.items())
