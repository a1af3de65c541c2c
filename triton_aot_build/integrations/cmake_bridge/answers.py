"""Answers CMake for one library, and with it for the libraries that have not changed since it last configured.

CMake then starts no Python for those. It knows an answer by the `key` that it gave the request.
"""

import json
from pathlib import Path
from typing import Any

from ...execution.process import NeedsTriton
from ...support.errors import BuildError
from ...support.files import digest, write_if_changed
from .request import configure_library, read_json


def answer_requests(request: dict[str, Any]) -> dict[str, str]:
    """Each answer is JSON in a string, since CMake would respell the paths in an object that it took out."""
    answer = _answer(request, may_import=True)
    answers = {request["key"]: answer}
    kept = Path(request["shared_folder"], "requests")
    own = kept / f"{digest(str(answer['folder']))[:32]}.json"
    write_if_changed(own, json.dumps(request))
    for path in sorted(set(kept.glob("*.json")) - {own}) if request["is_first"] else ():
        try:
            earlier = read_json(str(path))
            answers[earlier["key"]] = _answer(earlier, may_import=False)
        except (BuildError, NeedsTriton, OSError, ValueError, KeyError):
            path.unlink()  # if the project still has that library, CMake asks
    return {key: json.dumps(each, ensure_ascii=False) for key, each in answers.items()}


def _answer(request: dict[str, Any], may_import: bool) -> dict[str, object]:
    warnings: list[str] = []
    answer = configure_library(request, warnings.append, may_import)
    return answer | {"warnings": "\n".join(warnings)}
