"""Heuristics in the forms that people write them."""

import functools
import math

import triton
import triton.language as tl
from triton import next_power_of_2 as round_up

LIMIT = 4096
OFFSET = tl.constexpr(-2)
WARPS = {"small": 2, "large": 8}


def settings(n, most=LIMIT):
    """Returns two values."""
    block = min(round_up(n), most)
    warps = WARPS["small"]
    if block >= 2048:
        warps = WARPS["large"]
    elif block >= 64:
        warps *= 2
    return block, warps


def from_settings(arguments):
    block, warps = settings(arguments["n"])
    if arguments["bias"] is None:
        return block
    return block // warps


def divisible(name, arguments, *, by):
    return arguments[name] % by == 0


def first_that_fits(arguments):
    for size in (16, 32, 64):
        if arguments["m"] <= size:
            return size
    return 128


def doubling(arguments):
    block = 16
    while block < arguments["n"]:
        block *= 2
    return block


def halving(arguments):
    block = 128
    while True:
        if block == 8 or arguments["n"] % block == 0:
            break
        block //= 2
    return block


def searching(arguments):
    found = 0
    for rows in (1, 2, 4):
        if rows == arguments["m"]:
            continue
        for cols in (16, 64):
            if rows * cols > arguments["n"]:
                break
            found = 100 * rows + cols
    return found


def checking(arguments):
    assert arguments["m"] > 0
    if arguments["n"] > LIMIT:
        raise ValueError("too long")
    whole, part = divmod(arguments["n"], 8)
    return whole + part


def at_least(low):
    return lambda arguments: max(arguments["n"], low)


class Above:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, arguments):
        return arguments["n"] > self.limit


ON_ONE_LINE = [
    lambda a: a["n"] + 1,
    lambda a: a["n"] - 1,
    lambda a: triton.cdiv(a["n"], 2),
    lambda a: -a["n"],
]

RULES = {
    "even": lambda a: a["n"] % a["m"] == 0,
    "has_bias": lambda a: a["bias"] is not None,
    "after_another": lambda a: a["even"] and not a["has_bias"],
    "tiles": lambda a: triton.cdiv(a["n"], a["m"]),
    "ceiling": lambda a: math.ceil(a["n"] / a["m"]),
    "floor": lambda a: math.floor(a["n"] / a["m"]),
    "chained": lambda a: 0 < a["m"] <= a["n"] != LIMIT,
    "member": lambda a: a["MODE"] in {"sum", "mean"} and a["m"] not in [1, 2],
    "absent": lambda a: None in (a["bias"], a["n"]),
    "present": lambda a: None not in [a["bias"], a["n"]],
    "among": lambda a: 16 in {a["n"], a["m"]},
    "known_set": lambda a: a["n"] + len({LIMIT, 4096}) + ({1, 2} == {2, 1}),
    "table": lambda a: sum(size for _, size in {"n": a["n"], "m": a["m"]}.items()),
    "value_of_or": lambda a: a["bias"] or (LIMIT and a["m"]) or 0,
    "negative_base": lambda a: OFFSET.value ** (a["n"] % 3),
    "bits": lambda a: ((a["n"] << 2) ^ ~a["m"]) & 255 | abs(a["n"]) >> 1,
    "text": lambda a: "wide" if a["n"] > 16 else a["MODE"],
    "every": lambda a: all(a[name] % 16 == 0 for name in ("n", "m")),
    "total": lambda a: sum([a["sizes"][0], a["sizes"][1]]) + int(bool(a.get("bias"))) + a.get("other", 3),
    "descriptor": lambda a: a["desc"].shape[0] * a["desc"].strides[0],
    "helpers": from_settings,
    "loop": first_that_fits,
    "doubling": doubling,
    "halving": halving,
    "searching": searching,
    "checking": checking,
    "look_up": lambda a: {1: 8, 2: 4, 16: 2}[a["m"]],
    "look_up_or": lambda a: {("sum", 1): 5, ("mean", 16): a["n"]}.get((a["MODE"], a["m"]), 7),
    "nested_tables": lambda a: {"sum": {"tile": (1, 2)}, "mean": {"tile": (3, 4)}}[a["MODE"]]["tile"][1],
    "index": lambda a: (10, 20, 30)[a["m"]] + [4, 8][a["n"] > 16],
    "next": lambda a: next((size for size in (16, 64, 256) if size >= a["n"]), 512),
    "largest": lambda a: max(size for size in (2, 8, 4) if a["n"] % size == 0 if size != a["m"]),
    "smallest": lambda a: min([size for size in (64, 16) if size > a["m"]], default=0),
    "known_filter": lambda a: sum(a[name] for name in ("n", "m", "bias") if name != "bias"),
    "gcd": lambda a: math.gcd(a["n"], 48),
    "partial": functools.partial(divisible, "m", by=16),
    "closure": at_least(8),
    "instance": Above(16),
    **{f"neighbour_{number}": rule for number, rule in enumerate(ON_ONE_LINE)},
}


@triton.heuristics(RULES)
@triton.jit
def kernel(n, m, bias, sizes, desc, MODE: tl.constexpr):
    pass
