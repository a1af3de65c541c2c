import triton
import triton.language as tl


@triton.jit
def add(x, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, tl.load(x + offsets, mask=offsets < n) + 1, mask=offsets < n)


@triton.jit
def strided(x, stride_a, stride_b: tl.int64, size, arch, A: tl.constexpr, B: tl.constexpr):
    pass


def zero_the_output(arguments):
    arguments["out"].zero_()


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128}, pre_hook=zero_the_output)], key=[])
@triton.jit
def hooked(out, BLOCK: tl.constexpr):
    pass


def set_block_shape(arguments):
    arguments["tiles"].block_shape = [arguments["BLOCK"], 64]


@triton.autotune([triton.Config({"BLOCK": size}, pre_hook=set_block_shape) for size in (32, 64)], key=[])
@triton.jit
def described(tiles, BLOCK: tl.constexpr):
    pass


@triton.autotune(
    [triton.Config({"BLOCK": size}, num_warps=size // 32) for size in (64, 128, 64)],
    key=[],
    prune_configs_by={"early_config_prune": lambda configs, named_args, **_: configs[1:]},
)
@triton.jit
def pruned(out, BLOCK: tl.constexpr):
    pass


@triton.heuristics({"WIDE": lambda args: args["x"].shape[-1] > 64})
@triton.jit
def shaped(x, WIDE: tl.constexpr):
    pass


def configs_for_this_card():
    hopper = triton.runtime.driver.active.get_current_target().arch >= 90
    return [triton.Config({"BLOCK": size}) for size in ([256, 128, 64] if hopper else [32])]


@triton.autotune(configs_for_this_card(), key=[])
@triton.jit
def by_card(out, BLOCK: tl.constexpr):
    pass


@triton.heuristics(
    {"BLOCK": lambda args: 256 if args["T"] > 99 else 128, "num_warps": lambda args: args["BLOCK"] // 32}
)
@triton.jit
def guided(x, T, BLOCK: tl.constexpr, warp_size: tl.constexpr = 32):
    pass


@triton.autotune(
    [triton.Config({"BLOCK": size}) for size in (32, 64)], key=["n"], reset_to_zero=["out"], restore_value=["state"]
)
@triton.jit
def updating(out, state, x, n, BLOCK: tl.constexpr):
    pass
