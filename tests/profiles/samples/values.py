"""Prints the results of random work on small tensors and their views, on the device that its argument names."""

import random
import sys

import torch

device, chance = sys.argv[1], random.Random(5)
STEPS = [
    lambda a, b: a + b.sum(),
    lambda a, b: torch.cat([a, b])[:12],
    lambda a, b: a[len(a) // 2 :],
    lambda a, b: a[::2].add_(1),
    lambda a, b: a.cumsum(0) % 7,
    lambda a, b: a[a >= a.min()],
    lambda a, b: a.unique(),
    lambda a, b: a.repeat_interleave(a % 2 + 1)[:12],
    lambda a, b: a[:1].expand(3).contiguous(),
    lambda a, b: torch.empty_like(a).copy_(a),
    lambda a, b: torch.ones_like(torch.empty_like(a)),
    lambda a, b: torch.nn.functional.pad(a, (1, 0)).int().long(),
    lambda a, b: torch.tensor([int(a[0]), len(b)]).to(a),
    lambda a, b: torch.tensor(3, device=device).add_(a[0]).view(1),
    lambda a, b: a.masked_fill_(a > 50, 2),
    lambda a, b: torch.randint(9, (4,), device=device),
]
torch.manual_seed(0)
tensors = [torch.arange(6, device=device), torch.tensor([3, 1, 2]).to(device)]
for _ in range(250):
    tensors = [*tensors[-5:], chance.choice(STEPS)(chance.choice(tensors), chance.choice(tensors))]
    print([each.tolist() for each in tensors[-3:]], flush=True)

if device == "cuda":
    unknown, partly, large = torch.empty(3), torch.zeros(3), torch.zeros(1 << 20)
    partly[:1] = unknown[:1]
    for tensor in (unknown, partly, large, torch.ones(3) * unknown):
        try:
            tensor[0].item()
        except RuntimeError:
            print("not known", flush=True)
