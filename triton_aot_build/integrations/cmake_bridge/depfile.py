"""Tells Ninja and Make which files a library's kernels were read from.

CMake rewrites a depfile for its build tool, and loses the escapes of quotes, '#', '$' and more. Some of its
releases also never forget an entry, so that Make reruns a rule for ever once that file is deleted. The depfile
therefore names the user's files through links, which have plain names and outlive what they pointed at.
"""

import json
import os
import re
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from ...execution.toolchain import Toolchain
from ...steps.folder import Folder
from ...steps.inputs import read_inputs, toolchain_of
from ...support.files import digest, write_whole
from ...support.locations import is_ours

_UNUSUAL = re.compile(r"[^\w ./+@-]")


def write_depfile(folder: Folder, toolchain: Toolchain | None = None) -> None:
    tools = set((toolchain or toolchain_of(folder)).files)
    watched = json.loads(folder.watched_for_it.read_bytes()) if folder.watched_for_it.exists() else []
    inputs = read_inputs(folder).keys() - watched
    write_entries(folder.depfile, folder.loaded, tools | inputs, folder.spec, lasting=tools)


def write_entries(depfile: Path, output: Path, paths: Set[str], retired: Path, lasting: Set[str] = frozenset()) -> None:
    """A link that is no longer needed is pointed at `retired`. Our own files and `lasting` ones need no link."""
    links = depfile.parent / "inputs"
    links.mkdir(exist_ok=True)
    entries = []
    for path in sorted(paths):
        if _UNUSUAL.search(path) or not (path in lasting or is_ours(path)):
            name = f"{digest(path)[:12]}-{_UNUSUAL.sub('_', os.path.basename(path))[-40:]}"
            entries.append(_point(links / name, path))
        else:
            entries.append(path)
    for stale in set(map(str, links.iterdir())).difference(entries):
        _point(Path(stale), str(retired))
    write_whole(depfile, " \\\n  ".join([f"{_escape(str(output))}:", *map(_escape, entries)]) + "\n")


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
