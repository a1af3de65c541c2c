"""Arithmetic. Each kernel reads N elements and writes one row of N for each operation."""

# Older Tritons cannot unpack a tuple into another.
# ruff: noqa: RUF005

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.libdevice import tanh

N = tl.constexpr(256)


@triton.jit
def read(pointer):
    return tl.load(pointer + tl.arange(0, N))


@triton.jit
def write(out, rows):
    for row in tl.static_range(len(rows)):
        tl.store(out + row * N + tl.arange(0, N), rows[row])


@triton.jit
def floats(x_ptr, y_ptr, out, scalar):
    x, y = read(x_ptr), read(y_ptr)
    sums = (
        x + y,
        x - y,
        x * y,
        x / y,
        x % y,
        -x,
        tl.abs(x),
        x * 1.5,
        x + scalar.to(x.dtype),
        tl.fma(x, y, x),
    )
    tests = (x < y, x >= y, x == y, x != y, tl.where(x > 0, x, y), tl.full([N], 0.3, x.dtype))
    limits = (tl.maximum(x, y), tl.minimum(x, y), tl.maximum(x, y, tl.PropagateNan.ALL), tl.clamp(x, -1, 1))
    masked = tl.load(x_ptr + tl.arange(0, N), tl.arange(0, N) < 7, other=-2.5)
    write(out, sums + tests + limits + (masked,))


@triton.jit
def integers(x_ptr, y_ptr, out):
    x, y = read(x_ptr), read(y_ptr)
    shift = y & 7
    results = (x // y, x % y, x + y, x - y, x * y, x >> shift, x << shift, ~x, x ^ y, tl.minimum(x, y))
    write(out, results + (x < y, (x < y) + (x > 0)))


@triton.jit
def high_words(x_ptr, y_ptr, out):
    x, y = read(x_ptr), read(y_ptr)
    write(out, [tl.umulhi(x, y)] + (x >> (y & 7).to(tl.uint32), x.to(tl.float32).abs().sqrt() >= 0))


@triton.jit
def narrow(x_ptr, bf16, fp16, e4, e5, whole):
    x = read(x_ptr)
    write(bf16, (x, x.to(tl.bfloat16, fp_downcast_rounding="rtz"), x.to(tl.int32) % 100000, x.to(tl.float16)))
    write(fp16, (x, x.to(tl.float16, fp_downcast_rounding="rtz")))
    write(e4, (x,))
    write(e5, (x,))
    write(whole, (x.to(tl.bfloat16), x.to(tl.bfloat16).to(tl.int1)))


@triton.jit
def widen(e4, e5, out):
    write(out, (read(e4).to(tl.float32), read(e5).to(tl.float32), read(e4).to(tl.bfloat16)))


@triton.jit
def functions(x_ptr, out):
    x = read(x_ptr)
    write(out, (tl.exp(x), tl.log(x), tl.sqrt(x), tl.rsqrt(x), tl.sin(x), tl.erf(x), tl.sigmoid(x), tl.floor(x)))


@triton.jit
def device_library(x_ptr, out):
    x = read(x_ptr)
    first = (tanh(x), libdevice.pow(x, x), libdevice.erfc(x), libdevice.atan2(x, 2.0), libdevice.log1p(x))
    write(out, first + (libdevice.round(x), libdevice.isinf(x / 0), libdevice.fast_expf(x), libdevice.erf(x)))


@triton.jit
def dot(a_ptr, b_ptr, out):
    tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + tile, tl.dot(tl.load(a_ptr + tile), tl.load(b_ptr + tile).T, input_precision="ieee"))


@triton.jit
def scaled_dot(a_ptr, a_scale, b_ptr, out):
    rows = tl.arange(0, 32)[:, None]
    a = tl.load(a_ptr + rows * 32 + tl.arange(0, 32)[None, :])
    scale = tl.load(a_scale + rows * 2 + tl.arange(0, 2)[None, :])
    b = tl.load(b_ptr + tl.arange(0, 64)[:, None] * 32 + tl.arange(0, 32)[None, :])
    tl.store(out + rows * 32 + tl.arange(0, 32)[None, :], tl.dot_scaled(a, scale, "e2m1", b, None, "bf16"))


@triton.jit
def compose(a0, b0, a1, b1):
    return a0 * a1, b0 * a1 + b1


@triton.jit
def larger(a, b):
    if a > b:
        return a
    return b


@triton.jit
def reductions(x_ptr, out):
    x = tl.reshape(read(x_ptr), (16, 16))
    along = (
        tl.sum(x, 0),
        tl.max(x, 1),
        tl.min(x, 0),
        tl.argmax(x, 1),
        tl.argmin(x, 0),
        tl.reduce(x, 1, larger),
    )
    for row in tl.static_range(len(along)):
        tl.store(out + row * 16 + tl.arange(0, 16), along[row])
    tl.store(out + 96, tl.sum(x))
    tl.store(out + 97 + tl.zeros((1, 1), tl.int32), tl.max(x, keep_dims=True))


@triton.jit
def scans(x_ptr, out):
    flat = read(x_ptr)
    x = tl.reshape(flat, (16, 16))
    _, recurrence = tl.associative_scan((tl.where(flat > 0, 1, -1).to(flat.dtype), flat), 0, compose)
    running = tl.associative_scan(flat, 0, larger)
    squares = (tl.cumsum(x, 0), tl.cumsum(x, 1, reverse=True), tl.sort(x), tl.flip(x, 1))
    for row in tl.static_range(len(squares)):
        write(out + row * N, (tl.reshape(squares[row], (N,)),))
    write(out + 4 * N, (recurrence, running, tl.map_elementwise(larger, flat, -flat)))


@triton.jit
def counting(x_ptr, out):
    x = read(x_ptr)
    write(out, (tl.histogram(x, N), tl.gather(x, N - 1 - tl.arange(0, N), 0), tl.randint(7, x).to(tl.int32)))


@triton.jit
def literals(out):
    tl.store(out, tl.zeros((), tl.bfloat16) + 1e-8)
    tl.store(out + 1, tl.full((), 1.234e-5, tl.bfloat16))
    tl.store(out + 2, tl.full((), 1.00048828126, tl.float16))
    tl.store(out + 3, tl.full((), 0xFFFFFFFF, tl.int32))
    tl.store(out + 4, tl.full((), 200, tl.int8))


@triton.jit
def long_columns(x, out):
    columns = tl.load(x + tl.arange(0, 4096)[:, None] * 2 + tl.arange(0, 2)[None, :])
    tl.store(out + tl.arange(0, 2), tl.sum(columns, 0))


@triton.jit
def to_unsigned(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, libdevice.float2uint_rn(tl.load(x + i)).to(tl.uint32))


@triton.jit
def triangle(n):
    total = 0
    for i in range(n):
        total += i
    return total


@triton.jit
def mapped_loop(out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.map_elementwise(triangle, i))
