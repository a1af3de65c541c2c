"""One kernel for each way through the runtime. Each adds `value` to `out`, provided that its data is all zeros."""

import triton
import triton.language as tl


@triton.jit
def plain(out, value):
    tl.atomic_add(out, value)


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], key=["value"])
@triton.jit
def tuned(out, value):
    tl.atomic_add(out, value)


@triton.jit
def described(out, value, source):
    tl.atomic_add(out, value + tl.sum(source.load([0, 0])))


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], key=["value"])
@triton.jit
def with_scratch(out, value, data):
    described(out, value, tl.make_tensor_descriptor(data, [1, 32], [32, 1], [1, 32]))


@triton.autotune(
    [triton.Config({}, num_warps=warps) for warps in (1, 2)],
    key=["value"],
    reset_to_zero=["zeroed"],
    restore_value=["restored"],
)
@triton.jit
def in_place(out, value, zeroed, restored):
    tl.atomic_add(out, value + tl.atomic_add(zeroed, 0) + tl.atomic_add(restored, 0))
