"""The one error that users see, and the pieces of its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BuildError(Exception):
    """Something that the user can mend. Shown as a cause and a fix, with no traceback."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return "\n  ".join([self.cause, *self.fix.splitlines()])


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts `subject` in front of any BuildError from the block."""
    try:
        yield
    except BuildError as error:
        raise BuildError(f"{subject}: {error.cause}", error.fix) from None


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
