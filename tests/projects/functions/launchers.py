"""Launchers as people write them, over small kernels."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit(do_not_specialize=["n"])
def axpy_kernel(x, y, out, n, factor, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n) * factor
    if y is not None:
        values += tl.load(y + i, mask=i < n)
    tl.store(out + i, values, mask=i < n)


def axpy(x, y=None, factor=1.0):
    """Gives x * factor, plus y if there is one."""
    out = torch.empty_like(x)
    axpy_kernel[(triton.cdiv(x.numel(), 512),)](x, y, out, x.numel(), factor, BLOCK=512)
    return out


def powers(x, steps):
    """Each step reads only the one before, so two temporaries are alive at a time."""
    for _ in range(steps):
        x = axpy(x, None, -1.0 if steps > 10 else 2.0)
    return x


@triton.jit(do_not_specialize=["cols"])
def center_kernel(x, out, means, cols, scale, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * cols + i, mask=i < cols, other=0.0)
    mean = tl.sum(values) / cols
    tl.store(means + row, mean)
    tl.store(out + row * cols + i, (values - mean) * scale, mask=i < cols)


def center(x):
    rows, cols = x.shape
    assert cols != 13, "13 columns are unlucky"
    if rows > 100:
        x = axpy(x, None, 3.0)
    out, means = torch.empty_like(x), x.new_empty(rows)
    center_kernel[(rows,)](x, out, means, cols, cols**-0.5, BLOCK=triton.next_power_of_2(cols))
    return out, None, means


def as_columns(x):
    return axpy(x, None, 2.0).t()


def tall_grid(x):
    """The second launch cannot be made for many rows."""
    out = axpy(x)
    axpy_kernel[(1, x.numel())](x, None, out, 1, 1.0, BLOCK=512)
    return out


def in_one_block(x):
    """Triton refuses a block of 3."""
    out = torch.empty_like(x)
    axpy_kernel[(1,)](x, None, out, x.numel(), 1.0, BLOCK=x.numel())
    return out


def one_for_each_sm(x):
    count = torch.cuda.get_device_properties(x.device).multi_processor_count
    out = x.new_empty(count)
    axpy_kernel[(1,)](x, None, out, count, 1.0, BLOCK=512)
    return out


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 256})], key=["n"])
@triton.jit(do_not_specialize=["n"])
def increase_kernel(x, step, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, mask=i < n) + tl.load(step + i, mask=i < n), mask=i < n)


def increase(total, x):
    """Adds 2 * x to `total` twice, and gives a copy of what it held in between."""
    n, step = total.numel(), axpy(x, None, 2.0)
    increase_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](total, step, n)
    between = axpy(total)
    increase_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](total, step, n)
    return between


def clear(arguments):
    arguments["total"].zero_()


@triton.autotune(
    [triton.Config({"PARTS": 1}), triton.Config({"PARTS": 4}, pre_hook=clear)],
    key=["n"],
)
@triton.jit(do_not_specialize=["n"])
def total_kernel(x, total, n, PARTS: tl.constexpr):
    sums = tl.zeros((64,), tl.float32)
    for start in range(64 * tl.program_id(0), n, 64 * PARTS):
        i = start + tl.arange(0, 64)
        sums += tl.load(x + i, mask=i < n, other=0.0)
    if PARTS == 1:
        tl.store(total, tl.sum(sums))
    else:
        tl.atomic_add(total, tl.sum(sums))


def split_total(x):
    """Gives the sum of x, and the sum times the number of parts that it was split into."""
    total = x.new_empty(1)
    total_kernel[lambda meta: (meta["PARTS"],)](x, total, x.numel())
    return total, axpy(total, None, float(total_kernel.best_config.kwargs["PARTS"]))


@triton.autotune([triton.Config({"ROWS": 8}, num_warps=warps) for warps in (1, 2)], key=[])
@triton.jit
def double_tiles_kernel(tiles, ROWS: tl.constexpr):
    row = tl.program_id(0) * ROWS
    tiles.store([row, 0], tiles.load([row, 0]) * 2)


def double_tiles(x):
    out = axpy(x)
    double_tiles_kernel[(triton.cdiv(x.shape[0], 8),)](TensorDescriptor.from_tensor(out, [8, 16]))
    return out


@triton.heuristics({"WIDE": lambda args: args["n"] > 0 and args["m"] / args["n"] > 2})
@triton.jit(do_not_specialize=["m", "n"])
def spread_kernel(out, m, n, WIDE: tl.constexpr):
    tl.store(out, WIDE)
    tl.store(out + 1, tl.num_programs(0))


def spread(out, m, n):
    """Neither the heuristic nor the grid divides where n is 0."""
    spread_kernel[lambda meta: (int(m / n) if meta["WIDE"] else 1,)](out, m, n)
