"""Results on disk by job key: those of one build folder, backed by the cache that builds share."""

import fcntl
import os
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..model.jobs import Outcome, Result
from ..support import records
from ..support.files import digest, write_whole
from .cache import Cache

_FORMAT = b"triton-aot result 1\n"
_HEADER_SIZE = len(_FORMAT) + 64


def encode(key: str, result: Result) -> bytes:
    """A result as it is stored: a header, then each part behind its length."""
    parts = [records.dumps(result.outcome).encode(), *result.packed_images]
    body = b"".join(struct.pack("<I", len(part)) + part for part in parts)
    return _header(key, body) + body


def decode(key: str, data: bytes | None) -> Result | None:
    """Reads a stored result. Returns None if the entry is missing, damaged or in another format."""
    if data is None or _header(key, data[_HEADER_SIZE:]) != data[:_HEADER_SIZE]:
        return None
    parts, position = [], _HEADER_SIZE
    while position < len(data):
        (size,) = struct.unpack_from("<I", data, position)
        parts.append(data[position + 4 : position + 4 + size])
        position += 4 + size
    return Result(records.loads(Outcome, parts[0]), tuple(parts[1:]))


def _header(key: str, body: bytes) -> bytes:
    """An entry's format and checksum. The checksum covers the key, to catch a misplaced file."""
    return _FORMAT + digest(key.encode() + body).encode()


def is_transient_failure(result: Result) -> bool:
    """Whether a job failed from a crash, a full disk or the like, which says nothing about the job."""
    return result.outcome.failure is not None and not result.outcome.failure.lasting


class Store:
    """The results of one build folder.

    Transient failures are kept apart, only to spare the processes that are running now from repeating them.
    """

    def __init__(self, folder: Path, cache: Cache) -> None:
        self._folder = folder
        self._transient_failures = folder.with_suffix(".failed")
        self._cache = cache
        folder.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self._transient_failures, ignore_errors=True)

    def has(self, key: str) -> bool:
        """Whether there is an entry, without reading it. A damaged one counts, and is found out by `get`."""
        return os.path.exists(f"{self._folder}/{key}")

    def get(self, key: str) -> Result | None:
        return (
            decode(key, _read(self._folder / key))
            or self._fetch(key)
            or decode(key, _read(self._transient_failures / key))
        )

    def put(self, key: str, result: Result, share: bool = True) -> None:
        data = encode(key, result)
        if is_transient_failure(result):
            with suppress(OSError):
                write_whole(self._transient_failures / key, data)
            return
        if share:  # first: it may be on a disk that is not full
            failure = result.outcome.failure
            without_paths = failure and encode(key, Result(Outcome(failure=replace(failure, detail=""))))
            self._cache.write(key, without_paths or data)
        write_whole(self._folder / key, data)

    def forget(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def keep_only(self, keys: Collection[str]) -> None:
        for name in os.listdir(self._folder):
            if name not in keys:
                self.forget(name)

    @contextmanager
    def claim(self, key: str, wait: bool) -> Iterator[bool]:
        """Locks a job, and yields whether this process holds it. A claim ends with its process, however that dies."""
        with open(self._folder.with_suffix(".lock"), "ab") as locks:
            ours = True
            try:
                fcntl.lockf(locks, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, int(key[:15], 16))
            except (BlockingIOError, PermissionError):
                ours = wait
            except OSError:
                pass  # a file system without locks costs repeated work, nothing more
            yield ours

    def _fetch(self, key: str) -> Result | None:
        data = self._cache.read(key)
        result = decode(key, data)
        if result and data:
            write_whole(self._folder / key, data)
        return result


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
