import numpy as np
import pytest
from support.library import DTYPE
from support.remote import import_file

every_choice = pytest.mark.parametrize(("dtype", "head"), [("fp16", 64), ("fp16", 128), ("bf16", 64), ("bf16", 128)])


@pytest.mark.on_device("example_project")
@every_choice
def test_against_numpy(ops, gpu, dtype, head):
    def stored(values):
        return values.astype(np.float16) if dtype == "fp16" else (values.view(np.uint32) >> 16).astype(np.uint16)

    def widened(values):
        return values.astype(np.float32) if dtype == "fp16" else (values.astype(np.uint32) << 16).view(np.float32)

    inputs = stored(np.random.default_rng(head).standard_normal((3, 2, 130, head), np.float32))
    out = gpu.output(inputs.shape[1:], inputs.dtype)
    ops.attention(*map(gpu.array, inputs), out, 130, 0.1, 2, DTYPE[dtype], head)
    q, k, v = widened(inputs)
    weights = np.tril(np.exp(0.1 * q @ k.transpose(0, 2, 1)))
    expected = weights / weights.sum(-1, keepdims=True) @ v
    np.testing.assert_allclose(widened(out.get()), expected, atol=3e-3 if dtype == "fp16" else 2e-2)


@pytest.mark.on_device("example_project", only="gpu")
@every_choice
def test_against_the_jit(ops, project, dtype, head):
    import torch

    attention = import_file(str(project.source / "kernels.py")).attention
    for length in (1024, 1000, 1):
        torch_type = torch.float16 if dtype == "fp16" else torch.bfloat16
        q, k, v, ours, theirs = torch.randn(5, 6, length, head, device="cuda", dtype=torch_type)
        ops.attention(q, k, v, ours, length, 0.1, 6, DTYPE[dtype], head)
        attention[(-(-length // 128), 6)](q, k, v, theirs, length, 0.1, head, 128, 64, num_warps=8)
        assert torch.equal(ours, theirs), length
