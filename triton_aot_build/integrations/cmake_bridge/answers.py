"""Answers CMake for one library, and with it for the libraries that have not changed since it last configured.

CMake then starts no Python for those. It knows an answer by the `key` that it gave the request. A request's `place` is
`first`, `later`, or `apart` for a library whose environment is not the first's, which only its own process can answer.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...execution.process import NeedsTriton
from ...steps.folder import Folder
from ...steps.inputs import read_inputs
from ...support.errors import BuildError
from ...support.files import digest, file_digest, write_if_changed
from ...support.locations import is_ours
from .request import configure_library, read_json

Request = dict[str, Any]


def answer_requests(request: Request) -> dict[str, str]:
    """Each answer is JSON in a string, since CMake would respell the paths in an object that it took out."""
    answer = _answer(request, may_import=True)
    answers = {request["key"]: answer}
    kept = Path(request["shared_folder"], "requests")
    own = kept / f"{digest(answer['folder'])[:32]}.json"
    if request["place"] == "apart":
        own.unlink(missing_ok=True)
    else:
        write_if_changed(own, json.dumps(request))
    for path in sorted(set(kept.glob("*.json")) - {own}) if request["place"] == "first" else ():
        if found := _answer_again(path, request["shared_folder"]):
            answers |= found
        else:
            path.unlink()  # if the project still has that library, CMake asks
    return {key: json.dumps(each, ensure_ascii=False) for key, each in answers.items()}


def _answer(request: Request, may_import: bool) -> dict[str, Any]:
    warnings: list[str] = []
    answer = configure_library(request, warnings.append, may_import)
    return answer | {"warnings": "\n".join(warnings)}


def _answer_again(path: Path, shared_folder: str) -> dict[str, dict[str, Any]]:
    with suppress(BuildError, NeedsTriton, OSError, ValueError, KeyError):
        request = read_json(str(path))
        if request["shared_folder"] == shared_folder:  # else the build folder is a copy
            answer = _answer(request, may_import=False)
            return {request["key"]: answer | {"inputs": _project_files(request, Folder(Path(answer["folder"])))}}
    return {}


def _project_files(request: Request, folder: Folder) -> list[tuple[str, str]]:
    """The digest of each file that an answer rests on, and that the project might write before it uses the answer."""
    inputs = read_inputs(folder) | {request["pyproject"]: file_digest(request["pyproject"]) or ""}
    return [(path, known) for path, known in inputs.items() if not is_ours(path) and "-packages/" not in path]
