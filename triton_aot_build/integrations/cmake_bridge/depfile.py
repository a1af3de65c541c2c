"""Tells Ninja and Make which files a library's kernels were read from.

CMake rewrites a depfile for its build tool, and loses the escapes of quotes, '#', '$' and more. Some of its
releases also never forget an entry, so that Make reruns a rule for ever once that file is deleted. The depfile
therefore names the user's files through links, which have plain names and outlive what they pointed at.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from ...execution.toolchain import find_toolchain
from ...spec.library import Library
from ...steps.folder import Folder
from ...steps.load import read_loaded
from ...support.files import digest, write_whole
from ...support.locations import PACKAGE_DIR

_UNUSUAL = re.compile(r"[^\w ./+@-]")


def write_depfile(library: Library, folder: Folder) -> None:
    links = folder.path / "inputs"
    links.mkdir(exist_ok=True)
    tools = set(find_toolchain(library.settings, folder.path).files)
    entries = []
    for path in sorted(tools | read_loaded(folder).inputs.keys()):
        if _UNUSUAL.search(path) or not (path in tools or path.startswith(f"{PACKAGE_DIR}/")):
            name = f"{digest(path)[:12]}-{_UNUSUAL.sub('_', os.path.basename(path))[-40:]}"
            entries.append(_point(links / name, path))
        else:
            entries.append(path)
    for stale in set(map(str, links.iterdir())).difference(entries):
        _point(Path(stale), str(folder.spec))
    write_whole(folder.depfile, " \\\n  ".join([f"{_escape(str(folder.loaded))}:", *map(_escape, entries)]) + "\n")


def _point(link: Path, target: str) -> str:
    """Points a symbolic link at `target`. Returns the link, or the target on a file system that has no links."""
    with suppress(OSError):
        if os.readlink(link) == target:
            return str(link)
    try:
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    except OSError:
        return target
    return str(link)


def _escape(path: str) -> str:
    return path.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")
