"""Messages for a kernel file that cannot be imported."""

import pkgutil
import sys
import traceback

from ...errors import BuildError, did_you_mean
from . import unknown
from .child import MAIN_GUARD, is_users_file
from .location import Location

_MOST_FRAMES = 12


def explain(error: BaseException, location: Location) -> BuildError:
    subject = location.file or location.module
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users_file(f.filename)]
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else subject
    if isinstance(error, SyntaxError | ValueError) and "null bytes" in str(error):
        return BuildError(f"{place}, or a file that it imports, holds NUL bytes, as UTF-16 does.", "Save it as UTF-8.")
    if isinstance(error, unknown.Undecidable):
        return unknown.refusal(f"importing {subject}", error.args[0].at(place))
    if isinstance(error, SyntaxError) and error.filename:
        line = f":{error.lineno}" if error.lineno else ""
        quoted = f"{error.text.strip()}\n" if error.text else ""
        return BuildError(f"{error.filename}{line}: {error.msg}.", f"{quoted}Mend this Python syntax error.")
    if isinstance(error, SystemExit):
        return BuildError(
            f"{place} exits the program, with {error.code!r}, while the file is imported.",
            f"Move that under `{MAIN_GUARD}`.",
        )
    if isinstance(error, ModuleNotFoundError) and error.name:
        return _missing_module(error.name, place if frames else "")
    summary = "".join(traceback.format_exception_only(error)).strip()
    shown = "".join(traceback.format_list(frames[-_MOST_FRAMES:]))
    return BuildError(
        f"importing {subject} raised {summary} ({place}).",
        f"Traceback (most recent call last):\n{shown}Mend it, or move it under `{MAIN_GUARD}`." if frames else "",
    )


def _missing_module(name: str, place: str) -> BuildError:
    parent = name.rpartition(".")[0]
    path = getattr(sys.modules.get(parent), "__path__", []) if parent else None
    neighbours = [f"{parent}.{found.name}".lstrip(".") for found in pkgutil.iter_modules(path)]
    fix = f"{did_you_mean(name, neighbours)}Install it for {sys.executable}, or add its folder to PYTHON_PATH."
    if not place:
        return BuildError(f"MODULE: there is no module named '{name}'.", fix)
    return BuildError(
        f"{place} imports '{name}', which is not installed.",
        f"{fix}\nIf the kernel's own code does not need it, add MOCK_IMPORTS {name}.",
    )
