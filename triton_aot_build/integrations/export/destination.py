"""The folder that an export goes to. A record there tells our files from the user's."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...support import records
from ...support.errors import BuildError
from ...support.files import digest, file_digest, write_if_changed

RECORD_FILE = "triton-aot-export.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Record:
    files: dict[str, str]


def differences(folder: Path, contents: dict[str, bytes]) -> list[str]:
    """A line for each file that `update` would change."""
    recorded, wanted = read_record(folder), _digests(contents)
    lines = [
        f"{name} {'differs' if os.path.lexists(folder / name) else 'is missing'}"
        for name in wanted
        if file_digest(folder / name) != wanted[name]
    ]
    lines += [f"{name} is no longer needed" for name in recorded if name not in wanted]
    if not lines and recorded != wanted:
        return [f"{RECORD_FILE} is missing or differs"]
    return lines


def update(folder: Path, contents: dict[str, bytes]) -> None:
    """Brings the folder up to date with `contents`.

    Changes nothing unless every file in the way is ours. A run that is cut short can be repeated.
    """
    recorded, wanted = read_record(folder), _digests(contents)
    foreign = [
        f"{name} {'has been edited' if name in recorded else 'was not written by an export'}"
        for name in sorted(recorded | wanted)
        if os.path.lexists(folder / name)
        and (file_digest(folder / name) or "") not in (recorded.get(name), wanted.get(name))
    ]
    subfolders = {parent for name in wanted for parent in PurePosixPath(name).parents[:-1]}
    foreign += [f"{name} is not a folder of its own" for name in sorted(subfolders) if _is_taken(folder / name)]
    if foreign:
        raise BuildError(
            f"exporting to '{folder}' would destroy files, so nothing was written.",
            "\n".join([*foreign, "Move or delete them, or export to another folder."]),
        )
    for name, content in contents.items():
        write_if_changed(folder / name, content)
    for name in recorded.keys() - wanted.keys():
        (folder / name).unlink(missing_ok=True)
        for parent in PurePosixPath(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    record = {"format_version": FORMAT_VERSION, "files": wanted}
    write_if_changed(folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")


def read_record(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file that the last export wrote."""
    path = folder / RECORD_FILE
    if not os.path.lexists(path):
        return {}
    fix = "Restore it, or export to an empty folder."
    try:
        record = json.loads(path.read_bytes())
        records.check_version(record, FORMAT_VERSION)
        files = records.from_json(_Record, {name: record[name] for name in record.keys() & {"files"}}).files
        for name in files:
            if not _is_inside(folder, name):
                raise ValueError(f"'{name}' is not a file of an export")
    except records.LaterFormat as error:
        raise BuildError(f"cannot read '{path}': {error}.", "Upgrade triton-aot-build.") from None
    except json.JSONDecodeError as error:
        raise BuildError(f"cannot read '{path}': it is not JSON (line {error.lineno}: {error.msg}).", fix) from None
    except (OSError, ValueError, RecursionError) as error:
        raise BuildError(f"cannot read '{path}': {error}.", fix) from None
    return files


def _is_taken(subfolder: Path) -> bool:
    return subfolder.is_symlink() or (subfolder.exists() and not subfolder.is_dir())


def _is_inside(folder: Path, name: str) -> bool:
    parts = name.split("/")
    return not {"", ".", ".."} & set(parts) and (folder / name).parent.resolve().is_relative_to(folder.resolve())


def _digests(contents: dict[str, bytes]) -> dict[str, str]:
    return {name: digest(contents[name]) for name in sorted(contents)}
