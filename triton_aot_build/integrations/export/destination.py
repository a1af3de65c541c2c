"""The folder that an export goes to. A record there tells our files from the user's."""

import json
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ...errors import BuildError
from ...files import digest, file_digest, write_if_changed

RECORD_FILE = "triton-aot-export.json"
FORMAT_VERSION = 1


def differences(folder: Path, contents: dict[str, bytes]) -> list[str]:
    """A line for each file that `update` would change."""
    recorded, wanted = read_record(folder), _digests(contents)
    lines = [
        f"{name} {'differs' if os.path.lexists(folder / name) else 'is missing'}"
        for name in wanted
        if file_digest(folder / name) != wanted[name]
    ]
    lines += [f"{name} is no longer needed" for name in recorded if name not in wanted]
    return lines or [f"{RECORD_FILE} is missing or differs"] * (recorded != wanted)


def update(folder: Path, contents: dict[str, bytes]) -> None:
    """Changes nothing unless every file in the way is ours. A run that is cut short can be repeated."""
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
    try:
        record = json.loads(path.read_bytes())
        version = record.get("format_version") if isinstance(record, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise BuildError(f"a later release wrote '{path}'.", "Upgrade triton-aot-build.")
        if version != FORMAT_VERSION or not isinstance(record.get("files"), dict):
            raise ValueError("it is not the record of an export")
        files: dict[str, str] = record["files"]
        for name, content in files.items():
            if not isinstance(content, str) or not _is_inside(folder, name):
                raise ValueError(f"'{name}' is not a file of an export")
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read '{path}': {error}.", "Restore it, or export to an empty folder.") from None
    return files


def _is_taken(subfolder: Path) -> bool:
    return subfolder.is_symlink() or (subfolder.exists() and not subfolder.is_dir())


def _is_inside(folder: Path, name: str) -> bool:
    parts = name.split("/")
    return not {"", ".", ".."} & set(parts) and (folder / name).parent.resolve().is_relative_to(folder.resolve())


def _digests(contents: dict[str, bytes]) -> dict[str, str]:
    return {name: digest(contents[name]) for name in sorted(contents)}
