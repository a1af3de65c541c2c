"""A static array of generated C."""

from collections.abc import Hashable, Sequence

from . import c_text


class Table:
    def __init__(self, name: str, c_type: str) -> None:
        self.name = name
        self.c_type = c_type
        self.rows: list[str] = []
        self._positions: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return self.name if self.rows else "NULL"

    def add(self, rows: Sequence[object]) -> tuple[int, int]:
        """Returns their range."""
        self.rows += map(c_text.initializer, rows)
        return len(self.rows) - len(rows), len(rows)

    def share(self, rows: Sequence[object]) -> tuple[int, int]:
        """As `add`, but the same rows are stored once."""
        key = tuple(rows)
        if key not in self._positions:
            self._positions[key] = self.add(rows)[0]
        return self._positions[key], len(rows)

    def pointer_to(self, rows: Sequence[object]) -> str:
        return f"{self.name} + {self.share(rows)[0]}" if rows else "NULL"
