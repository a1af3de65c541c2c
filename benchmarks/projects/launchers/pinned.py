"""Two unedited launchers, with one config left to each kernel, so that the build and the JIT run the same code."""

import sys

import triton
from fla.ops.gated_delta_rule import chunk_gated_delta_rule
from liger_kernel.ops.rms_norm import rms_norm_forward

__all__ = ["chunk_gated_delta_rule", "rms_norm_forward"]

for module in [module for name, module in sys.modules.items() if name.startswith("fla.")]:
    for kernel in list(vars(module).values()):
        while isinstance(kernel, triton.runtime.Heuristics):
            kernel = kernel.fn
        if isinstance(kernel, triton.runtime.Autotuner):
            kernel.configs = [min(kernel.configs, key=lambda config: (config.num_warps != 4, config.num_stages != 2))]
