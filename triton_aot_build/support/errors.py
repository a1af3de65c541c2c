"""The one error that users see, and the pieces of its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .version import VERSION

_SUBJECT = "_triton_aot_subject"  # on an unexpected exception: what was being worked on


class BuildError(Exception):
    """Why a step failed. Shown as a cause and a fix, with no traceback unless `our_fault` made it."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return "\n  ".join([self.cause, *self.fix.splitlines()])


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts `subject` in front of the message for whatever escapes the block."""
    try:
        yield
    except BuildError as error:
        raise BuildError(f"{subject}: {error.cause}", error.fix) from None
    except Exception as error:  # it keeps its type, so that no `except BuildError` takes a bug for a refusal
        vars(error)[_SUBJECT] = f"{subject}: {vars(error).get(_SUBJECT, '')}"
        raise


@contextmanager
def reporting_bugs() -> Iterator[None]:
    """Turns an unexpected exception into a bug report, so that only a BuildError or an OSError gets out.

    It is for the outermost block of a process or a front end.
    """
    try:
        yield
    except (BuildError, OSError):
        raise
    except MemoryError as error:
        cause = f"{vars(error).get(_SUBJECT, '')}the machine ran out of memory."
        raise BuildError(cause, "Free some, or run fewer jobs at once.") from None
    except Exception as error:
        raise our_fault(error) from None


def our_fault(error: BaseException) -> BuildError:
    """The message for an exception that we did not expect, with what a bug report needs."""
    import traceback

    summary = shorten(f"{type(error).__name__}: {error}", 200).rstrip(":.")
    return BuildError(
        f"{vars(error).get(_SUBJECT, '')}a bug in triton-aot-build {VERSION} raised {summary}.",
        "This is our fault, not yours. Please report it, with this traceback:\n"
        + "".join(traceback.format_exception(error)).rstrip(),
    )


def is_our_fault(error: BaseException) -> bool:
    """Whether an exception from a mix of our code, Triton's and the user's began in ours, and not on purpose."""
    import sys
    import traceback

    while error.__cause__ is not None:
        error = error.__cause__
    if isinstance(error, BuildError | OSError | MemoryError) or not isinstance(error, Exception):
        return False
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__))
    packages = (module.partition(".")[0] for module in modules)
    # The standard library raises on behalf of its caller.
    return [package for package in packages if package not in sys.stdlib_module_names][-1:] == [
        __name__.partition(".")[0]
    ]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, with a trailing space; empty if none is near."""
    import difflib

    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word[:200].lower(), by_lower_case, n=1)
    return f"Did you mean '{by_lower_case[near[0]]}'? " if near else ""


def choose_from(word: str, known: Iterable[str], what: str) -> str:
    """The fix for an unknown word: a near match, then all that are known."""
    names = list(known)
    return f"{did_you_mean(word, names)}{what}: {', '.join(names) or 'none'}."


def shorten(text: str, limit: int = 100) -> str:
    """Users' text, fit to be quoted on one line of a message."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 3] + "..."
