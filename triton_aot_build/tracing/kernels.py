"""The Triton kernels that stand in for torch's operators. `operators.py` chooses their arguments.

A tensor is a pointer with strides. Several dimensions share one index, which `_offset` takes apart.
"""

# Triton reads annotations as types of its own.
# mypy: ignore-errors

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def _offset(index, shape, strides):
    offset = index * 0
    for dim in tl.static_range(len(shape) - 1, 0, -1):
        offset += index % shape[dim] * strides[dim]
        index = index // shape[dim]
    return offset + index * strides[0]


@triton.jit
def _operand(source, strides, row, col, shape, mask, ROUND_TO: tl.constexpr, COMPUTE: tl.constexpr):
    if strides is None:
        value = tl.where(mask, source, source)
    else:
        value = tl.load(source + _offset(row, shape, strides) + col * strides[len(shape)], mask)
    if ROUND_TO is not None:
        value = value.to(ROUND_TO)
    return value.to(COMPUTE)


@triton.jit
def _divide(a, b):
    if a.dtype == tl.float32:
        return tl.div_rn(a, b)
    else:
        return a / b


@triton.jit
def _unary(x, OP: tl.constexpr):
    one = tl.full(x.shape, 1, x.dtype)
    if OP == "neg":
        x = x * -one
    elif OP == "abs":
        x = tl.abs(x)
    elif OP == "square":
        x = x * x
    elif OP == "relu":
        x = tl.where(x < 0, one - one, x)
    elif OP == "reciprocal":
        x = _divide(one, x)
    elif OP == "sqrt":
        x = tl.sqrt_rn(x) if x.dtype == tl.float32 else tl.sqrt(x)
    elif OP == "rsqrt":
        x = libdevice.rsqrt(x)
    elif OP == "exp":
        x = libdevice.exp(x)
    elif OP == "exp2":
        x = libdevice.exp2(x)
    elif OP == "log":
        x = libdevice.log(x)
    elif OP == "log2":
        x = libdevice.log2(x)
    elif OP == "log1p":
        x = libdevice.log1p(x)
    elif OP == "sin":
        x = libdevice.sin(x)
    elif OP == "cos":
        x = libdevice.cos(x)
    elif OP == "tanh":
        x = libdevice.tanh(x)
    elif OP == "sigmoid":
        x = _divide(one, one + libdevice.exp(-x))
    elif OP == "silu":
        x = _divide(x, one + libdevice.exp(-x))
    elif OP == "floor":
        x = tl.floor(x)
    elif OP == "ceil":
        x = tl.ceil(x)
    elif OP == "trunc":
        x = libdevice.trunc(x)
    elif OP == "round":
        x = libdevice.rint(x)
    elif OP == "logical_not":
        x = (x == 0).to(x.dtype)
    elif OP == "bitwise_not":
        x = ~x
    else:
        tl.static_assert(OP == "copy")
    return x


@triton.jit
def _binary(a, b, OP: tl.constexpr):
    if OP == "add":
        result = a + b
    elif OP == "sub":
        result = a - b
    elif OP == "mul":
        result = a * b
    elif OP == "div":
        result = _divide(a, b)
    elif OP == "times_reciprocal":
        result = a * _divide(tl.full(b.shape, 1, b.dtype), b)
    elif OP == "floor_divide":
        result = a // b - ((a % b != 0) & ((a < 0) != (b < 0))).to(a.dtype)
    elif OP == "remainder":
        result = tl.where((a % b != 0) & ((a < 0) != (b < 0)), a % b + b, a % b)
    elif OP == "pow":
        result = libdevice.pow(a, b)
    elif OP == "maximum":
        result = tl.where((a > b) | (a != a), a, b)
    elif OP == "minimum":
        result = tl.where((a < b) | (a != a), a, b)
    elif OP == "bitwise_and":
        result = a & b
    elif OP == "bitwise_or":
        result = a | b
    elif OP == "bitwise_xor":
        result = a ^ b
    elif OP == "shift_left":
        result = tl.where((b >= 0) & (b < a.dtype.primitive_bitwidth), a << b, a - a)
    elif OP == "shift_right":
        past_the_end = (a >> (a.dtype.primitive_bitwidth - 1)) >> 1
        result = tl.where((b >= 0) & (b < a.dtype.primitive_bitwidth), a >> b, past_the_end)
    elif OP == "eq":
        result = a == b
    elif OP == "ne":
        result = a != b
    elif OP == "lt":
        result = a < b
    elif OP == "le":
        result = a <= b
    elif OP == "gt":
        result = a > b
    else:
        tl.static_assert(OP == "ge")
        result = a >= b
    return result


@triton.jit
def pointwise(
    out,
    a,
    b,
    c,
    rows,
    cols,
    shape,
    out_strides,
    a_strides,
    b_strides,
    c_strides,
    OP: tl.constexpr,
    ROUND_TO: tl.constexpr,
    COMPUTE: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
):
    """`rows` counts the dimensions of `shape`, and `cols` is the innermost. An operand with no strides is a number."""
    block = tl.program_id(0).to(tl.int64)
    across = (cols + COLS - 1) // COLS
    row = block // across * ROWS + tl.arange(0, ROWS)[:, None]
    col = block % across * COLS + tl.arange(0, COLS)[None, :]
    mask = (row < rows) & (col < cols)
    x = _operand(a, a_strides, row, col, shape, mask, ROUND_TO[0], COMPUTE)
    if b is None:
        result = _unary(x, OP)
    else:
        y = _operand(b, b_strides, row, col, shape, mask, ROUND_TO[1], COMPUTE)
        if OP == "arange":
            result = x + y * col.to(COMPUTE)
        elif c is None:
            result = _binary(x, y, OP)
        else:
            z = _operand(c, c_strides, row, col, shape, mask, ROUND_TO[2], COMPUTE)
            if OP == "where":
                result = tl.where(x != 0, y, z)
            elif OP == "clamp":
                result = _binary(_binary(x, y, "maximum"), z, "minimum")
            elif COMPUTE.is_floating():
                result = tl.fma(y, z, x)
            else:
                result = x + y * z
    target = out + _offset(row, shape, out_strides) + col * out_strides[len(shape)]
    tl.store(target, result.to(out.dtype.element_ty), mask)


@triton.jit
def reduction(
    out,
    source,
    kept,
    reduced,
    share,
    count,
    kept_shape,
    out_strides,
    kept_strides,
    reduced_shape,
    reduced_strides,
    OP: tl.constexpr,
    ROUND_TO: tl.constexpr,
    COMPUTE: tl.constexpr,
    KEPT: tl.constexpr,
    REDUCED: tl.constexpr,
):
    """The grid's second axis splits the reduced elements into shares, whose results lie `kept` elements apart."""
    index = tl.program_id(0).to(tl.int64) * KEPT + tl.arange(0, KEPT)
    part = tl.program_id(1).to(tl.int64)
    start = source + _offset(index, kept_shape, kept_strides)[:, None]
    end = tl.minimum((part + 1) * share, reduced)
    if OP == "maximum" or OP == "minimum":
        first = tl.load(start, index[:, None] < kept)
        total = tl.broadcast_to(first.to(COMPUTE), (KEPT, REDUCED))
    else:
        total = tl.zeros((KEPT, REDUCED), COMPUTE)
    for step in range(part * share, end, REDUCED):
        along = step + tl.arange(0, REDUCED)[None, :]
        mask = (index[:, None] < kept) & (along < end)
        values = tl.load(start + _offset(along, reduced_shape, reduced_strides), mask)
        total = tl.where(mask, _binary(total, values.to(ROUND_TO).to(COMPUTE), OP), total)
    if OP == "add":
        result = tl.sum(total, 1)
    else:
        result = tl.max(total, 1) if OP == "maximum" else tl.min(total, 1)
        if COMPUTE.is_floating():  # those two pass over a NaN, and torch does not
            result = tl.where(tl.max((total != total).to(tl.int32), 1) != 0, float("nan"), result)
    if count is not None:
        result = _divide(result, tl.where(index < kept, count, count).to(COMPUTE))
    tl.store(out + part * kept + _offset(index, kept_shape, out_strides), result.to(out.dtype.element_ty), index < kept)
