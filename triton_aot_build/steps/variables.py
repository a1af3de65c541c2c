"""The environment variables that kernel files read at configure, kept so that a build's loads see the same."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..execution.environment import is_set_by_us
from ..support import records
from ..support.files import digest, write_if_changed
from .folder import Folder

# The shell's own, and those that CMake sets in a folder's first configure alone.
_COME_AND_GO = {
    "_",
    "SHLVL",
    "PWD",
    "OLDPWD",
    "CC",
    "CXX",
    "CUDACXX",
    "CUDAHOSTCXX",
    "HIPCXX",
    "LC_ALL",
    "LC_MESSAGES",
    "LANG",
}
_SECRET_NAME = re.compile(r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|(^|_)(PASS|PWD)$", re.IGNORECASE)
_SECRET_UNLESS_A_NUMBER = re.compile(r"TOKEN|KEY|AUTH|(^|_)(PAT|JWT|DSN)$", re.IGNORECASE)  # such as MAX_TOKENS
_LOGIN_IN_A_URL = re.compile(r"://[^/\s]+@")


@dataclass(frozen=True)
class Variables:
    kept: dict[str, str | None] = field(default_factory=dict)  # None for one that was unset
    others: tuple[str, ...] = ()  # the names alone of the rest that were set
    environment: str = ""  # a hash of all that the last load ran with, if configuring ran it
    secrets: tuple[str, ...] = ()  # the names alone of those that configuring read, and that are not kept

    @staticmethod
    def read(folder: Folder) -> "Variables | None":
        with suppress(OSError, ValueError):
            return records.loads(Variables, folder.variables.read_bytes())
        return None

    def write(self, folder: Folder) -> None:
        write_if_changed(folder.variables, records.dumps(self))

    @staticmethod
    def at_configure(read: dict[str, str | None]) -> "Variables":
        kept = _worth_keeping(read)
        secrets = tuple(name for name in read if name not in kept and not is_set_by_us(name))
        return Variables(kept, tuple(sorted(os.environ.keys() - kept.keys())), environment_digest(kept), secrets)

    def are_of_this_environment(self) -> bool:
        return self.environment == environment_digest(self.kept)

    def after_a_build(self, read: dict[str, str | None]) -> tuple["Variables", list[str]]:
        """With what an edit made the files read, and the names whose values may not be what configuring saw."""
        unverified = []
        for name, value in read.items():
            if name not in self.kept and not is_set_by_us(name):
                is_a_secret_as_before = value is not None and _is_secret(name, value) and name in self.others
                if (value is not None or name in self.others) and not is_a_secret_as_before:
                    unverified.append(name)
        new = {name: value for name, value in _worth_keeping(read).items() if name not in unverified}
        return replace(self, kept=self.kept | new, environment=""), unverified


def environment_digest(read: Iterable[str]) -> str:
    """A hash of all that might change an import, which is known to have read these variables."""
    ignored = _COME_AND_GO.difference(read)
    return digest(repr(sorted(item for item in os.environ.items() if item[0] not in ignored)))


def build_tool_is_configuring() -> bool:
    """Whether Ninja or Make started CMake again, and so in the build's environment. CMake has no variable for it."""
    with suppress(OSError):
        words = Path(f"/proc/{os.getppid()}/cmdline").read_bytes().split(b"\0")
        return b"--regenerate-during-build" in words or b"--check-build-system" in words
    return False


def _worth_keeping(read: dict[str, str | None]) -> dict[str, str | None]:
    public = {name: value for name, value in read.items() if value is None or not _is_secret(name, value)}
    return {name: value for name, value in public.items() if not is_set_by_us(name)}


def _is_secret(name: str, value: str) -> bool:
    is_number = re.fullmatch(r"\d{0,9}", value)
    return bool(
        _SECRET_NAME.search(name)
        or (_SECRET_UNLESS_A_NUMBER.search(name) and not is_number)
        or _LOGIN_IN_A_URL.search(value)
    )
