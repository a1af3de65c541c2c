"""A function's host program as text, in a notation close to the Python that it came from."""

from collections.abc import Iterator, Sequence

from ..model.functions import FunctionBuild, HostCase
from ..model.manifest import FunctionManifest, Interface
from ..model.program import Launch, Path, Pointer
from ..model.workspace import regions


def program_lines(function: FunctionManifest, build: FunctionBuild) -> Iterator[str]:
    selectors = function.interface.call.selectors
    for case in build.cases:
        lines = _case(function, build, case)
        if selectors:
            yield f"with {', '.join(f'{name}={value}' for name, value in zip(selectors, case.selection, strict=True))}:"
            lines = _indented(lines)
        yield from lines


def _case(function: FunctionManifest, build: FunctionBuild, case: HostCase) -> Iterator[str]:
    for requirement in case.requirements:
        yield f"require {requirement.condition}"
    for number, path in enumerate(case.paths):
        yield "else:" if number and path.condition == "True" else f"{'elif' if number else 'if'} {path.condition}:"
        yield from _indented(_path(function, build, path))


def _path(function: FunctionManifest, build: FunctionBuild, path: Path) -> Iterator[str]:
    if path.error:
        yield f"refuse: {' '.join(path.error.split())}"
    elif not path.results and not path.launches:
        yield "nothing to do"
    for result in path.results:
        yield f"result {result.name}: {result.dtype}{_bracketed(result.shape)}{_bracketed(result.strides)}"
    for number, part in enumerate(regions(path.temporaries)):
        yield f"workspace part {number}: {', '.join(f'{each.name} ({each.size} bytes)' for each in part)}"
    for launch in path.launches:
        use = build.uses[launch.kernel]
        yield f"{_launch(function.kernels[use.kernel].interface, launch)}  # {use.place}"


def _launch(kernel: Interface, launch: Launch) -> str:
    passed = launch.scalars | {name: _address(pointer) for name, pointer in launch.pointers.items()}
    for name, each in launch.descriptors.items():
        passed[name] = f"descriptor({_address(each.base)}, {_bracketed(each.shape)}, {_bracketed(each.strides)})"
    arguments = ", ".join(f"{each.name}={passed[each.name]}" for each in kernel.arguments if each.role == "kernel")
    text = f"launch {kernel.name.partition('/')[2]}({arguments})"
    if launch.config_name:
        text = f"{launch.config_name} = {text}"
    return text if launch.condition == "True" else f"if {launch.condition}: {text}"


def _address(pointer: Pointer) -> str:
    return pointer.buffer if pointer.offset == "0" else f"{pointer.buffer} + {pointer.offset} bytes"


def _bracketed(texts: Sequence[str]) -> str:
    return f"[{', '.join(texts)}]"


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
