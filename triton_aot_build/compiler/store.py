"""Results on disk by job key: those of one build folder, backed by the cache that builds share."""

import fcntl
import os
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from .. import records
from ..files import digest, write_whole
from .cache import Cache
from .jobs import Outcome, Result


def encode(key: str, result: Result) -> bytes:
    """A checksum, then each part behind its length. The checksum covers the key, to catch a misplaced file."""
    parts = [records.dumps(result.outcome).encode(), *result.packed_images]
    body = b"".join(struct.pack("<I", len(part)) + part for part in parts)
    return digest(key.encode() + body).encode() + body


def decode(key: str, data: bytes | None) -> Result | None:
    """None if the entry is missing or damaged."""
    if data is None or digest(key.encode() + data[64:]).encode() != data[:64]:
        return None
    parts, position = [], 64
    while position < len(data):
        (size,) = struct.unpack_from("<I", data, position)
        parts.append(data[position + 4 : position + 4 + size])
        position += 4 + size
    return Result(records.loads(Outcome, parts[0]), tuple(parts[1:]))


class Store:
    def __init__(self, folder: Path, cache: Cache) -> None:
        self._folder = folder
        self._cache = cache
        folder.mkdir(parents=True, exist_ok=True)

    def has(self, key: str) -> bool:
        """Quick: a damaged entry counts, and is found out by `get`."""
        return os.path.exists(self._folder / key)

    def get(self, key: str) -> Result | None:
        with suppress(FileNotFoundError):
            if result := decode(key, (self._folder / key).read_bytes()):
                return result
        data = self._cache.read(key)
        result = decode(key, data)
        if result and data:
            write_whole(self._folder / key, data)
        return result

    def put(self, key: str, result: Result) -> None:
        write_whole(self._folder / key, encode(key, result))
        failure = result.outcome.failure
        if failure is None:
            self._cache.write(key, encode(key, result))
        elif failure.lasting:
            self._cache.write(key, encode(key, Result(Outcome(failure=replace(failure, detail="")))))

    def forget(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def keep_only(self, keys: Collection[str]) -> None:
        for name in os.listdir(self._folder):
            if name not in keys:
                self.forget(name)

    @contextmanager
    def claim(self, key: str, wait: bool) -> Iterator[bool]:
        """Whether this process holds the job. A claim ends with its process, however that dies."""
        with open(self._folder.with_suffix(".lock"), "ab") as locks:
            try:
                fcntl.lockf(locks, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, int(key[:15], 16))
            except (BlockingIOError, PermissionError):
                yield False
                return
            except OSError:
                pass  # a file system without locks costs repeated work, nothing more
            yield True
