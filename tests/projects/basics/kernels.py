import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(out + offsets, tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside), mask=inside)


plus = add


@triton.jit
def scalars(floats, signed, unsigned, f32, f16, bf16, f64, i8, i16, i32, i64, u8, u16, u32, u64, flag):
    tl.store(floats + 0, f32.to(tl.float64))
    tl.store(floats + 1, f16.to(tl.float64))
    tl.store(floats + 2, bf16.to(tl.float32).to(tl.float64))
    tl.store(floats + 3, f64)
    tl.store(signed + 0, i8.to(tl.int64))
    tl.store(signed + 1, i16.to(tl.int64))
    tl.store(signed + 2, i32.to(tl.int64))
    tl.store(signed + 3, i64)
    tl.store(unsigned + 0, u8.to(tl.uint64))
    tl.store(unsigned + 1, u16.to(tl.uint64))
    tl.store(unsigned + 2, u32.to(tl.uint64))
    tl.store(unsigned + 3, u64)
    tl.store(unsigned + 4, flag.to(tl.uint64))


@triton.jit
def twelve(out, a, b, c, d, e, f, g, h, i, j, last):
    tl.store(out, a + b + c + d + e + f + g + h + i + j + last)


@triton.jit
def middle(out, B: tl.constexpr, n, m):
    tl.store(out, B * 10000 + n * 100 + m)


@triton.jit
def awkward(stream, grid, do, new, int, algo_id, args, größe):
    """Ends a comment */ and opens one /* with "quotes", a \\ backslash, %s, {{ braces }} and a trigraph ??/"""
    tl.store(stream, grid + do + new + int + algo_id + args + größe)


@triton.jit
def constant(out, VALUE: tl.constexpr):
    if VALUE is None:
        result = 100.0
    elif VALUE == "False":
        result = 101.0
    elif VALUE == '*/ "%s" \\ ; {{':
        result = 102.0
    elif tl.constexpr(isinstance(VALUE, tl.dtype)):
        result = VALUE.primitive_bitwidth * 1.0
    elif tl.constexpr(isinstance(VALUE, float)):
        result = VALUE + 1000
    else:
        result = VALUE * 1.0
    tl.store(out, result)


@triton.jit
def where_am_i(out):
    block = tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + tl.num_programs(1) * tl.program_id(2))
    tl.store(out + block, block)


@triton.jit
def is_hopper(out):
    if tl.target_info.cuda_capability_geq(9, 0):
        tl.store(out, 1)
    else:
        tl.store(out, 0)


@triton.jit
def product(a, b, c, depth, SIZE: tl.constexpr, STEP: tl.constexpr):
    """c (SIZE x SIZE) = a times b. Its stages take much shared memory."""
    side, step = tl.arange(0, SIZE), tl.arange(0, STEP)
    total = tl.zeros((SIZE, SIZE), tl.float32)
    for k in range(0, depth, STEP):
        left = tl.load(a + side[:, None] * depth + k + step[None, :])
        total = tl.dot(left, tl.load(b + (k + step[:, None]) * SIZE + side[None, :]), total)
    tl.store(c + side[:, None] * SIZE + side[None, :], total)


@triton.jit
def nothing():
    pass
