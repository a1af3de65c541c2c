"""What a library's last load rested on. Reading all of `Loaded` takes imports that a quick step cannot afford."""

import json
import re
from contextlib import suppress
from typing import Any

from ..execution.toolchain import Toolchain, find_toolchain, package_digests
from ..support.files import file_digest
from . import file_clock
from .folder import Folder

_ENVIRONMENT_ENTRY = re.compile(r'kind\\": ?\\"environment\\"')  # of capsule/schema.py, as JSON inside JSON


def loaded_fields(folder: Folder) -> dict[str, Any]:
    """The fields of `Loaded`, as JSON has them."""
    fields = json.loads(folder.loaded.read_bytes())
    if not isinstance(fields, dict) or not fields.keys() >= {"spec_digest", "toolchain", "inputs"}:
        raise ValueError(f"'{folder.loaded}' is not what loading writes")
    return fields


def read_inputs(folder: Folder) -> dict[str, str]:
    """The SHA-256 of each file that was read."""
    inputs: dict[str, str] = loaded_fields(folder)["inputs"]
    return inputs


def holds_the_environment(fields: dict[str, Any]) -> bool:
    """Whether a capsule has a copy of some environment variables, which no shared cache should get."""
    return _ENVIRONMENT_ENTRY.search(json.dumps(fields)) is not None


def toolchain_of(folder: Folder) -> Toolchain:
    return find_toolchain(json.loads(folder.spec.read_bytes())["settings"]["ptxas"], folder.path)


def are_unchanged(inputs: dict[str, str]) -> bool:
    """Whether the files are as they were, and this very copy of the package is among them."""
    ours = package_digests()
    return ours | file_clock.digests(inputs.keys() - ours.keys()) == inputs


def last_load_holds(folder: Folder, spec_digest: str | None = None, toolchain: Toolchain | None = None) -> bool:
    """For those declarations and that compiler, or else for the folder's own."""
    with suppress(OSError, ValueError):
        fields = loaded_fields(folder)
        wanted = spec_digest or file_digest(folder.spec), (toolchain or toolchain_of(folder)).identity
        return (fields["spec_digest"], fields["toolchain"]) == wanted and are_unchanged(fields["inputs"])
    return False
