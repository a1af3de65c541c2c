import torch
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["n", "y_step"])
def product_kernel(x, y, out, n, y_step, factor):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(x + i, mask=i < n) * factor
    if y is not None:
        values *= tl.load(y + i * y_step, mask=i < n)
    tl.store(out + i, values, mask=i < n)


def product(x, y, factor):
    """Gives x * factor, times y if there is one."""
    out = torch.empty_like(x)
    product_kernel[(triton.cdiv(x.numel(), 128),)](x, y, out, x.numel(), 1, factor)
    return out


def square(x):
    return product(x, x, 1.0)


def square_backward(grad, x):
    return product(grad, x, 2.0)


@triton.autotune([triton.Config({"BLOCK": 32}), triton.Config({"BLOCK": 128})], key=["n"])
@triton.jit(do_not_specialize=["n"])
def add_kernel(total, step, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + i, tl.load(total + i, mask=i < n) + tl.load(step + i, mask=i < n), mask=i < n)


def grow(total, rate):
    """Works in place, through a temporary."""
    n, step = total.numel(), torch.empty_like(total)
    product_kernel[(triton.cdiv(n, 128),)](total, rate, step, n, 0, 1.0)
    add_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](total, step, n)


def shorten(x):
    """The result's shape depends on the path."""
    assert x.numel() != 13, "13 is unlucky"
    return product(x[: x.numel() // 2] if x.numel() > 8 else x, None, 1.0)


@triton.jit(do_not_specialize=["n"])
def ramp_kernel(out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + i, i, mask=i < n)


def ramp(n):
    out = torch.empty(n, dtype=torch.int32, device="cuda")
    ramp_kernel[(triton.cdiv(n, 128),)](out, n)
    return out


@triton.jit(do_not_specialize=["pitch", "row_step", "column_step"])
def gather_kernel(x, offsets, out, factor, pitch, row_step, column_step):
    row, i = tl.program_id(0), tl.arange(0, 4)
    values = tl.load(x + row * pitch + i) * factor + tl.load(offsets + row + 1)
    tl.store(out + row * row_step + i * column_step, values)


def gather(scaled, offsets, wants_copy, transposed):
    """Takes a tuple and strided rows. One result may be column-major, and the other may be None."""
    x, factor = scaled
    rows = x.shape[0]
    out = x.new_empty(4, rows).t() if transposed else x.new_empty(rows, 4)
    gather_kernel[(rows,)](x, offsets, out, factor, x.stride(0), *out.stride())
    return out, None if wants_copy is None else product(offsets, None, 1.0)
