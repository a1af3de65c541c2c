"""Catches the launches that some Python makes, and declares each kernel with the same constants and no hints."""

from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import torch
from triton.runtime import Autotuner, JITFunction
from triton.runtime.jit import mangle_type

from triton_aot_build.spec.constants import spell
from triton_aot_build.translation.literals import literal

_jit_run = JITFunction.run
_config_counts = {}  # of each autotuned function


@dataclass
class Launch:
    kernel: JITFunction
    arguments: dict
    options: dict
    grid: tuple
    num_configs: int

    def jit(self):
        _jit_run(self.kernel, grid=self.grid, warmup=False, **self.arguments, **self.options)

    def run_time_arguments(self):
        given = ((each, self.arguments[each.name]) for each in self.kernel.params if not each.is_constexpr)
        return {each.name: value for each, value in given if isinstance(value, torch.Tensor | int | float)}

    def declaration(self):
        """The kernel's module and name, and the keywords. A list of configs has less room for variants than one has."""
        run_time = self.run_time_arguments()
        entries = [
            each.annotation_type or mangle_type(value) if each.name in run_time else spell(literal(value, each.name))
            for each, value in zip(self.kernel.params, self.arguments.values(), strict=True)
        ]
        options = {"num_stages": 3} | {name: value for name, value in self.options.items() if value is not None}
        stages = options.pop("num_stages")
        configs = " ".join(f"num_stages={stages + number}" for number in range(self.num_configs))
        keywords = f'SIGNATURE "{", ".join(entries)}" CONFIGS {configs} WHERE "num_stages == {stages}"'
        if options:
            keywords += " OPTIONS " + " ".join(f"{name}={value}" for name, value in options.items())
        return self.kernel.fn.__module__, self.kernel.fn.__name__, keywords


@contextmanager
def catching(handle):
    """Gives each launch to `handle` in place of the JIT. An autotuner takes its first config."""
    prune = Autotuner.prune_configs

    def run(kernel, *args, grid, warmup, **kwargs):
        bound = kernel.signature.bind(*args, **{name: kwargs[name] for name in kwargs if name in kernel.arg_names})
        bound.apply_defaults()
        options = {name: value for name, value in kwargs.items() if name not in kernel.arg_names}
        axes = tuple(grid(bound.arguments) if callable(grid) else grid)
        handle(Launch(kernel, bound.arguments, options, axes, _config_counts.get(kernel.fn, 1)))

    def first_config(autotuner, kwargs):
        _config_counts[autotuner.base_fn] = len(autotuner.configs)
        return prune(autotuner, kwargs)[:1]

    with (
        mock.patch.object(JITFunction, "run", run),
        mock.patch.object(Autotuner, "prune_configs", first_config),
        mock.patch.object(Autotuner, "_bench", lambda *args, **kwargs: [0.0] * 3),
    ):
        yield
