"""Launchers that are only traced, by test_tracing.py: what they test shows in the program, or in its refusal."""

import dataclasses
import functools
import itertools
import math
import numbers
import time
import types

import numpy as np
import torch
import triton
import triton.language as tl

TABLE = torch.ones(4)
SEEDS = itertools.count()


@triton.jit
def copy_kernel(x, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, tl.load(x + offsets, offsets < n), offsets < n)


@triton.jit
def looping_kernel(x, out, n):
    pointer = out
    for _ in range(n):
        tl.atomic_add(pointer, tl.load(x))
        pointer += 1


@triton.jit
def switching_kernel(x, y, MODE: tl.constexpr, RATE: tl.constexpr):
    if MODE == 8 or RATE > 0:
        tl.store(y, tl.load(x))


@triton.jit
def rotating_kernel(first, second, third, n):
    for _ in range(n):
        tl.store(first, 1.0)
        first, second, third = second, third, first


tuned_kernel = triton.autotune([triton.Config({"BLOCK": block}) for block in (32, 64)], key=["n"])(copy_kernel)


def copied(x, n=None, block=64, out=None):
    out = torch.empty_like(x) if out is None else out
    copy_kernel[(triton.cdiv(x.numel(), block),)](x, out, x.numel() if n is None else n, block)
    return out


def one_block(x):
    return copied(x, block=triton.next_power_of_2(len(x)))


def one_block_above_one(x):
    return one_block(x) if len(x) > 1 else copied(x, block=1)


def chain(x):
    for _ in range(4):
        x = copied(x.view(-1)).view(x.shape)
    return x, x.sum()


def flags(x):
    """Eight paths in Python, which differ only in a constant."""
    n = len(x)
    return copied(x, block=16 * 2 ** ((n % 2 == 0) + (n % 3 == 0) + (n > 100)))


def rare(x):
    return x + 1 if len(x) * len(x) % 1_000_003 == 777_777**2 % 1_000_003 else x + 2


def needs_config(x):
    out = torch.empty_like(x)
    tuned_kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, len(x))
    return out + 1 if tuned_kernel.best_config.kwargs["BLOCK"] == 32 else out


def keeps_the_grid(x):
    out, seen = torch.empty_like(x), {}

    def grid(meta):
        seen["block"] = meta["BLOCK"]
        return (1,)

    tuned_kernel[grid](x, out, len(x))
    return out + seen["block"]


def keeps_a_heuristic(x):
    out, blocks = torch.empty_like(x), []

    def block(arguments):
        blocks.append(64 if arguments["n"] % 3 else 32)
        return blocks[-1]

    triton.heuristics({"BLOCK": block})(copy_kernel)[(1,)](x, out, len(x))
    return out + blocks[-1]


def prints(x):
    print(f"{len(x)} rows")
    return copied(x)


def labels(x):
    torch._assert(len(x) > 2, f"only {len(x)} rows")
    with torch.profiler.record_function(f"copy {len(x)}"), torch.cuda.stream(torch.cuda.current_stream()):
        out = torch.empty_like(x)
        torch.library.wrap_triton(copy_kernel)[(1,)](x, out, len(x), 128)
    return out


@functools.singledispatch
def is_whole(value):
    return False


is_whole.register(numbers.Integral, lambda value: True)


def can_be_flat(x):
    try:
        return x.view(-1) is not None
    except RuntimeError:
        return False


def idioms(x, k, rate):
    """Numbers that torch's symbolic ones would get wrong, or could not give."""
    n = len(x)
    match n:
        case int():
            kinds = 1 + 2 * is_whole(k) + 4 * (type(x) is torch.Tensor) + 8 * can_be_flat(x.t())
        case _:
            kinds = 0
    divided = (n // 2) // -2, (-n - 4) % -3, math.floor(math.trunc(k / 2) / 1), ~k, k // 2.0
    return [kinds, *divided, rate**2, x.shape[:1].numel(), x.nbytes, np.sqrt(n)]


def passes_idioms(x, k, rate):
    for value in idioms(x, k, rate):
        copy_kernel[(1,)](x, torch.empty_like(x), value, 16)


@dataclasses.dataclass(frozen=True)
class Key:
    rows: int


def looks_up_a_key(x):
    try:
        return copied(x, block={Key(3): 16}.get(Key(len(x)), 64) << len(x).bit_count())
    except (TypeError, AttributeError):
        return copied(x, block=1)


@torch.library.triton_op("samples::shift", mutates_args=())
def shift(x: torch.Tensor, by: float) -> torch.Tensor:
    return x + by + torch.tensor([1.0, 2.0], pin_memory=True).cuda() + torch.from_numpy(np.ones(2, "f"))


def returns_an_object(x):
    return types.SimpleNamespace(out=copied(x))


def calls_a_mock(x):
    import extension

    out = torch.empty_like(x)
    extension.forward(x, out)
    return out


def takes_a_float_remainder(x, rate):
    return x * (rate % 0.3)


def launches_what_it_compiled(x):
    out = torch.empty_like(x)
    copy_kernel.warmup(x, out, 4, 4, grid=(1,))[(1, 1, 1)](x, out, 4, 4)
    return out


def compares_storages(x):
    return x + (copied(x).untyped_storage().data_ptr() == x.untyped_storage().data_ptr())


def conjugates(x):
    return torch.view_as_complex(x.view(2, 2)).conj().imag + 1


def makes_a_stream(x):
    return torch.cuda.Stream() if len(x) > 4 else x + 1


def raises_either_way(x):
    assert len(x) % 2, "even"
    raise ValueError("odd")


def casts(x, out_dtype):
    return x.to(out_dtype)


def reads_a_value(x):
    try:
        return copied(x, n=int(x.sum()))
    except:  # noqa: E722
        return x + 1


def multiplies(x):
    return x @ x


def sorts(x):
    return x.sort().values


def wants_indices(x):
    return x.max(0).indices


def stores_in_one_mode(x, y):
    for mode in (4, 8):
        switching_kernel[(1,)](x, y, mode, 0.0)


def stores_at_one_rate(x, y):
    for rate in (0.0, 0.1):
        switching_kernel[(1,)](x, y, 0, rate)


def stores_on_the_third_trip(x, y):
    rotating_kernel[(1,)](torch.empty_like(x), torch.empty_like(x), y, 3)


def stores_in_a_loop(x, y):
    looping_kernel[(1,)](x, y[1:], 3)


def adds_in_place(x):
    x.view(-1).add_(1)


def loops_over_a_size(x):
    return [copied(x) for _ in range(len(x))]


def counts_calls(x):
    return copied(x, n=next(SEEDS))


def reads_the_clock(x):
    return copied(x, n=int(time.time()))


def uses_a_global_tensor(x):
    return x * TABLE


@functools.cache
def state():
    return torch.zeros(4, device="cuda")


def keeps_state(x):
    looping_kernel[(1,)](x, state(), 4)
    return state() + 0


def makes_a_key(x):
    return copied(x, block={"n8": 8}.get(f"n{len(x)}", 64))


def scale_logits(x, key):
    copied(x, block={"n8": 8}.get(key, 64))


def hands_on_a_key(x):
    scale_logits(  # it has "log" in its name
        x,
        f"n{len(x)}",
    )


def replaces_its_data(x):
    x.data = x * 2


def passes_an_address(x):
    return copied(x, n=x.data_ptr())


def autocasts(x):
    with torch.autocast("cuda", enabled=False):
        half = x.half()
    with torch.autocast("cuda", dtype=torch.float16):
        return half.exp()


def always_raises(x):
    assert x.dim() == 2, "x must be a matrix"


def has_a_typo(x):
    return x.nmuel()


def float_constant(x, block):
    copy_kernel[(1,)](x, torch.empty_like(x), 4, block)


RUNNING = {}


def rebinds_state(x):
    if not RUNNING:
        RUNNING["total"] = torch.zeros_like(x)
    RUNNING["total"] = RUNNING["total"] + x
    return RUNNING["total"]


@torch.inference_mode()
def infers(x):
    return x.t().contiguous().half()
