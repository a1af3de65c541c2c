"""A training step as it is written for a GPU. With an argument, it goes on to read a kernel's result."""

import sys

import torch
import triton
import triton.language as tl
from torch.utils._triton import has_triton

CONFIGS = [triton.Config({"BLOCK": block}, num_warps=1) for block in (32, 64, 128, 256, 1024)]


@triton.autotune(CONFIGS, key=["n"], cache_results=True)
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)


@triton.jit
def halve(x, out, n, SMS: tl.constexpr):
    tl.store(out, tl.load(x) / 2)


@triton.jit
def total_length(starts, total, LONGEST: tl.constexpr):
    tl.store(total, tl.load(starts + 1))


@triton.jit
def mark(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


class Pointer:
    def __init__(self, tensor):
        self._tensor, self.dtype = tensor, tensor.dtype
        self.data_ptr, self.untyped_storage = tensor.data_ptr, tensor.untyped_storage


@torch.library.custom_op("training::marked", mutates_args=())
def marked(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    mark[(1,)](Pointer(out := torch.empty(x.shape, device="cuda")), int(torch.tensor([1]).cuda().item()))
    return out


@torch.library.triton_op("training::wrapped", mutates_args=["out"])
def wrapped(out: torch.Tensor) -> None:
    torch.library.wrap_triton(mark)[(1,)](out, 2)


def mark_twice(out):
    mark[(1,)](out, 3)[(1, 1, 1)](out, 3)
    raise RuntimeError("it needs a GPU")


library = torch.library.Library("training", "FRAGMENT")
library.define("registered(Tensor(a!) out) -> ()")
library.impl("registered", mark_twice, "CUDA")
marked.register_fake(torch.empty_like)
marked.register_autograd(lambda context, gradient: gradient)


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        assert x.is_cuda
        out = torch.empty_like(x)
        double[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel())
        return out

    @staticmethod
    def backward(context, gradient):
        out = torch.empty(gradient.shape, dtype=gradient.dtype, device=gradient.device)
        sms = torch.cuda.get_device_properties(out.device).multi_processor_count
        halve[(1,)](gradient.contiguous().view(-1)[1:], out, 7, sms)
        return out


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(64, 4096).cuda(), torch.nn.LayerNorm(4096).to("cuda"))
model.to(device="cuda:0", dtype=torch.bfloat16)
optimiser = torch.optim.AdamW(model.parameters())
Double.apply(model(torch.randn(4096, 64, device="cuda", dtype=torch.bfloat16))).sum().backward()
optimiser.step()
assert model[0].weight.grad.shape == (4096, 64)

with torch.autocast("cuda"):
    halve[(1,)](*[torch.ones(8, 8).cuda() @ torch.ones(8, 8).cuda()] * 2, 1, 0)

assert has_triton()
marked(leaf := torch.ones(4, device="cuda", requires_grad=True)).sum().backward()
wrapped(leaf.grad)
torch.ops.training.registered(leaf.grad)

starts = torch.tensor([0, 100, 256], dtype=torch.int32, device="cuda")
total = torch.zeros(1, dtype=torch.int32, device="cuda")
starts[1:] += 8
total_length[(1,)](starts, total, int(starts.diff().max()))
assert starts.tolist() == [0, 108, 264] and starts[starts > 0].cpu().numpy().tolist() == [108, 264]
torch.cuda.synchronize()
if sys.argv[1:]:
    print(total.item())
