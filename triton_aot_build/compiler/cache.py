"""The compile cache that builds share. Nothing that goes wrong with it fails a build."""

import os
from contextlib import suppress
from pathlib import Path

from ..files import write_whole


class Cache:
    def __init__(self, root: Path | None) -> None:
        self._root = root

    def read(self, key: str) -> bytes | None:
        with suppress(OSError):
            if self._root:
                data = self._path(self._root, key).read_bytes()
                with suppress(OSError):
                    os.utime(self._path(self._root, key))
                return data
        return None

    def write(self, key: str, data: bytes) -> None:
        with suppress(OSError):
            if self._root:
                write_whole(self._path(self._root, key), data)

    @staticmethod
    def _path(root: Path, key: str) -> Path:
        return root / "results" / key[:2] / key
