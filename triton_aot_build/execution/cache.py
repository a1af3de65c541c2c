"""The cache that builds share. Nothing that goes wrong with it fails a build.

Entries are whole files, named by their keys. Each writer adds a byte to a tally file for every block that it
uses, so one `stat` tells whether the cache is too large, and no writer ever waits for another.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..support.errors import BuildError, shorten
from ..support.files import digest, write_whole
from ..support.locations import cache_dir

DEFAULT_SIZE = "5G"

_BLOCK = 4096
_KEPT_BY_A_TRIM = 0.8  # of the limit, so that trims are rare
# The user may have chosen a folder that holds other things too.
_OUR_FOLDER = re.compile(r"[0-9a-f]{2}")
_OUR_FILE = re.compile(r"[0-9a-f]{64}|\.[0-9a-f]{16}\.partial")


def shared_cache() -> "Cache":
    return Cache(cache_dir(), parse_size(os.environ.get("TRITON_AOT_CACHE_SIZE") or DEFAULT_SIZE))


def parse_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) *(?:([KMGT])I?)?B?", text.strip().upper())
    if match is None or not float(match[1]):
        raise BuildError(
            f"TRITON_AOT_CACHE_SIZE is '{shorten(text)}'.",
            "Write a size like 500M or 20G. To have no cache, set TRITON_AOT_CACHE_DIR=off.",
        )
    return int(float(match[1]) * (1 << 10 * " KMGT".index(match[2] or " ")))


class Cache:
    """A folder of entries of limited total size, keyed by SHA-256 digests. With no `root`, it holds nothing."""

    def __init__(self, root: Path | None, limit: int) -> None:
        self._entries = root / "entries" if root else None
        self._limit = limit // _BLOCK

    def __bool__(self) -> bool:
        return self._entries is not None

    def read(self, key: str) -> bytes | None:
        with suppress(OSError):
            if self._entries:
                path = self._entries / key[:2] / key
                data = path.read_bytes()
                with suppress(OSError):
                    os.utime(path)  # its last use; many file systems keep no access times
                return data
        return None

    def write(self, key: str, data: bytes) -> None:
        if self._entries is None:
            return
        with suppress(OSError):
            self._entries.mkdir(parents=True, exist_ok=True)
            with open(self._entries / "tally", "ab", buffering=0) as tally:
                # An empty tally is new or was lost, and says nothing about what is there.
                counted = os.fstat(tally.fileno()).st_size
                if not counted or counted + _blocks(len(data)) > self._limit:
                    self._trim(self._entries, tally.fileno(), room=_blocks(len(data)))
                if _blocks(len(data)) <= self._limit:
                    tally.write(bytes(_blocks(len(data))))  # first, so that a killed writer's file is counted
                    write_whole(self._entries / key[:2] / key, data)

    def read_checked(self, key: str, slot: str = "") -> bytes | None:
        """What `write_checked` was given for that key, unless it is damaged or the slot has had another key since."""
        entry = self.read(slot or key) or b""
        return entry[64:] if entry[:64] == _checksum(key, entry[64:]) else None

    def write_checked(self, key: str, data: bytes, slot: str = "") -> None:
        """Keys that share a `slot` replace each other, so that what every edit makes anew does not fill the cache."""
        self.write(slot or key, _checksum(key, data) + data)

    def _trim(self, entries: Path, tally: int, room: int) -> None:
        """Removes the least recently used files if `room` more blocks would not fit, and corrects the tally."""
        try:
            fcntl.flock(tally, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return  # another build is at it
        except OSError:
            pass  # a file system without locks
        counted = os.fstat(tally).st_size
        files = sorted(_files_in(entries))
        total = sum(blocks for _, blocks, _ in files)
        wanted = self._limit * _KEPT_BY_A_TRIM - (room if room <= self._limit else 0)
        for _, blocks, path in files:
            if total <= wanted:
                break
            with suppress(OSError):
                os.unlink(path)
            total -= blocks  # even if it is not ours to remove, or every write would try again
        os.ftruncate(tally, total + max(0, os.fstat(tally).st_size - counted))


def _checksum(key: str, data: bytes) -> bytes:
    return digest(key.encode() + data).encode()


def _blocks(size: int) -> int:
    return max(1, -(-size // _BLOCK))


def _files_in(entries: Path) -> Iterator[tuple[int, int, str]]:
    """The last use, size in blocks and path of each entry, and of each file that a killed writer left."""
    for folder in filter(_OUR_FOLDER.fullmatch, os.listdir(entries)):
        with suppress(OSError), os.scandir(entries / folder) as files:
            for file in files:
                with suppress(OSError):
                    if _OUR_FILE.fullmatch(file.name):
                        yield file.stat().st_mtime_ns, _blocks(file.stat().st_size), file.path
