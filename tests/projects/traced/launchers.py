"""Launchers that use what real ones do: torch's operators, Python's own functions, decorators and the autotuner."""

import functools
import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

NUM_SMS = torch.cuda.get_device_properties(0).multi_processor_count if torch.cuda.is_available() else 1


def pointwise(x, y, k):
    chosen = torch.where(x > y, x, -y).masked_fill(k < 0, 0.5)
    return (
        chosen,
        torch.add(x, y, alpha=2) / 3,
        x.float().abs().sqrt() / y,
        k // 3 + k % -2,
        torch.sigmoid(x),
        ~(k == 1),
        x.round().int() << (k & 3) >> 1,
        torch.logical_or(x.log().isnan(), k).all(1),
    )


def reductions(x):
    return x[0].softmax(-1), x.sum((0, 2)), x.mean(), x.half().max(dim=-1, keepdim=True).values, (x > 0).sum(1)


def layouts(x):
    table = torch.tensor([1.0, 2.0, 4.0], device=x.device)
    table[1:] *= torch.tensor([len(x), len(x) / 4], device=x.device)
    return torch.stack([x, x * table], 1), x.repeat(2, 2), torch.nn.functional.pad(x, (-1, 2, 1, 0)), x.t().half()


@triton.jit
def note_kernel(out, value):
    tl.store(out, value)
    tl.store(out + 1, value.dtype.primitive_bitwidth)


def noted(*values):
    """A row for each number: its value as a kernel sees it, and its width."""
    out = torch.empty(len(values), 2, dtype=torch.float64, device="cuda")
    for row, value in zip(out, values, strict=True):
        note_kernel[(1,)](row, value)
    return out


@functools.lru_cache
def tiles(count):
    return math.ceil(count / 7)


def arithmetic(n, eps):
    assert n != 13, f"{n} is unlucky"
    power = 1 << (n + 1).bit_length() if isinstance(n, int) else -1
    return noted(n * 1000, (n + 1) ** -0.5 * eps + 0.1, int(math.sqrt(n + 9)), max(n, 5) + tiles(n), power, NUM_SMS + 1)


@triton.jit
def scale_kernel(x, out, n, factor, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, tl.load(x + offsets, offsets < n) * factor, offsets < n)


@torch.library.custom_op("traced::scale", mutates_args=())
def scale_operator(x: torch.Tensor, factor: float) -> torch.Tensor:
    out = torch.empty_like(x)
    with torch.cuda.device(x.device):
        scale_kernel[(triton.cdiv(len(x), 64),)](x, out, x.numel(), factor, BLOCK=64)
    return out


@functools.cache
def offsets(device):
    return torch.arange(4, device=device).float()


class Scale(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda")
    def forward(ctx, x, twice):
        ctx.save_for_backward(x)
        assert x.is_cuda and x.device.type == "cuda"
        return scale_operator(x, 2.0 if twice is True else 3.0) + offsets(x.device)[2]


def in_place(x):
    scale_kernel[(triton.cdiv(x.numel(), 64),)](x, x, x.numel(), 2.0, BLOCK=64)
    return x.t()


class LoggingAutotuner(triton.runtime.Autotuner):
    def run(self, *args, **kwargs):
        return super().run(*args, **kwargs, BIAS=1)


def clear(arguments):
    arguments["sums"].zero_()


def small_enough(configs, arguments, **keywords):
    return [config for config in configs if config.kwargs["BLOCK"] <= max(arguments["n"], 16)]


@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
@triton.jit
def partial_sums_kernel(x, sums, n, BIAS: tl.constexpr, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets) if EVEN else tl.load(x + offsets, offsets < n, other=0.0)
    if BLOCK == 16:
        tl.store(sums + tl.program_id(0), tl.sum(values) + BIAS)
    else:
        tl.atomic_add(sums + tl.program_id(0), tl.sum(values) + BIAS)


partial_sums = LoggingAutotuner(
    partial_sums_kernel,
    partial_sums_kernel.arg_names,
    [triton.Config({"BLOCK": 64}, pre_hook=clear), triton.Config({"BLOCK": 16})],
    ["n"],
    None,
    None,
    prune_configs_by={"early_config_prune": small_enough},
)


def total(x):
    """The sum, plus the number of blocks."""
    sums = torch.full((triton.cdiv(len(x), 16),), 1000.0, device=x.device)
    partial_sums[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, sums, len(x))
    return sums[: triton.cdiv(len(x), partial_sums.best_config.kwargs["BLOCK"])].sum()


def set_blocks(arguments):
    arguments["source"].block_shape = [arguments["ROWS"], 16]
    arguments["target"].block_shape[0] = arguments["ROWS"]


@triton.autotune([triton.Config({"ROWS": rows}, pre_hook=set_blocks) for rows in (8, 16)], key=[])
@triton.jit
def negate_kernel(source, target, ROWS: tl.constexpr):
    target.store([tl.program_id(0) * ROWS, 0], -source.load([tl.program_id(0) * ROWS, 0]))


def negated_half(x):
    out = x.new_empty(len(x), 16)
    source, target = TensorDescriptor.from_tensor(x[:, 16:], [1, 1]), TensorDescriptor.from_tensor(out, [1, 16])
    negate_kernel[lambda meta: (triton.cdiv(len(x), meta["ROWS"]),)](source, target)
    return out


class Extra(NamedTuple):
    unused: object
    offset: float


@triton.jit
def reverse_kernel(x, out, offset):
    for at in tl.static_range(4):
        tl.store(out + at, tl.load(x + 3 - at) + offset)
        tl.debug_barrier()


def reverse(x, out, extra: Extra):
    if any(each is out for each in (x,)):
        x = x.clone()
    reverse_kernel[(1,)](x, out, extra.offset)
