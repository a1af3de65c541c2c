"""What one block of a compiled variant does, as the estimate sees it."""

from dataclasses import dataclass

# What a trip count may read besides the kernel's arguments, each with an axis: `_program_id[0]`.
PROGRAM_ID, NUM_PROGRAMS = "_program_id", "_num_programs"


@dataclass(frozen=True)
class Stage:
    """The code that runs `trips` times in a block: a loop, a branch, or the rest. The counts are for one trip."""

    trips: str  # an expression
    instructions: int = 0  # summed over the warps
    group_flops: int = 0  # on tensor cores that work beside the warps, as if on 16-bit operands
    warp_flops: int = 0  # on tensor cores that each warp drives itself, likewise
    shared_bytes: int = 0
    loaded_bytes: int = 0  # of global memory, in whole sectors
    stored_bytes: int = 0
    lines: int = 0  # the cache lines that each access touches, summed. Narrow accesses raise it
    waits: int = 0  # for global memory, one after another
    ahead: int = 0  # by how many trips its pipelined loads run ahead; 0 if it has none
    exchanges: int = 0  # steps in which threads wait for each other: shuffles and barriers
