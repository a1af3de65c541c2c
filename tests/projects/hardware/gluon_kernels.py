from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

# Triton has renamed these.
start_load = getattr(tma, "async_load", None) or tma.async_copy_global_to_shared
start_store = getattr(tma, "async_store", None) or tma.async_copy_shared_to_global


@gluon.jit
def scale(x, out, n, factor, BLOCK: gl.constexpr, LAYOUT: gl.constexpr):
    offsets = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=LAYOUT)
    gl.store(out + offsets, gl.load(x + offsets, mask=offsets < n) * factor, mask=offsets < n)


@gluon.jit
def copy_tiles(source, target):
    place = [gl.program_id(0) * source.block_type.shape[0], gl.program_id(1) * source.block_type.shape[1]]
    tile = gl.allocate_shared_memory(source.dtype, source.block_type.shape, source.layout)
    arrived = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(arrived, count=1)
    mbarrier.expect(arrived, source.block_type.nbytes)
    start_load(source, place, arrived, tile)
    mbarrier.wait(arrived, phase=0)
    mbarrier.invalidate(arrived)
    start_store(target, place, tile)
    tma.store_wait(0)


@gluon.jit
def fill(out, first, WARPS: gl.constexpr):
    offsets = first + gl.arange(0, 128, layout=gl.BlockedLayout([1], [32], [WARPS], [0]))
    gl.store(out + offsets, offsets)


@gluon.jit
def two_partitions(out):
    """Four more warps than it is declared with."""
    gl.warp_specialize([(fill, (out, 0, 4)), (fill, (out, 128, 4))], [4], [40])
