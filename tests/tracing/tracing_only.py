"""Traces declarations without building them."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from triton_aot_build.model.facts import LoadRequest
from triton_aot_build.spec.archs import Arch
from triton_aot_build.spec.function_declaration import declare_function
from triton_aot_build.tracing.functions import trace_each


def in_a_process(function, *arguments):
    """So that pytest's own process stays free of torch. `function` need not be one that pickle can find."""
    global _function
    _function = function
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_call, *arguments).result()


def _call(*arguments):
    return _function(*arguments)


def _request(each, arch):
    return LoadRequest(
        each.name, each.python_name, each.source, each.module, (arch,), each.python_path, each.mock_imports
    )


def trace_all(functions, arch="90"):
    """Each one's Program or BuildError, by name."""
    declarations = [declare_function(each, Path.cwd()) for each in functions]
    requests = [(_request(each, Arch(arch)), each) for each in declarations]
    return {declarations[index].name: outcome for index, _, outcome in trace_each(requests)}
