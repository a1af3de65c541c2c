"""`triton-aot export`: a built library as sources to check in, which need only a C compiler."""

import argparse
from pathlib import Path

from ...model.manifest import find_library_folders
from ...steps.folder import Folder
from ...support.errors import BuildError, choose_from
from ..freshness import how_to_refresh, is_current
from .contents import contents_of
from .destination import differences, update


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("build_dir", type=Path, metavar="BUILD_DIR", help="a build that is up to date")
    add("--target", required=True, metavar="NAME", help="as given to triton_link_kernels")
    add("--prefix", help="which of the target's libraries, if it has several")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write")
    add("--check", action="store_true", help="write nothing, and fail if the folder is out of date")


def run(arguments: argparse.Namespace) -> int:
    folder = _find(arguments.build_dir, arguments.target, arguments.prefix)
    if not is_current(folder):
        raise BuildError(
            f"the build of '{arguments.target}' is older than its kernels' files, or it failed.",
            how_to_refresh(folder),
        )
    contents = contents_of(folder)
    if not arguments.check:
        update(arguments.output, contents)
    elif found := differences(arguments.output, contents):
        raise BuildError(
            f"'{arguments.output}' is out of date.", "\n".join([*found, "Run this command without --check."])
        )
    return 0


def _find(build_dir: Path, target: str, prefix: str | None) -> Folder:
    folders = find_library_folders(build_dir)
    found = [path for path in folders if path.parent.stem == target]
    if not found:
        targets = sorted({path.parent.stem for path in folders})
        raise BuildError(f"'{build_dir}' has no kernels in a target '{target}'.", choose_from(target, targets, "Built"))
    prefixes = sorted({path.name for path in found})
    if prefix is None and len(prefixes) > 1:
        raise BuildError(f"'{target}' has the prefixes {', '.join(prefixes)}.", "Choose one with --prefix.")
    if prefix is not None and prefix not in prefixes:
        raise BuildError(f"'{target}' has no prefix '{prefix}'.", choose_from(prefix, prefixes, "Prefixes"))
    found = [path for path in found if prefix in (None, path.name)]
    if len(found) > 1:
        places = ", ".join(f"'{path.parents[1]}'" for path in found)
        raise BuildError(f"'{target}' has been built in {places}.", "Name one of those folders.")
    return Folder(found[0])
