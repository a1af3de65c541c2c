"""For the fake driver, whose every launch stores its second parameter where its first points."""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["value"])
def put(out, value):
    tl.store(out, value)


def mark(arguments):
    put[(1,)](arguments["marker"], arguments["value"])


@triton.autotune([triton.Config({}, num_warps=warps, pre_hook=mark) for warps in (1, 2)], key=["value"])
@triton.jit(do_not_specialize=["value"])
def tuned_put(out, value, marker):
    tl.store(out, value + tl.load(marker))


def relay(marker, value, repeats):
    temporary, out = marker.new_empty(1), marker.new_empty(1)
    tuned_put[(1,)](temporary, value, marker)
    for _ in range(repeats):
        put[(1,)](out, value)
    return out
