"""Finds where rounding a function's argument to 32 bits may change a size or a branch, as in `int(10 * 0.7)`."""

import ast
from collections.abc import Collection, Iterator

from ..model import host_expressions
from ..model.manifest import FunctionInterface
from ..model.program import Program


def rounding_warnings(interface: FunctionInterface, programs: Collection[Program]) -> Iterator[str]:
    narrow = {each.name: each.type for each in interface.call.arguments if each.type in ("fp16", "bf16", "fp32")}
    texts = {text for program in programs for text in _expressions(program)} if narrow else ()
    steps = [node for text in texts for node in ast.walk(host_expressions.parse(text)) if _jumps(node)]
    for name in sorted({each.id for step in steps for each in ast.walk(step) if isinstance(each, ast.Name)}):
        if name in narrow:
            yield (
                f"a size or a branch is computed from '{name}', which as an {narrow[name]} is rounded first. "
                f"So it may differ from Python's, as int(10 * 0.7) would be 6. Declare {name}=fp64."
            )


def _jumps(node: ast.AST) -> bool:
    """Whether the least change to a float in it may change its value by a whole step."""
    match node:
        case ast.Compare(ast.Name(), _, [ast.Constant()]) | ast.Compare(ast.Constant(), _, [ast.Name()]):
            return False  # the constant is rounded too
        case ast.Compare() | ast.Call(ast.Name("int" | "floor" | "ceil")):
            return True
    return False


def _expressions(program: Program) -> Iterator[str]:
    for path in (path for case in program.cases for path in case.paths):
        yield path.condition
        yield from (extent for result in path.results for extent in result.shape)
        for launch in path.launches:
            yield from launch.scalars.values()
            yield from (pointer.offset for pointer in launch.pointers.values())
    for candidate in (candidate for kernel in program.kernels for candidate in kernel.candidates):
        yield from (candidate.condition, *candidate.grid)
