"""A function as Python callers see it: its arrays show its sizes and types, and it returns its results."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..model.manifest import FunctionInterface, FunctionManifest
from ..spec.constants import Constant, parse_constant
from ..spec.dtypes import ALL, DType
from ..spec.signature import Tensor
from ..spec.tensors import strides_of, tensors_in
from . import c_text
from .arguments import CArgument, c_arguments
from .c_expressions import ExpressionWriter
from .python_parameters import Names, Node, argument_node, choice_node, nest


@dataclass(frozen=True)
class SizeSource:
    """An extent or a stride that is one name alone, so that an array shows the name's value."""

    size: str
    tensor: str
    dimension: int
    is_stride: bool


class PythonFunction:
    def __init__(self, interface: FunctionInterface) -> None:
        self.interface = interface
        self.name = interface.call.name
        self.tensors = tensors_in(interface.entries)
        self.arguments = {each.declared.name: each for each in c_arguments(interface.call)[0]}
        self._choices = {name: each for name, each in self.arguments.items() if each.declared.role == "choice"}
        self.sources = sorted(self._sources(), key=lambda source: source.is_stride)
        self.types = [(tensor.element, name) for name, tensor in self.tensors.items() if tensor.dtype is None]

        shown = [*self.types, *((source.size, source.tensor) for source in self.sources)]
        always_shown = {name for name, tensor in shown if not self.tensors[tensor].optional}
        self.sometimes_shown = [name for name in dict.fromkeys(name for name, _ in shown) if name not in always_shown]
        results = {result.argument for result in interface.results}
        passed = [each for name, each in self.arguments.items() if name not in {*results, *dict(shown)}]
        names = Names(name.partition("[")[0] for name in self.arguments)
        self.positional = names.legal(nest([self._node(each) for each in passed], depth=0))
        self.keywords = names.legal([*map(self._keyword, self.sometimes_shown), names.stream()])
        self.nodes = [node for top in (*self.positional, *self.keywords) for node in top.walk()]
        self.first_result = min((self.arguments[name].index for name in results), default=0)

    def _sources(self) -> Iterator[SizeSource]:
        for name, tensor in self.tensors.items():
            for is_stride, texts in ((False, tensor.shape), (True, tensor.strides or ())):
                for dimension, text in enumerate(texts):
                    if text in self.arguments and self.arguments[text].declared.role != "kernel":
                        yield SizeSource(text, name, dimension, is_stride)

    def _node(self, argument: CArgument) -> Node:
        if argument.entry is None:
            return choice_node(argument)
        node = argument_node(argument, self._choices)
        if (tensor := self.tensors.get(node.name)) is None:
            return node
        note = str(tensor) if node.const else f"{tensor}; changed in place"
        annotation = "_Array | None" if node.optional else "_Array"
        return replace(node, kind="tensor", annotation=annotation, note=note, rank=len(tensor.shape))

    def _keyword(self, name: str) -> Node:
        node = self._node(self.arguments[name])
        note = f"{node.note}; needed only if no array shows it"
        if node.kind == "dtype":
            return replace(node, annotation="object", note=note)
        return replace(node, kind="size", annotation="int | None", note=note)

    @property
    def doc(self) -> str:
        arguments = [f"{node.name}: {node.note}" for node in (*self.positional, *self.keywords)]
        results = [f"{result.name}: {'; '.join(result.layouts)}" for result in self.interface.results]
        paragraphs = [
            inspect.cleandoc(self.interface.call.doc),
            "\n".join(arguments),
            "\n".join(["Returns new arrays, of the first array's library:", *results]) if results else "",
            "\n".join(["A call must meet:", *self.interface.where]) if self.interface.where else "",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def source_rows(self) -> list[str]:
        rows = [
            (
                self.arguments[source.size].index,
                self.arguments[source.tensor].index,
                source.dimension,
                source.is_stride,
                source.size in self._choices,
            )
            for source in self.sources
        ]
        return list(map(c_text.initializer, rows))

    def layouts(self) -> Iterator[tuple[int, list[str], Tensor]]:
        """For each tensor: its index, the C statements that give its shape and strides, and its entry."""
        writer = ExpressionWriter(list(self.arguments.values()))
        for name, tensor in self.tensors.items():
            statements = [
                f"{array}[{dimension}] = {writer.write(text)};"
                for array, texts in (("shape", tensor.shape), ("strides", strides_of(tensor)))
                for dimension, text in enumerate(texts)
            ]
            yield self.arguments[name].index, statements, tensor

    def if_unused(self, node: Node, built: FunctionManifest) -> int:
        """The field of that name in runtime/python/functions.h."""
        name = self.interface.call.arguments[node.index].name
        value = self.value_if_unshown(name, built) if node.kind in ("size", "dtype") else None
        return ALL.index(value) if isinstance(value, DType) else value if isinstance(value, int) else -1

    def value_if_unshown(self, name: str, built: FunctionManifest) -> Constant:
        """A value that serves a size or a type when all its arrays are None; None if the value still matters."""
        if name not in self.sometimes_shown:
            return None
        if name not in self._choices:
            return 0
        arrays = [tensor for size, tensor in self.types if size == name]
        arrays += [source.tensor for source in self.sources if source.size == name]
        groups: dict[object, dict[str, object]] = {}  # cases that differ only in this choice: what each value runs
        for build in built.builds:
            for case in build.cases:
                selection = dict(zip(self.interface.call.selectors, case.selection, strict=True))
                if all(selection[array] == "None" for array in arrays):
                    value = selection.pop(name)
                    groups.setdefault((build.arch, *selection.values()), {})[value] = case.paths
        for group in groups.values():
            first, *others = group.values()
            if any(other != first for other in others):
                return None
        serving = (value for value in self._choices[name].declared.values if all(value in g for g in groups.values()))
        return next(map(parse_constant, serving), None)
