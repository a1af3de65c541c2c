import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    """Adds two arrays."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(out + offsets, tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside), mask=inside)


@triton.jit
def scalars(floats, integers, f32, f16, f64, i8, u16, i64, u64, flag):
    tl.store(floats + 0, f32.to(tl.float64))
    tl.store(floats + 1, f16.to(tl.float64))
    tl.store(floats + 2, f64)
    tl.store(integers + 0, i8.to(tl.int64))
    tl.store(integers + 1, u16.to(tl.int64))
    tl.store(integers + 2, i64)
    tl.store(integers + 3, (u64 >> 1).to(tl.int64))
    tl.store(integers + 4, flag.to(tl.int64))


@triton.jit
def chosen(out, MODE: tl.constexpr, STEP: tl.constexpr, TWICE: tl.constexpr):
    tl.store(out, (STEP if MODE == "up" else -STEP) * (2 if TWICE else 1))


@triton.jit
def maybe(out, unread, scale):
    tl.store(out, 0.0 if unread is None else 1.0)
    if scale is not None:
        tl.store(out + 1, scale)


@triton.jit
def biased(out, bias):
    tl.store(out, 1.0)
    if bias is not None:
        tl.store(out, 1 + tl.load(bias).to(tl.float32))


@triton.jit
def rounded(out, unread, R: tl.constexpr):
    tl.store(out, tl.full((), 2049, tl.float32).to(R).to(tl.float32))


@triton.jit
def halves(bits, plain, optional, pair):
    tl.store(bits + 0, plain.to(tl.int16, bitcast=True))
    if optional is not None:
        tl.store(bits + 1, optional.to(tl.int16, bitcast=True))
    tl.store(bits + 2, pair[0].to(tl.int16, bitcast=True))
    tl.store(bits + 3, pair[1].to(tl.int16, bitcast=True))


@triton.jit
def nested(parts):
    tl.store(parts[0], parts[1] * parts[2][0] + tl.load(parts[2][1]))


@triton.jit
def corner(source, out):
    side = tl.arange(0, 8)
    tl.store(out + side[:, None] * 8 + side[None, :], source.load([0, 0]))


@triton.jit
def awkward(stream, grid, größe):
    '''Has """quotes""", a \\ backslash, %s, {{ braces }} and ends in a "quote"'''
    block = tl.program_id(0) + tl.num_programs(0) * tl.program_id(1)
    tl.store(stream + block, grid * block + größe)
