"""Kernels that are called on transposed, sliced and oddly sized tensors. No name says what an argument is."""

import triton
import triton.language as tl


@triton.jit
def project(p, q, r, s, u, v, w, p0, p1, q0, q1, s0, s1, T: tl.constexpr):
    """s = p @ q + r, where p is u x w and q is w x v."""
    rows, cols, span = tl.program_id(0) * T + tl.arange(0, T), tl.program_id(1) * T + tl.arange(0, T), tl.arange(0, T)
    total = tl.zeros((T, T), tl.float32)
    for start in range(0, w, T):
        depth = start + span
        left = tl.load(p + rows[:, None] * p0 + depth[None, :] * p1, (rows[:, None] < u) & (depth[None, :] < w), 0.0)
        right = tl.load(q + depth[:, None] * q0 + cols[None, :] * q1, (depth[:, None] < w) & (cols[None, :] < v), 0.0)
        total = tl.dot(left, right, total)
    total += tl.load(r + cols, cols < v)[None, :]
    tl.store(s + rows[:, None] * s0 + cols[None, :] * s1, total, (rows[:, None] < u) & (cols[None, :] < v))


@triton.jit
def column_sums(p, s, u, p0: tl.int64, s0: tl.int64):
    """Each program sums u rows of 64 into a row of a scratch buffer, and notes u after it."""
    rows, cols = tl.arange(0, 32), tl.arange(0, 64)
    total = tl.zeros((64,), tl.float32)
    for start in range(0, u, 32):
        inside = start + rows[:, None] < u
        total += tl.sum(tl.load(p + (start + rows[:, None]) * p0 + cols[None, :], inside, 0.0).to(tl.float32), 0)
    tl.store(s + tl.program_id(0) * s0 + cols, total)
    tl.store(s + tl.program_id(0) * s0 + 64, u)


@triton.jit
def shifted(p, s, u):
    """The analysis does not follow a shift, so only compiled code shows that u matters."""
    i = tl.arange(0, 1024)
    tl.store(s + i, tl.load(p + (u << 1) + i))


@triton.jit
def wrapping(p, q, s, v):
    """Multiplies 64 x 128 by 128 x v. Its last tile wraps round, and so needs no mask in the loop."""
    rows, cols = tl.arange(0, 64)[:, None], tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, 128, 32):
        depth = start + tl.arange(0, 32)
        total = tl.dot(tl.load(p + rows * 128 + depth[None, :]), tl.load(q + depth[:, None] * v + cols % v), total)
    tl.store(s + rows * v + cols, total, cols < v)
