"""Runs unedited ops of fla and Liger, forward and backward, and saves every result.

    ops.py <folder for the results> [--serve <folder of the module `fast`>] <op>...

Under the JIT each autotuner gets only its first config, since timing them all takes a minute an op.
"""

import argparse
import importlib
import json
import sys
from pathlib import Path

import torch

HEADS, WIDTH, LENGTH, PACKED = 2, 64, 200, (0, 70, 71, 200)


def random(*shape, dtype=torch.bfloat16, change=lambda tensor: tensor):
    return change(torch.randn(shape)).to(device="cuda", dtype=dtype).requires_grad_()


def unit(tensor):
    return torch.nn.functional.normalize(tensor, dim=-1)


def per_head(change=unit):
    return random(1, LENGTH, HEADS, WIDTH, change=change)


def gate(*shape, dtype=torch.float32):
    return random(1, LENGTH, *shape, dtype=dtype, change=torch.nn.functional.logsigmoid)


def beta():
    return random(1, LENGTH, HEADS, change=torch.sigmoid)


def fla(module, name):
    return getattr(importlib.import_module(f"fla.ops.{module}"), name)


def liger(module, name):
    return getattr(importlib.import_module(f"liger_kernel.ops.{module}"), f"Liger{name}Function").apply


def packed_delta_rule(*tensors):
    return fla("delta_rule", "chunk_delta_rule")(*tensors, cu_seqlens=torch.tensor(PACKED, device="cuda"))


def gated_delta_rule(*tensors):
    with torch.no_grad():  # fla refuses its backward pass on Hopper with Triton 3.6
        return fla("gated_delta_rule", "chunk_gated_delta_rule")(*tensors)


def rope(q, k):
    angles = torch.randn(1, 16, WIDTH).to("cuda")
    return liger("rope", "Rope")(q * 1, k * 1, angles.cos(), angles.sin())


def cross_entropy(logits):
    return liger("cross_entropy", "CrossEntropy")(logits * 1, torch.randint(1000, (24,)).to("cuda"), None)


# Each gives a function and its arguments.
OPS = {
    "packed_delta_rule": lambda: (packed_delta_rule, per_head(), per_head(), per_head(), beta()),
    "gated_delta_rule": lambda: (gated_delta_rule, per_head(), per_head(), per_head(), gate(HEADS), beta()),
    "simple_gla": lambda: (fla("simple_gla", "chunk_simple_gla"), per_head(), per_head(), per_head()),
    "recurrent_gla": lambda: (
        fla("gla", "fused_recurrent_gla"),
        per_head(),
        per_head(),
        per_head(),
        gate(HEADS, WIDTH),
    ),
    "hgrn": lambda: (fla("hgrn", "chunk_hgrn"), random(1, LENGTH, 128), gate(128, dtype=torch.bfloat16)),
    "rms_norm": lambda: (liger("rms_norm", "RMSNorm"), random(24, 1024), random(1024), 1e-6),
    "layer_norm": lambda: (liger("layer_norm", "LayerNorm"), random(24, 1000), random(1000), random(1000), 1e-6),
    "swiglu": lambda: (liger("swiglu", "SiLUMul"), random(24, 1024), random(24, 1024)),
    "geglu": lambda: (liger("geglu", "GELUMul"), random(24, 1000), random(24, 1000)),
    "rope": lambda: (rope, random(1, 4, 16, WIDTH), random(1, 2, 16, WIDTH)),
    "cross_entropy": lambda: (cross_entropy, random(24, 1000)),
}


def results_of(name):
    torch.manual_seed(0)
    function, *arguments = OPS[name]()
    returned = function(*arguments)
    outputs = [each for each in (returned if isinstance(returned, tuple) else [returned]) if each is not None]
    results = [each.detach().clone() for each in outputs]
    if differentiable := [each for each in outputs if each.requires_grad]:
        inputs = [each for each in arguments if isinstance(each, torch.Tensor)]
        weights = [random(*each.shape, dtype=each.dtype).detach() for each in differentiable]
        results += torch.autograd.grad(differentiable, inputs, weights)
    return [each.cpu() for each in results]


def pin_configs():
    from triton.runtime import Autotuner

    prune = Autotuner.prune_configs
    Autotuner.prune_configs = lambda self, kwargs: list(prune(self, kwargs))[:1]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--serve")
    parser.add_argument("names", nargs="+")
    arguments, started = parser.parse_args(), []
    if arguments.serve:
        sys.path.insert(0, arguments.serve)
        fast = importlib.import_module("fast")
        sys.addaudithook(lambda event, details: event == "subprocess.Popen" and started.append(str(details[1])))
        assert fast.aot_serve(on_miss="error")
    else:
        pin_configs()
    arguments.folder.mkdir(exist_ok=True)
    for name in arguments.names:
        torch.save(results_of(name), arguments.folder / f"{name}.pt")
    if arguments.serve:
        (arguments.folder / "report.json").write_text(json.dumps({"started": started, "counts": fast.aot_statistics()}))


if __name__ == "__main__":
    main()
