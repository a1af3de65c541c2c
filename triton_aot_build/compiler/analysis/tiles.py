"""The tensor types of Triton's GPU IR, and how their layouts deal elements out to threads."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

_TYPE = re.compile(r"(tensor|memdesc|tensordesc|(?<= ))<((?:\d+x)+)(!tt\.ptr<)?([a-z]+)([1-9]\d*)\w*(?(3)[^>]*>)")
_LAYOUT = re.compile(r"#[\w.]+(?:<\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}>)?")
_WIDEST_ACCESS, _SECTOR, _LINE = 16, 32, 128  # bytes


@dataclass(frozen=True)
class Axis:
    """A thread holds `run` neighbours, then come other lanes' and other warps', and then it repeats."""

    run: int = 1
    lanes: int = 1
    warps: int = 1


@dataclass(frozen=True)
class Tile:
    shape: tuple[int, ...]
    bits: int  # of an element, or of what it points at
    is_float: bool
    in_registers: bool
    layout: str  # the kind: blocked, dot_op, nvidia_mma...
    axes: tuple[Axis, ...]
    inner: int  # the axis along which memory is contiguous

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * self.bits // 8

    @cached_property
    def held(self) -> tuple[int, ...]:
        """How many elements a thread holds along each axis."""
        return tuple(
            max(min(axis.run, extent), extent // (axis.lanes * axis.warps))
            for axis, extent in zip(self.axes, self.shape, strict=True)
        )

    @property
    def per_thread(self) -> int:
        return math.prod(self.held)

    @property
    def vector(self) -> int:
        """How many elements one access takes."""
        return max(1, min(self.axes[self.inner].run, self.shape[self.inner], 8 * _WIDEST_ACCESS // self.bits))

    def traffic(self) -> tuple[int, int]:
        """The bytes that accessing it moves, in whole sectors, and the cache lines that its accesses touch."""
        axis, extent = self.axes[self.inner], self.shape[self.inner]
        rows, row = math.prod(self.shape) // extent, max(1, extent * self.bits // 8)
        at_once = max(1, min(extent, self.vector * axis.lanes) * self.bits // 8)
        return rows * max(row, _SECTOR), rows * max(1, row // min(at_once, _LINE))


class TileReader:
    def __init__(self, module: str) -> None:
        self._aliases = dict(re.findall(r"^(#(?!loc)\w+) = (#.*)$", module, re.MULTILINE))
        self.warps = _number(module, '"ttg.num-warps"', 4)
        self.lanes = _number(module, '"ttg.threads-per-warp"', 32)
        self._blocks = _number(module, '"ttg.num-ctas"', 1)
        self._known: dict[tuple[str, ...], Tile] = {}

    def tiles(self, text: str) -> list[Tile]:
        """The tensor types in an operation's text, in order."""
        found = []
        for match in _TYPE.finditer(text):
            layout = _LAYOUT.match(text, match.end() + 2) if text.startswith(", #", match.end()) else None
            key = (*match.groups(""), layout[0] if layout else "")
            if key not in self._known:
                self._known[key] = self._tile(*key)
            found.append(self._known[key])
        return found

    def _tile(self, container: str, extents: str, pointer: str, kind: str, bits: str, layout: str) -> Tile:
        shape = [int(extent) for extent in extents.split("x")[:-1]]
        longest = shape.index(max(shape))
        shape[longest] = max(1, shape[longest] // self._blocks)  # the blocks of a cluster share a tile
        layout = self._aliases.get(layout, layout)
        axes = self._axes(layout, len(shape)) or self._even_axes(shape)
        order = _numbers(layout, "order") if layout.startswith("#ttg.blocked") else []
        return Tile(
            shape=tuple(shape),
            bits=int(bits),
            is_float=kind != "i" and not pointer,
            in_registers=container == "tensor",
            layout=layout.partition("<")[0].partition(".")[2],
            axes=tuple(axes),
            inner=order[0] if order else len(shape) - 1,
        )

    def _axes(self, layout: str, rank: int) -> list[Axis]:
        """Empty for a layout that we do not know."""
        layout = self._aliases.get(layout, layout)
        own, _, parent = layout.removesuffix("}>").partition("parent = ")
        if match := _LAYOUT.match(parent):
            parent = match[0]
        if own.startswith("#ttg.slice"):
            dropped = _number(own, "dim", 0)
            return [axis for index, axis in enumerate(self._axes(parent, rank + 1)) if index != dropped]
        if own.startswith("#ttg.dot_op"):
            axes, first = self._axes(parent, rank), _number(own, "opIdx", 0) == 0
            if axes and "mma" not in self._aliases.get(parent, parent):
                axes[-1 if first else -2] = Axis()  # with no tensor cores, a thread holds the whole depth
            elif axes:
                axes[-2:] = [axes[-2], Axis(2, 4)] if first else [Axis(2, 4), Axis(1, 8, axes[-1].warps)]
            return axes
        if own.startswith("#ttg.blocked"):
            return list(map(Axis, *(_numbers(own, key) for key in ("sizePerThread", "threadsPerWarp", "warpsPerCTA"))))
        if own.startswith("#ttg.nvidia_mma"):
            *batch, down, across = _numbers(own, "warpsPerCTA")
            return [*(Axis(warps=warps) for warps in batch), Axis(2, 8, down), Axis(2, 4, across)]
        return []

    def _even_axes(self, shape: list[int]) -> list[Axis]:
        axes, lanes, warps = [], self.lanes, self.warps
        for extent in reversed(shape):
            along = min(lanes, extent)
            axes.append(Axis(1, along, min(warps, extent // along)))
            lanes, warps = lanes // along, warps // axes[-1].warps
        return axes[::-1]


def _number(text: str, key: str, default: int) -> int:
    match = re.search(rf"{key} = (\d+)", text)
    return int(match[1]) if match else default


def _numbers(text: str, key: str) -> list[int]:
    match = re.search(rf"\b{key} = \[([\d, ]+)\]", text)
    return [int(number) for number in match[1].split(",")] if match else []
