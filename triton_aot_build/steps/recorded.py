"""What each step does for the kernels of a profile. One that cannot be built is named, and left to the JIT."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..execution.process import Worker
from ..model.facts import Facts, LoadRequest
from ..model.jobs import Option
from ..model.manifest import KernelManifest
from ..planning.assembly import Assembly
from ..planning.checking import CheckedKernel
from ..planning.plan import Plan
from ..planning.serving import check_recorded
from ..spec.archs import Arch
from ..spec.library import Library
from ..spec.profile import UNNAMED
from ..spec.recorded_declaration import RecordedDeclaration, about_recorded, without_subject
from ..support.errors import BuildError

_LOADER = "triton_aot_build.loading.recorded"  # named, not imported, since it imports Triton


@dataclass(frozen=True)
class LoadedKernel:
    facts: dict[str, Facts] = field(default_factory=dict)  # by architecture
    failures: dict[str, str] = field(default_factory=dict)  # for the others


@dataclass(frozen=True)
class LeftOut:
    declaration: RecordedDeclaration
    reason: str


def load(library: Library, worker: Worker) -> dict[str, LoadedKernel]:
    """Each kernel once, however many declarations it has."""
    requests: dict[str, LoadRequest] = {}
    for each in library.recorded_declarations():
        known = requests[_key(each)].archs if _key(each) in requests else ()
        requests[_key(each)] = LoadRequest(
            name=each.name,
            python_name=each.python_name,
            source=each.source,
            module=each.module,
            archs=tuple(dict.fromkeys([*known, *each.archs])),
            python_path=each.python_path,
            mock_imports=each.mock_imports,
            named=each.named,
            own_configs=True,
            bare=True,
            found_as=each.record.found_as,
        )
    loaded = {key: LoadedKernel() for key in requests}
    kernels = list(loaded.values())
    for index, arch, outcome in worker.call(_LOADER, "load_all", list(requests.values())) if requests else ():
        if isinstance(outcome, BuildError):
            kernels[index].failures[arch] = _words(outcome)
        else:
            kernels[index].facts[arch] = outcome
    return loaded


def files_named(library: Library) -> set[str]:
    return {path for each in library.recorded_declarations() for path in (each.profile, *each.depends)}


def check(
    library: Library, loaded: dict[str, LoadedKernel], backend_options: dict[str, Option]
) -> tuple[list[CheckedKernel], list[LeftOut]]:
    """Each kernel is for one architecture, so that what fails on one costs the others nothing."""
    kernels, left_out = [], []
    for declaration in library.recorded_declarations():
        for arch in library.archs_of(declaration):
            try:
                kernels.append(check_recorded(declaration, arch, _facts(declaration, loaded, arch), backend_options))
            except BuildError as error:
                left_out.append(LeftOut(declaration, _words(error)))
    return kernels, left_out


def is_recorded(plan: Plan) -> bool:
    return isinstance(plan.checked.declaration, RecordedDeclaration)


def check_kind(library: Library) -> None:
    if library.recorded and not library.python_module:
        with about_recorded(library.recorded[0][0].name):
            raise BuildError(
                f"its kernels have no C functions, and {library.target} is no Python module.",
                "Add PYTHON_MODULE to triton_link_kernels, or declare each kernel with triton_add_kernel and PROFILE.",
            )


def warn_early(
    library: Library, loaded: dict[str, LoadedKernel], backend_options: dict[str, Option], warn: Callable[[str], None]
) -> None:
    """Of what shows before anything is compiled."""
    kernels, left_out = check(library, loaded, backend_options)
    for warning in _warnings(left_out, {_declaration(each).label for each in kernels}):
        warn(warning)


def assemble(
    library: Library, plans: Sequence[Plan], assembly: Assembly, say: Callable[[str], None]
) -> tuple[KernelManifest, ...]:
    built, left_out = [], []
    variants: Counter[tuple[str, str]] = Counter()
    for plan in filter(is_recorded, plans):
        declaration = _declaration(plan.checked)
        try:
            built.append(assembly.kernel(plan))
        except BuildError as error:
            left_out.append(LeftOut(declaration, _words(error)))
        else:
            (build,) = built[-1].builds
            variants[declaration.label, build.arch.label] += len(build.variants())
    for (label, arch), count in variants.items():
        say(f"{library.target}: {label}: {count} {'variant' if count == 1 else 'variants'} for {arch}")
    for warning in _warnings(left_out, {label for label, _ in variants}):
        say(f"warning: {warning}")
    return tuple(built)


def _declaration(checked: CheckedKernel) -> RecordedDeclaration:
    assert isinstance(checked.declaration, RecordedDeclaration)
    return checked.declaration


def _warnings(left_out: Sequence[LeftOut], built: set[str]) -> Iterator[str]:
    """One for each kernel, with its first reason. Raises instead for a STRICT declaration."""
    first: dict[str, LeftOut] = {}
    for each in left_out:
        if each.declaration.strict:
            with about_recorded(each.declaration.group):
                cause, _, fix = each.reason.partition("\n")
                advice = "Or leave the kernel to the JIT: EXCLUDE it, or do not ask for strictness."
                raise BuildError(f"{each.declaration.label}: {cause}", f"{fix}\n{advice}".strip())
        first.setdefault(each.declaration.label, each)
    for label, each in first.items():
        subject = f"some calls of {label} are" if label in built else f"{label} is"
        reason = each.reason.replace("\n", "\n  ")
        yield f"triton_add_recorded_kernels({each.declaration.group}): {subject} left to the JIT: {reason}"


def _key(declaration: RecordedDeclaration) -> str:
    return " ".join([declaration.group, declaration.label, declaration.record.found_as, *declaration.named])


def _facts(declaration: RecordedDeclaration, loaded: dict[str, LoadedKernel], arch: Arch) -> Facts:
    kernel = loaded.get(_key(declaration), LoadedKernel())
    if arch.name not in kernel.facts and UNNAMED[1:] in declaration.named:
        raise BuildError(
            "a constant of the call was an object that no module holds, so the build cannot get it.",
            "Assign it to a global of the kernel's file, pass that, and record again.",
        )
    if arch.name not in kernel.facts:
        raise BuildError(kernel.failures.get(arch.name, "the profile has changed during the build. Build again."))
    facts = kernel.facts[arch.name]
    if tuple(each.name for each in facts.parameters) != declaration.record.parameters:
        raise BuildError("it had other parameters when it was recorded.", "Run triton-aot record again.")
    if not facts.fingerprint:
        raise BuildError(f"it uses {facts.incomparable}, so a call could not be told from that of another kernel.")
    return facts


def _words(error: BuildError) -> str:
    lines = [without_subject(error), *error.fix.splitlines()]
    # The rest is about keywords that only triton_add_kernel has.
    return "\n".join(line for line in lines if not any(word in line for word in ("KERNEL", "WHERE", "HEURISTICS")))
