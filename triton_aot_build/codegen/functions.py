"""A function's C: the tables that pick its case, a host program for each case, and its entry points' parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..model.functions import FunctionBuild, HostCase
from ..model.manifest import Build, Case, Extent, FunctionInterface, FunctionManifest, KernelManifest
from ..spec.c_names import parameter_names
from .arguments import CArgument, c_arguments
from .host_programs import HostProgram
from .tables import KernelTables


@dataclass(frozen=True)
class Prototypes:
    """The parameters of a function's three entry points."""

    arguments: list[CArgument]
    results: list[CArgument]  # those among `arguments`
    shapes_name: str  # these two are the last parameters of _aot_shapes_
    bytes_name: str

    @staticmethod
    def of(interface: FunctionInterface) -> "Prototypes":
        arguments, _ = c_arguments(interface.call)
        result_names = {result.argument for result in interface.results}
        names = parameter_names([*(argument.name for argument in arguments), "results", "workspace_bytes"])
        return Prototypes(arguments, [each for each in arguments if each.declared.name in result_names], *names[-2:])

    @property
    def of_call(self) -> str:
        return ", ".join(["void *stream", *(argument.c_type + argument.name for argument in self.arguments)])

    @property
    def of_shapes(self) -> str:
        inputs = [argument.c_type + argument.name for argument in self.arguments if argument not in self.results]
        return ", ".join([*inputs, f"triton_aot_tensor *{self.shapes_name}", f"size_t *{self.bytes_name}"])


@dataclass(frozen=True)
class CaseProgram:
    name: str
    titles: list[str]  # the architectures and cases that it serves
    lines: list[str]


class FunctionCode:
    def __init__(
        self, prefix: str, numbers: Iterator[int], function: FunctionManifest, extents: Mapping[str, Extent]
    ) -> None:
        """`numbers` tell the private names of the library's kernels apart."""
        self.interface = function.interface
        self.prototypes = Prototypes.of(function.interface)
        self.kernels = [KernelTables(prefix, next(numbers), kernel, extents) for kernel in function.kernels]
        self.dispatch = KernelTables(prefix, next(numbers), _as_kernel(function), extents)
        self.programs: dict[tuple[str, ...], CaseProgram] = {}  # by their lines: architectures often agree
        self.program_names = [  # in the order of the rows of `dispatch`'s cases
            self._program(prefix, build, case)
            for build in function.builds
            for case in sorted(build.cases, key=self._digits)
        ]
        launched = [
            [self.kernels[build.uses[launch.kernel].kernel] for launch in path.launches]
            for build in function.builds
            for case in build.cases
            for path in case.paths
        ]
        self.most_launches = max(map(len, launched), default=0)
        self.most_values = max((sum(kernel.array_length for kernel in each) for each in launched), default=0)
        self.most_descriptors = max((sum(map(_descriptor_count, each)) for each in launched), default=0)
        self.most_parameters = max((kernel.most_parameters for kernel in self.kernels), default=0)

    def _digits(self, case: HostCase) -> list[int]:
        selectors = self.interface.call.selectors.values()
        return [selector.values.index(value) for selector, value in zip(selectors, case.selection, strict=True)]

    def _program(self, prefix: str, build: FunctionBuild, case: HostCase) -> str:
        uses = [(use, self.kernels[use.kernel]) for use in build.uses]
        lines = HostProgram(prefix, self.interface, self.dispatch.arguments, case, uses).lines
        new = CaseProgram(f"{self.dispatch.private}program{len(self.programs)}", [], lines)
        program = self.programs.setdefault(tuple(lines), new)
        choices = [
            f"{name} is {value}" for name, value in zip(self.interface.call.selectors, case.selection, strict=True)
        ]
        program.titles.append(", ".join([f"{self.dispatch.symbol} on {build.arch.label}", *choices]))
        return program.name


def _descriptor_count(kernel: KernelTables) -> int:
    return sum(1 for argument in kernel.arguments if argument.rank)


def _as_kernel(function: FunctionManifest) -> KernelManifest:
    """The runtime finds a function's architecture and case as it finds a kernel's."""
    builds = tuple(
        Build(build.arch, "", (), tuple(Case(case.selection, ()) for case in build.cases), ())
        for build in function.builds
    )
    return KernelManifest(function.interface.call, function.python_name, function.file, function.line, {}, builds)
