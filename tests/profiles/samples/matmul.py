"""An autotuned torch program. For each product it saves the operands, the result and what the JIT launched."""

import hashlib

import triton
import triton.language as tl

SHAPES = [(512, 512, 512, False), (1000, 256, 512, True), (1, 512, 256, False), (130, 70, 50, False)]
CONFIGS = [
    triton.Config({"BM": rows, "BN": columns, "BK": 32}, num_warps=warps, num_stages=3)
    for rows, columns, warps in [(16, 16, 1), (64, 64, 4), (16, 128, 4), (128, 64, 8)]
]


@triton.autotune(CONFIGS, key=["M", "N", "K"])
@triton.jit
def matmul(a, b, c, M, N, K, a_m, a_k, b_k, b_n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        depth = start + tl.arange(0, BK)
        left = tl.load(a + rows * a_m + depth[None, :] * a_k, (rows < M) & (depth[None, :] < K), 0.0)
        right = tl.load(b + depth[:, None] * b_k + columns * b_n, (depth[:, None] < K) & (columns < N), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


def main(device):
    import numpy
    import torch

    for number, (m, n, k, transposed) in enumerate(SHAPES):
        a = torch.randn(m, k, device=device).half()
        stored = torch.randn((n, k) if transposed else (k, n), device=device).half()
        b = stored.T if transposed else stored
        c = torch.empty(m, n, device=device)
        launched = matmul[lambda meta: (triton.cdiv(m, meta["BM"]), triton.cdiv(n, meta["BN"]))](  # noqa: B023
            a, b, c, m, n, k, *a.stride(), *b.stride()
        )
        numpy.savez(
            f"product-{number}.npz",
            a=a.cpu().numpy(),
            b=stored.cpu().numpy(),
            c=c.cpu().numpy(),
            sizes=[m, n, k, *a.stride(), *b.stride()],
            algo=CONFIGS.index(matmul.best_config),
            image=hashlib.sha256(launched.kernel).hexdigest(),
        )


if __name__ == "__main__":
    main("cuda")
