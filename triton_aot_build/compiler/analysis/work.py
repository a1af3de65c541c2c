"""Counts what one block of a compiled variant does, from its GPU IR. The estimate turns the counts into a time."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ...model.manifest import Slot
from ...model.work import Stage
from ...support.errors import BuildError
from .ir_text import Operation, parse_entry_function
from .tiles import Tile, TileReader
from .trips import TripCounter, simplified

# Instructions for each element, where that is not 1. The special function unit has a quarter of the others' rate.
_INSTRUCTIONS = {
    **dict.fromkeys(("math.exp2", "math.log2", "math.rsqrt", "math.sqrt"), 4),
    **dict.fromkeys(("math.exp", "arith.divf", "arith.sitofp", "arith.uitofp", "arith.fptosi", "tt.fp_to_fp"), 5),
    **dict.fromkeys(("math.log", "math.sin", "math.cos", "math.erf", "tt.extern_elementwise"), 20),
    **dict.fromkeys(("tt.precise_divf", "tt.precise_sqrt"), 10),
    **dict.fromkeys(("arith.divsi", "arith.divui", "arith.remsi", "arith.remui"), 10),
    **dict.fromkeys(("arith.constant", "arith.bitcast", "tt.bitcast", "tt.splat", "tt.broadcast", "tt.expand_dims"), 0),
    **dict.fromkeys(("tt.reshape", "tt.trans", "tt.join", "tt.split", "tt.unsplat"), 0),
}
_ELEMENTWISE = re.compile(r"(arith|math)\.|tt\.(addptr|make_range|fp_to_fp|clampf|mulhiui|precise|e\w+wise)")
_LOADS = ("tt.load", "amdg.buffer_load", "amdgpu.buffer_load")
_STORES = ("tt.store", "amdg.buffer_store", "amdgpu.buffer_store")
_FIELDS = {"shape": "shape", "stride": "strides"}  # of a descriptor
# A reduction's types follow its body, where the parser would not see them.
_REDUCTION = re.compile(r'("tt\.(?:reduce|scan)".*) \(\{\n((?:.*\n)*?) *\}\)(.*)')
_BARRIER = 2  # exchanges: it takes about twice as long as a shuffle


def count_work(module: str, slots: Sequence[Slot]) -> tuple[Stage, ...]:
    """`slots` names the parameters of the IR's function. Empty if the IR is in a form that we cannot read."""
    try:
        return _count(module, slots)
    except (LookupError, ValueError, ArithmeticError, StopIteration, BuildError):
        return ()  # the build says so if the estimate is wanted; other builds must not fail for it


def _count(module: str, slots: Sequence[Slot]) -> tuple[Stage, ...]:
    module = re.sub(r" loc\(#loc\d*\)|^#loc.*\n", "", module, flags=re.MULTILINE)  # only to save the parser time
    function = parse_entry_function(_REDUCTION.sub(r"\1\3 ({\n\2})", module))
    types = re.findall(r"(%[\w.$-]+): (i\d+\b)?", function.text)
    integers = {
        value: slot.argument if slot.kind == "value" else f"{slot.argument}.{_FIELDS[slot.kind]}[{slot.dim}]"
        for (value, is_integer), slot in zip(types, slots, strict=False)
        if is_integer and slot.kind in ("value", *_FIELDS)
    }
    walker = _Walker(TileReader(module), TripCounter(integers))
    walker.walk(function.regions[0], "1")
    return tuple(Stage(trips, **counts) for trips, counts in walker.stages.items() if _matters(trips, counts))


def _matters(trips: str, counts: Counter[str]) -> bool:
    return trips == "1" or (trips != "0" and any(counts.values()))


class _Walker:
    def __init__(self, reader: TileReader, counter: TripCounter) -> None:
        self._reader, self._counter = reader, counter
        self._data: set[str] = set()  # the values that were computed from loaded tensors
        self._buffers = 1  # the most that any pipelined load rotates through
        self.stages: dict[str, Counter[str]] = {}  # by their trips

    def walk(self, region: list[Operation], trips: str) -> None:
        captured: list[str] = []  # what warp-specialised partitions are passed
        trips = simplified(trips)
        counts = self.stages.setdefault(trips, Counter())
        counts["waits"] += _waits(region)
        for op in region:
            if op.name == "scf.for":
                self.walk(op.regions[0], _times(trips, self._counter.enter_for(op)))
            elif op.name == "scf.while":
                self.walk([*op.regions[0], *op.regions[1]], _times(trips, self._counter.enter_while(op)))
            elif op.name == "scf.if":
                for branch, share in zip(op.regions, self._counter.branches(op, trips), strict=False):
                    self.walk(branch, share)
            elif op.name == "ttg.warp_specialize":
                captured = op.operands
            elif op.name == "default" or op.name.startswith("partition"):
                for name, value in zip(op.operands, captured, strict=False):
                    self._counter.alias(name, value)
                self.walk(op.regions[0], trips)
            else:
                counts.update(self._cost(op))
            self._counter.define(op)
        if trips != "1":
            counts["ahead"] = max(counts["ahead"], self._ahead(region))

    def _ahead(self, body: list[Operation]) -> int:
        if not any(_is_copy_in(op) for op in body):
            return 0
        groups = sum(op.name.endswith("async_commit_group") for op in body)
        left = [
            int(match[1]) for op in body if "async_wait" in op.name and (match := re.search(r"num = (\d+)", op.text))
        ]
        return min(left) // groups + 1 if groups and left else max(1, self._buffers - 1)

    def _cost(self, op: Operation) -> dict[str, int]:
        """What an operation adds to its stage."""
        name, warps = op.name, self._reader.warps
        if name in _LOADS or name == "ttg.local_load" or not self._data.isdisjoint(op.operands):
            self._data.update(op.results)
        if _INSTRUCTIONS.get(name) == 0:
            return {}
        tiles = self._reader.tiles(op.text)
        if name.endswith(("async_wait", "wait_barrier", "barrier")):
            return {"exchanges": _BARRIER}
        if not tiles:
            return {"instructions": warps * _INSTRUCTIONS.get(name, 1)}
        first, last = tiles[0], tiles[-1]
        if _ELEMENTWISE.match(name):
            is_data = last.is_float or first.is_float or op.results[0] in self._data
            elements = last.per_thread if is_data else last.per_thread // last.vector  # one address for each access
            return {"instructions": warps * elements * _INSTRUCTIONS.get(name, 1)}
        if name in _LOADS or name in _STORES or _is_copy_in(op) or "atomic" in name or "async_tma" in name:
            return self._access(op, tiles)
        if name in ("tt.reduce", "tt.scan"):
            return self._reduction(op, first)
        if name in ("tt.dot", "tt.dot_scaled", "ttng.warp_group_dot") or "tc_gen5_mma" in name:
            return self._product(op, tiles)
        if name == "ttg.convert_layout" and not (last.layout == "dot_op" and "mma" in first.layout):
            return self._through_shared([first, last], barriers=2)
        if name in ("ttg.local_load", "ttg.local_store", "ttg.local_alloc"):
            held = [tile for tile in tiles if tile.in_registers]
            if name == "ttg.local_alloc" and not held and len(last.shape) > 2:
                self._buffers = max(self._buffers, last.shape[0])
            return self._through_shared(held, barriers=len(held) if name != "ttg.local_load" else 0)
        return {}

    def _through_shared(self, tiles: list[Tile], barriers: int) -> dict[str, int]:
        size = sum(tile.per_thread * max(tile.bits, 8) // 8 for tile in tiles)  # for each thread
        return {
            "instructions": self._reader.warps * size // 8,
            "shared_bytes": self._reader.warps * self._reader.lanes * size,
            "exchanges": _BARRIER * barriers,
        }

    def _access(self, op: Operation, tiles: list[Tile]) -> dict[str, int]:
        if "tma" in op.name:  # the copy engine does it all
            tile = max(tiles, key=lambda each: each.size)
            size, counts = tile.size, {}
        else:
            tile = tiles[0]
            size, lines = tile.traffic()
            counts = {"lines": lines, "instructions": self._reader.warps * tile.per_thread // tile.vector}
        if "local" in op.name or "tma" in op.name:
            counts["shared_bytes"] = tile.size
        if op.name in _LOADS or _is_copy_in(op):
            return counts | {"loaded_bytes": size}
        return counts | {"stored_bytes": 2 * size if "atomic" in op.name or "reduce" in op.name else size}

    def _product(self, op: Operation, tiles: list[Tile]) -> dict[str, int]:
        left, result = tiles[0], tiles[2 if "gen5" in op.name else -1]
        threads = self._reader.warps * self._reader.lanes
        # Warps beyond what a small tile needs repeat the work of others.
        sums = result.per_thread * threads if result.in_registers else math.prod(result.shape)
        products = sums * left.shape[-1]
        if result.layout == "blocked":
            return {"instructions": products // self._reader.lanes}
        flops = 2 * products * max(left.bits, 8) // 16
        if op.name.startswith("tt."):
            return {"warp_flops": flops}
        right = tiles[1]
        passes = max(1, result.shape[-2] // 64) if result.in_registers else 1  # each 64 rows read all of the right
        shared = right.size * passes + (0 if left.in_registers else left.size)
        return {"group_flops": flops, "shared_bytes": shared, "exchanges": _BARRIER}

    def _reduction(self, op: Operation, tile: Tile) -> dict[str, int]:
        """Each thread combines its own elements, then lanes shuffle theirs, then warps meet in shared memory."""
        along = int(re.findall(r"axis = (\d+)", op.text)[0])
        axis, extent = tile.axes[along], tile.shape[along]
        lanes = min(axis.lanes, max(1, extent // axis.run))
        warps = min(axis.warps, max(1, extent // (axis.run * axis.lanes)))
        shuffles = (lanes * warps).bit_length() - 1
        results = tile.per_thread // (tile.held[along] if op.name == "tt.reduce" else min(axis.run, extent))
        combining = max(1, len(op.regions[0]) - 2)  # less its arguments and its return
        shuffled = results * (lanes.bit_length() - 1 + 2 * (warps > 1)) * len(op.results)
        return {
            "instructions": self._reader.warps * ((tile.per_thread + shuffled) * combining + shuffled),
            "shared_bytes": self._reader.warps * self._reader.lanes * 4 * shuffled,  # a shuffle takes the same path
            "exchanges": shuffles + (3 * _BARRIER if warps > 1 else 0),
        }


def _is_copy_in(op: Operation) -> bool:
    return op.name.endswith(("global_to_local", "load_to_local", "tma_gather"))


def _times(outer: str, inner: str) -> str:
    return inner if outer == "1" else f"({outer}) * ({inner})"


def _waits(region: list[Operation]) -> int:
    """The longest chain of loads, each needing the one before, or coming after a store or a barrier that does."""
    depth: dict[str, int] = {}
    floor = longest = 0
    for op in region:
        reached = max([depth.get(name, 0) for name in op.operands], default=0)
        if op.name in _LOADS:
            reached = max(reached, floor) + 1
        elif op.name in (*_STORES, "tt.reduce", "ttg.local_alloc", "ttg.convert_layout"):
            floor = max(floor, reached)
        elif op.name in ("scf.for", "scf.while"):
            floor = longest
        longest = max(longest, reached)
        depth.update(dict.fromkeys(op.results, reached))
    return longest
