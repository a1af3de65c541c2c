"""What a worker process calls to trace functions. It imports torch only once there is one to trace."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from ..loading import schedule
from ..loading.custom import CustomRequest
from ..model.facts import LoadRequest
from ..model.program import Program
from ..spec.function_declaration import FunctionDeclaration, about_function
from ..support.errors import BuildError

_OLDEST_TORCH = (2, 11)
_INSTALL = (
    'Install torch 2.11 or later for the build, as with pip install "triton-aot-build[functions]". A CPU build will do.'
)
# Fake tensors import these on first use, and each run is a fresh fork.
_IMPORTED_ONCE = (
    "torch",
    "torch._dynamo",
    "torch.fx.experimental.validator",
    "sympy.tensor.tensor",
    "sympy.physics.units",
    f"{__package__}.tracer",
)

Requests = Sequence[tuple[LoadRequest, FunctionDeclaration]]


def trace_functions(requests: Requests) -> list[dict[str, Program]]:
    """For each request, its program by architecture. It leaves torch imported in this process."""
    found: list[dict[str, Program]] = [{} for _ in requests]
    for index, arch, outcome in trace_each(requests):
        if isinstance(outcome, BuildError):
            with about_function(requests[index][0].name):
                raise outcome
        found[index][arch] = outcome
    return [{arch.name: each[arch.name] for arch in r.archs} for (r, _), each in zip(requests, found, strict=True)]


def trace_each(requests: Requests) -> Iterator[tuple[int, str, Program | BuildError]]:
    """Each request's position, an architecture, and the program or the error, carrying on past errors."""
    for module in _IMPORTED_ONCE if requests else ():
        schedule.import_for_children(module)
    readings = [CustomRequest(**vars(request), read=partial(_read, each)) for request, each in requests]
    outcomes: Any = schedule.load_each(readings)
    yield from outcomes


def _read(declaration: FunctionDeclaration, module: ModuleType, importer: Any) -> Program:
    if any(name.partition(".")[0] == "torch" for name in declaration.mock_imports):
        fix = "Take torch out of that list. If triton_kernel_defaults gave it, call that again without it."
        raise BuildError("a function is traced with torch, so MOCK_IMPORTS cannot mock it.", fix)
    import torch

    if tuple(map(int, torch.__version__.split(".")[:2])) < _OLDEST_TORCH:
        raise BuildError(f"a function cannot be traced with torch {torch.__version__}.", _INSTALL)
    from .tracer import trace_function

    return trace_function(declaration, module, importer)
