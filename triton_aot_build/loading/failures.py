"""Messages for a kernel file that cannot be imported."""

import dis
import pkgutil
import sys
import traceback
from types import FrameType

from ..capsule.libraries import is_users_file
from ..support.errors import BuildError, did_you_mean, is_our_fault, our_fault
from ..translation import unknown
from ..translation.unknown import MAIN_GUARD
from . import mocks
from .location import Location

_MOST_FRAMES = 12


class MissingModule(BuildError):
    """An import that MOCK_IMPORTS could satisfy."""

    name = ""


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
    # Many files catch the error, to raise one that says what to install.
    for cause in (error, error.__cause__ or error.__context__):
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            return _missing_module(cause.name, place if frames else "")
    if not frames and is_our_fault(error):  # beneath the user's frames, ours only carry out what those ask
        return our_fault(error)
    summary = "".join(traceback.format_exception_only(error)).strip()
    shown = "".join(traceback.format_list(frames[-_MOST_FRAMES:]))
    fix = f"Traceback (most recent call last):\n{shown}Mend it, or move it under `{MAIN_GUARD}`." if frames else ""
    if mocked := sorted(name for name in mocks.imported if name.rpartition(".")[0] not in mocks.imported):
        fix += f"\nIf the file works elsewhere, it needs the real module for one of these mocks: {', '.join(mocked)}."
    return BuildError(f"importing {subject} raised {summary} ({place}).", fix.strip())


def origin_of(error: BaseException) -> tuple[FrameType, bool]:
    """The innermost frame of a caught error, and whether a `raise` or `assert` there made it."""
    last = error.__traceback__
    assert last
    while last.tb_next:
        last = last.tb_next
    return last.tb_frame, dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def with_all_missing(first: MissingModule, names: list[str], given: tuple[str, ...], then: object) -> BuildError:
    """`names` begins with `first`'s. `then` is the outcome of loading with all of them mocked."""
    lines = [first.fix]
    if names[1:]:
        lines.append(f"Also missing: {', '.join(names[1:])}.")
    pronoun = "them" if names[1:] else "it"
    lines.append(f"If the kernel's own code does not need {pronoun}, write MOCK_IMPORTS {' '.join([*given, *names])}")
    if isinstance(then, BuildError):
        lines.append(f"That alone will not do: {then.cause}")
    return BuildError(first.cause, "\n".join(lines))


def _missing_module(name: str, place: str) -> BuildError:
    parent = name.rpartition(".")[0]
    path = getattr(sys.modules.get(parent), "__path__", []) if parent else None
    neighbours = [f"{parent}.{found.name}".lstrip(".") for found in pkgutil.iter_modules(path)]
    fix = f"{did_you_mean(name, neighbours)}Install it for {sys.executable}, or add its folder to PYTHON_PATH."
    if not place:
        return BuildError(f"MODULE: there is no module named '{name}'.", fix)
    error = MissingModule(f"{place} imports '{name}', which is not installed.", fix)
    error.name = name
    return error
