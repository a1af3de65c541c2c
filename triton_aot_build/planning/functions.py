"""From a function's traces to its interface, its host programs and the kernels that must be built for it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..model.functions import FunctionBuild, HostCase
from ..model.jobs import Option
from ..model.manifest import FunctionInterface, FunctionManifest
from ..model.program import Path, Program
from ..spec.archs import Arch
from ..spec.function_declaration import FunctionDeclaration, about_function
from ..spec.tensors import tensors_in
from ..support.errors import BuildError
from .assembly import Assembly
from .checking import CheckedKernel
from .function_interface import function_interface
from .function_requirements import requirements
from .plan import Plan
from .private_kernels import PrivateKernels
from .rounding import rounding_warnings


@dataclass(frozen=True)
class CheckedFunction:
    interface: FunctionInterface
    programs: tuple[Program, ...]  # at least one, even if nothing is built
    kernels: tuple[CheckedKernel, ...]
    builds: tuple[FunctionBuild, ...]
    notices: tuple[str, ...]

    @property
    def warnings(self) -> list[str]:
        """Of a result that may be wrong; shown when configuring."""
        traced = (warning for program in self.programs for warning in program.warnings)
        rounded = rounding_warnings(self.interface, self.programs)
        return list(dict.fromkeys([*_written_as_c_arrays(self.interface), *rounded, *traced]))


def _written_as_c_arrays(interface: FunctionInterface) -> Iterator[str]:
    """Such a function has the prototype that its author expects, and reads one column."""
    for name, tensor in tensors_in(interface.entries).items():
        if tensor.strides and len(tensor.shape) == 1:
            (extent,), (stride,) = tensor.shape, tensor.strides
            if stride not in ("0", "1") and "stride" not in stride.lower():
                yield (
                    f"'{name}' has one dimension, and {stride} is its stride. For two dimensions, write "
                    f"{tensor.element}[{extent}, {stride}]. A name with 'stride' in it gets no such warning."
                )


def check_function(
    declaration: FunctionDeclaration,
    archs: Sequence[Arch],
    programs: Mapping[str, Program],
    backend_options: Mapping[str, Option],
) -> CheckedFunction:
    """`programs` has an entry even if `archs` is empty: the C interface does not depend on them."""
    programs = {arch: _without_folders(program) for arch, program in programs.items()}
    with about_function(declaration.name):
        traced = tuple(program for program in programs.values() if program.cases)
        if not traced:
            raise BuildError(
                "WHERE leaves no call possible.", "Check its conditions against each other, and SIGNATURE."
            )
        interface = function_interface(declaration, traced)
        private = PrivateKernels(declaration, interface.real_names, backend_options)
        notices = [notice for program in programs.values() for notice in program.notices]
        builds = []
        for arch in archs:
            program = programs[arch.name]
            cases = tuple(
                HostCase(
                    tuple(case.selection[name] for name in interface.call.selectors),
                    requirements(declaration, interface.call, interface.entries, case.selection, arch),
                    case.paths,
                )
                for case in program.cases
            )
            if cases:
                builds.append(FunctionBuild(arch, cases, private.add(program, arch)))
            else:
                notices.append(f"nothing is built for {arch.label}: WHERE rules it out.")
        if not archs:
            notices.append("nothing is built: the library has none of its ARCHS.")
        kernels, about_profile = private.checked()
    notices += about_profile
    return CheckedFunction(interface, traced, tuple(kernels), tuple(builds), tuple(dict.fromkeys(notices)))


def _without_folders(program: Program) -> Program:
    """Places go into the library, which must be the same wherever it is built."""

    def path_without(path: Path) -> Path:
        message, bracket, place = path.error.rpartition(" (/")
        return replace(path, error=f"{message} ({os.path.basename(place)}") if bracket else path

    return replace(
        program,
        cases=tuple(replace(case, paths=tuple(map(path_without, case.paths))) for case in program.cases),
        kernels=tuple(replace(kernel, place=os.path.basename(kernel.place)) for kernel in program.kernels),
    )


def assemble_function(
    checked: CheckedFunction, plans: Sequence[Plan], assembly: Assembly, source_digests: Mapping[str, str]
) -> FunctionManifest:
    """Gathers a function's compiled kernels, whose plans are among `plans`.

    Some path may give a kernel constants that it cannot take, such as a block of 0 for an empty tensor. Under the JIT
    only such calls fail, and so it is here. The build fails if no launch of the kernel can be built at all.
    """
    by_name = {plan.checked.interface.name: plan for plan in plans}
    kernels = [assembly.kernel(by_name[each.interface.name], may_lack_instances=True) for each in checked.kernels]
    runs = {(kernel.python_name, build.arch) for kernel in kernels for build in kernel.builds if build.variants()}
    for kernel in reversed(kernels):  # the paths for sizes of 0 and 1 come first, and say least
        if any((kernel.python_name, build.arch) not in runs for build in kernel.builds):
            assembly.kernel(by_name[kernel.interface.name])  # which raises, with the compiler's own words
    first = checked.programs[0]
    sources = sorted({path for program in checked.programs for path in program.sources})
    return FunctionManifest(
        interface=checked.interface,
        python_name=first.python_name,
        file=first.file,
        line=first.line,
        sources={path: source_digests[path] for path in sources},
        kernels=tuple(kernels),
        builds=checked.builds,
    )
