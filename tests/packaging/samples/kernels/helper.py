import triton


@triton.jit
def answer():
    return 42
