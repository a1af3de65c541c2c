"""Traces a library's functions, as part of the load step."""

from collections.abc import Sequence
from importlib.util import find_spec

from ..execution.process import Worker
from ..model.facts import LoadRequest
from ..model.program import Program
from ..spec.function_declaration import FunctionDeclaration, about_function
from ..support.errors import BuildError

_TRACER = "triton_aot_build.tracing.functions"  # named, not imported, since it imports Triton


def trace(requests: Sequence[tuple[LoadRequest, FunctionDeclaration]], worker: Worker) -> list[dict[str, Program]]:
    """For each function, its program by architecture."""
    if not requests:
        return []
    if find_spec("torch") is None:
        with about_function(requests[0][1].name):
            raise BuildError(
                "a function is traced with PyTorch, which the build's Python does not have.",
                'Run pip install "triton-aot-build[functions]", or add that to [build-system] requires. '
                "A CPU build of torch is enough, and the library will not link it.",
            )
    programs: list[dict[str, Program]] = worker.call(_TRACER, "trace_functions", requests)
    return programs


def files_read(program: Program) -> set[str]:
    return {*program.imports, *(path for facts in program.facts for path in facts.imports)}
