"""Which environment variables the user's files read as they are imported."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..support.locations import is_installed

_QUOTED_NAME = re.compile(rb"""["']([A-Z][A-Z0-9_]*)["']""")

read_by_children: set[str] = set()


class Watch:
    """Listens to `os.environ`, and so to `os.getenv`, for the rest of this process."""

    def __init__(self) -> None:
        self._asked: set[str] = set()
        self._listed: dict[int, object] = {}  # the very keys that a loop or a copy was given
        kind: Any = type(os.environ)
        look_up, keys_of = kind.__getitem__, kind.__iter__

        def noting_look_up(environment: object, key: Any) -> object:
            if id(key) not in self._listed and isinstance(key, str | bytes):
                self._asked.add(os.fsdecode(key))
            return look_up(environment, key)

        def noting_keys(environment: object) -> Iterator[object]:
            return (self._listed.setdefault(id(key), key) for key in keys_of(environment))

        kind.__getitem__, kind.__iter__ = noting_look_up, noting_keys

    def names(self, files: Iterable[str]) -> set[str]:
        """A copy of the environment hides what is read from it, so then all that `files` quote counts."""
        quoted: set[str] = set()
        for file in files if self._listed else ():
            if file.endswith(".py") and not is_installed(file):
                with suppress(OSError):
                    quoted |= set(map(os.fsdecode, _QUOTED_NAME.findall(Path(file).read_bytes())))
        prefixes = tuple(word for word in quoted if word.endswith("_"))
        return self._asked | quoted | {name for name in os.environ if name.startswith(prefixes)}


def assign(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def were_read() -> dict[str, str | None]:
    """By all the loads of this process, with the values that they began with."""
    return {name: os.environ.get(name) for name in sorted(read_by_children)}
