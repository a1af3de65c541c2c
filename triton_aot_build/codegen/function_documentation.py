"""The comments on a function in the generated header."""

import inspect

from ..model.manifest import FunctionInterface
from ..spec.signature import Tensor
from ..spec.tensors import tensors_in
from ..support.errors import shorten
from .arguments import CArgument
from .documentation import describe
from .functions import Prototypes

_MOST_LISTED = 8


def of_call(interface: FunctionInterface, prototypes: Prototypes, shapes_symbol: str) -> str:
    paragraphs = [
        inspect.cleandoc(interface.call.doc),
        "Queues the function's kernels on `stream`, once all of them have been checked.",
        _listed("A call must meet these, or is NO_VARIANT:", interface.where),
        _listed("Where the Python raises one of these, a call is INVALID_ARGUMENT:", interface.refusals),
    ]
    tensors = tensors_in(interface.entries)
    layouts = {result.argument: result.layouts for result in interface.results}
    lines = []
    for argument in prototypes.arguments:
        name = argument.declared.name
        if name in tensors:
            lines.append(f"@param {argument.name} {_tensor(tensors[name], argument, name in interface.written)}")
        elif name in layouts:
            lines.append(f"@param[out] {argument.name} {_result(layouts[name], shapes_symbol)}")
        elif argument.declared.role == "extra":
            lines.append(f"@param {argument.name} a size, from 0 up")
        else:
            lines.append(f"@param {argument.name} {describe(argument)}")
    if layouts:
        paragraphs.append("You allocate the results, which must not overlap each other or an argument.")
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(lines)]))


def of_tune(symbol: str) -> str:
    return (
        f"As {symbol}, with the same results, but it first times the configs of each kernel that is not yet tuned\n"
        "for these sizes. It waits for the GPU, and fails during graph capture."
    )


def of_shapes(prototypes: Prototypes, symbol: str) -> str:
    names = ", ".join(argument.name for argument in prototypes.results)
    results = f"{len(prototypes.results)} tensor(s), in this order: {names}" if names else "nothing"
    return (
        f"Works out what {symbol} needs on this thread's device. It reads no tensor and launches nothing.\n\n"
        f"@param[out] {prototypes.shapes_name} NULL, or room for {results}. Each gets its rank, shape and strides;\n"
        "  the rank is -1 for a result that is None\n"
        f"@param[out] {prototypes.bytes_name} NULL, or gets what the call will ask of the scratch allocator"
    )


def _listed(title: str, items: tuple[str, ...]) -> str:
    lines = [f"  {shorten(item, 200)}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"  and {len(items) - _MOST_LISTED} more, which `triton-aot inspect` shows")
    return "\n".join([title, *lines]) if lines else ""


def _tensor(tensor: Tensor, argument: CArgument, is_written: bool) -> str:
    strides = "contiguous" if tensor.strides is None else f"with strides [{', '.join(tensor.strides)}]"
    notes = [f"{tensor.element}[{', '.join(tensor.shape)}], {strides}"]
    if is_written:
        notes.append("changed in place")
    if tensor.promise:
        notes.append(f"must be aligned to {tensor.promise} bytes")
    if argument.declared.optional:
        notes.append("NULL for None")
    return "; ".join(notes)


def _result(layouts: tuple[str, ...], shapes_symbol: str) -> str:
    if len(layouts) == 1:
        return layouts[0]
    return _listed(f"as {shapes_symbol} gives it, which is the first of these that applies:", layouts)
