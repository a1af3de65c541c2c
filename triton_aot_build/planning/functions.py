"""From a function's traces to its interface, its host programs and the kernels that must be built for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..model.functions import FunctionBuild, HostCase
from ..model.jobs import Option
from ..model.manifest import FunctionInterface, FunctionManifest, KernelManifest, Variant
from ..model.program import Program
from ..spec.archs import Arch
from ..spec.function_declaration import FunctionDeclaration, about_function
from ..spec.signature import promises
from ..support.errors import BuildError
from .checking import CheckedKernel
from .function_interface import entries_of, function_interface
from .function_requirements import requirements
from .private_kernels import PrivateKernels


@dataclass(frozen=True)
class CheckedFunction:
    interface: FunctionInterface
    programs: tuple[Program, ...]  # at least one, even if nothing is built
    kernels: tuple[CheckedKernel, ...]
    builds: tuple[FunctionBuild, ...]
    notices: tuple[str, ...]


def check_function(
    declaration: FunctionDeclaration,
    archs: Sequence[Arch],
    programs: Mapping[str, Program],
    backend_options: Mapping[str, Option],
) -> CheckedFunction:
    """`programs` has an entry even if `archs` is empty: the C interface does not depend on them."""
    with about_function(declaration.name):
        interface = function_interface(declaration, list(programs.values()))
        private = PrivateKernels(declaration, interface.real_names, backend_options)
        notices = [notice for program in programs.values() for notice in program.notices]
        selectors = [argument.name for argument in interface.call.arguments if argument.values]
        builds = []
        for arch in archs:
            program = programs[arch.name]
            entries = entries_of(declaration, program)
            cases = tuple(
                HostCase(
                    tuple(case.selection[name] for name in selectors),
                    requirements(declaration, interface.call, entries, case.selection, arch),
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
        elif not builds:
            raise BuildError("WHERE rules out every call.", "Loosen it, or add the missing values to CHOICES.")
        kernels, about_profile = private.checked()
    notices += about_profile
    return CheckedFunction(interface, (*programs.values(),), (*kernels,), (*builds,), (*dict.fromkeys(notices),))


def function_manifest(
    checked: CheckedFunction, built: Mapping[str, KernelManifest], source_digests: Mapping[str, str]
) -> FunctionManifest:
    """`built` has the function's kernels, by name."""
    first = checked.programs[0]
    sources = sorted({path for program in checked.programs for path in program.sources})
    return FunctionManifest(
        interface=checked.interface,
        python_name=first.python_name,
        file=first.file,
        line=first.line,
        sources={path: source_digests[path] for path in sources},
        kernels=tuple(_marking_fallbacks(built[kernel.interface.name]) for kernel in checked.kernels),
        builds=checked.builds,
    )


def _marking_fallbacks(kernel: KernelManifest) -> KernelManifest:
    """The variant for unaligned tensors has a signature of its own, so the planner took it for a first choice."""

    def marked(variants: tuple[Variant, ...]) -> tuple[Variant, ...]:
        *better, last = variants
        pointers = {argument.name for argument in kernel.interface.arguments if argument.type.startswith("*")}
        if better and all(
            promises(each.entries).keys() & pointers > promises(last.entries).keys() & pointers for each in better
        ):
            last = replace(last, fallback=True)
        return (*better, last)

    builds = []
    for build in kernel.builds:
        (case,) = build.cases
        instances = tuple(replace(instance, variants=marked(instance.variants)) for instance in case.instances)
        builds.append(replace(build, cases=(replace(case, instances=instances),)))
    return replace(kernel, builds=tuple(builds))
