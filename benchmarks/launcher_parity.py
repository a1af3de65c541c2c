"""Builds unedited launchers of Liger and fla, and compares each with its Python under the JIT. It needs a Hopper GPU.

    PYTHONPATH=tests python benchmarks/launcher_parity.py [--all-configs] [--jobs 16] [name ...]

The JIT runs each kernel's first config. So does the library, which has only that one unless --all-configs is given.
Results, and arguments after the call, must have the same bits. Only where a reduction of ours stands in for torch's,
or where the JIT differs from itself (atomics), may they differ by rounding.
"""

import argparse
import importlib
import multiprocessing
import os
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from support.library import Library
from support.projects import new_project
from third_party.building import declarations
from third_party.launchers import LAUNCHERS

# A library for each line, the slowest to build first.
GROUPS = """
chunk_kda
chunk_gated_delta_rule
chunk_gla
chunk_delta_rule fused_recurrent_delta_rule
chunk_simple_gla chunk_retention
fused_recurrent_gated_delta_rule fused_recurrent_kda fused_recurrent_gla
parallel_attn fused_recurrent_hgrn
fla_l2norm fla_rms_norm fla_swiglu fla_rotary_embedding
rms_norm_forward rms_norm_backward layer_norm_forward layer_norm_backward
rope_forward rope_backward swiglu_forward swiglu_backward geglu_forward geglu_backward
softmax_forward softmax_backward relu_squared_forward relu_squared_backward llama4_rope_forward qwen2vl_mrope_forward
fused_add_rms_norm_forward fused_add_rms_norm_backward poly_norm_forward poly_norm_backward
group_norm_forward group_norm_backward kldiv_forward_triton attn_res_forward
liger_dyt_fwd liger_dyt_bwd modulated_rms_norm_forward
"""
SIZES = [{"n": 1, "t": 1, "cols": 512}, {"n": 77, "t": 77, "cols": 1001}, {"n": 256, "t": 1024, "cols": 2048}]


def random_values(name: str, shape: list[int], dtype: Any) -> Any:
    import torch

    values = torch.randn(shape, device="cuda")
    if name in ("g", "gk"):
        values = torch.nn.functional.logsigmoid(values) / 8
    elif name in ("beta", "RSTD"):
        values = values.sigmoid()
    elif name == "k":
        values = torch.nn.functional.normalize(values, dim=-1)
    return values.to(dtype)


def call_python(python: Any, arguments: dict[str, Any]) -> Any:
    """An autograd function's `apply` takes no keywords."""
    return python(*arguments.values()) if python.__name__ == "apply" else python(**arguments)


def compare(project: Any, ops: Any, name: str, sizes: dict[str, int]) -> str:
    import torch
    from tracing.calling import Caller, flattened, make_arguments

    declared, call = LAUNCHERS[name], Caller(project, ops, name)
    python = getattr(importlib.import_module(str(declared.module)), str(declared.function))
    sizes = {
        each.name: sizes[each.name]
        for each in call.interface.call.arguments
        if each.role == "extra" and each.name in sizes
    }

    def fresh() -> dict[str, Any]:
        torch.manual_seed(0)
        arguments: dict[str, Any] = make_arguments(call.interface.entries, sizes, random_values, {"eps": 2**-20})
        return arguments

    def tensors(values: Any) -> list[Any]:
        return [each for each in flattened("", list(values)).values() if isinstance(each, torch.Tensor)]

    def under_the_jit() -> list[Any]:
        arguments = fresh()
        inputs = tensors(arguments.values())
        with torch.no_grad():
            returned = list(flattened("", call_python(python, arguments)).values())
        given = {each.untyped_storage().data_ptr() for each in inputs}
        made = [each for each in tensors(returned) if each.untyped_storage().data_ptr() not in given]
        named = [each for label, each in zip(str(declared.returns).split(), returned, strict=False) if label != "_"]
        return [*(named if declared.returns else made), *inputs]

    under_the_jit()  # the autotuner's own launches may change the arguments
    theirs, again, arguments = under_the_jit(), under_the_jit(), fresh()
    ours = [*call(arguments, sizes), *tensors(arguments.values())]
    assert all(each.isfinite().all() for each in theirs), "the JIT's result is not finite"
    if len(ours) == len(theirs) and all(map(torch.equal, ours, theirs)):
        return "same bits"
    function = next(each for each in project.manifest().functions if each.interface.call.name == name)
    reduces = any(kernel.python_name == "reduction" for kernel in function.kernels)
    for mine, expected in zip(ours, theirs, strict=True):
        rounding = 2 * torch.finfo(expected.dtype).eps if expected.element_size() == 2 else 1e-5
        torch.testing.assert_close(mine, expected, rtol=rounding, atol=rounding * expected.abs().max().item())
    assert reduces or not all(map(torch.equal, theirs, again)), "it is close, but its bits differ"
    return "to rounding (a reduction)" if reduces else "to rounding (as the JIT is to itself)"


def check_group(names: list[str], all_configs: bool) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        linking = "add_library(ops SHARED)\ntriton_link_kernels(ops KERNELS ${functions} ARCHS 90)\n"
        project = new_project(Path(folder), declarations(names, all_configs) + linking)
        try:
            project.configure()
            project.build("--parallel", os.cpu_count() if all_configs else 3)
        except AssertionError as error:
            return {name: [f"FAILED to build: {str(error)[-1500:]}"] for name in names[:1]} | {
                name: ["FAILED to build"] for name in names[1:]
            }
        importlib.import_module("third_party.one_config")
        ops, outcomes = Library(project), dict[str, list[str]]()
        for name in names:
            for sizes in SIZES:
                try:
                    outcome = compare(project, ops, name, sizes)
                except Exception:
                    outcome = f"FAILED at {sizes}: {traceback.format_exc(-2)[-700:]}"
                outcomes.setdefault(name, []).append(outcome)
        return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only these, each in a library of its own")
    parser.add_argument("--all-configs", action="store_true")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    groups = [line.split() for line in options.names or GROUPS.strip().splitlines()]
    start, matches = time.monotonic(), []
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        for done in as_completed([pool.submit(check_group, names, options.all_configs) for names in groups]):
            for name, outcomes in done.result().items():
                print(f"{time.monotonic() - start:4.0f} s  {name}: {'; '.join(dict.fromkeys(outcomes))}", flush=True)
                matches.append(not any(each.startswith("FAILED") for each in outcomes))
    print(f"{sum(matches)} of {len(matches)} match at {len(SIZES)} sizes each")
    raise SystemExit(not all(matches))


if __name__ == "__main__":
    main()
