"""Launchers for torch.compile. Put tests/projects/served on the path."""

import shop
import torch
import triton

_scale = triton.heuristics({"BLOCK": lambda named: 16, "STEP": lambda named: named["BLOCK"] // 16})(shop.scale)
# Not `shop.total`: torch 2.11 cannot trace an autotuner that has both heuristics and pruning, served or not.
_total = triton.autotune(shop.total.configs, ["n"], reset_to_zero=["out"])(shop.total.fn)


def with_scale(x, out, step):
    """It passes every argument, so as not to depend on how inductor treats defaults."""
    shop.scale[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel(), 2.0, None, STEP=step, BLOCK=16)
    return out


def with_heuristics(x, out):
    _scale[(triton.cdiv(x.numel(), 16),)](x, out, x.numel(), 2.0, None)
    return out


def with_a_graph_break(x, out):
    """A break inside a loop makes torch run this frame as it is, and look at each frame that it calls."""
    for _ in range(1):
        torch._dynamo.graph_break()
        _total[lambda meta: (triton.cdiv(64, meta["BLOCK"]),)](x, out, 64)
    return out
