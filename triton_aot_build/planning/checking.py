"""All that can be checked and counted about a kernel before anything is compiled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ..model.facts import Facts
from ..model.jobs import Option
from ..model.manifest import Interface
from ..spec.archs import Arch
from ..spec.declaration import Declaration, about_kernel
from ..support.errors import BuildError
from .binding import Algo, bind
from .instances import Enumeration, InstanceSpec
from .interface import interface_of
from .options import options_for
from .profile import Matching, check_some_call_fits, find_record
from .scalars import notices_about_constants
from .sizes import notices_about_sizes
from .specialisation import least_variants

_MOST_TO_PRUNE = 32768  # instances


@dataclass(frozen=True)
class CheckedBuild:
    arch: Arch
    facts: Facts
    algos: Sequence[Algo]
    specs: Sequence[InstanceSpec]  # before a profile drops any
    profile: Matching | None = None


@dataclass(frozen=True)
class CheckedKernel:
    declaration: Declaration
    interface: Interface
    facts: Facts  # of any one architecture
    archs: tuple[CheckedBuild, ...]
    notices: tuple[str, ...]
    warnings: tuple[str, ...]  # of a result that may be wrong; shown when configuring


def check_kernel(
    declaration: Declaration,
    archs: Sequence[Arch],
    facts: Mapping[str, Facts],
    backend_options: Mapping[str, Option],
) -> CheckedKernel:
    """`facts` has an entry even if `archs` is empty: the C interface does not depend on them."""
    options = options_for({parameter.name for each in facts.values() for parameter in each.parameters}, backend_options)
    any_facts = next(iter(facts.values()))
    with about_kernel(declaration.name):
        if not any_facts.python_name.isascii():
            raise BuildError(
                f"Triton cannot compile '{any_facts.python_name}': a kernel's Python name must be ASCII.",
                "Rename the function; its parameters and helpers may keep theirs.",
            )
        notices = [notice for each in facts.values() for notice in (*each.notices, *_check_hooks(declaration, each))]
        algos = {name: bind(declaration, each, options) for name, each in facts.items()}
        interface = _common([interface_of(declaration, each, algos[name], options) for name, each in facts.items()])
        notices += [] if declaration.ignore_hooks else notices_about_sizes(interface)
        path = declaration.profile
        record = find_record(path, any_facts, interface, declaration.python_name) if path else None
        kernels = []
        for arch in archs:
            enumeration = Enumeration(declaration, facts[arch.name], arch, algos[arch.name], interface, options)
            most = max(declaration.max_variants, _MOST_TO_PRUNE if record else 0)
            specs = list(islice(enumeration.specs(), most + 1))
            checked = CheckedBuild(arch, facts[arch.name], algos[arch.name], specs)
            if record and 0 < len(specs) <= most:
                matching = Matching(record, arch, facts[arch.name], interface, specs, options)
                checked = replace(checked, profile=matching)
                notices += matching.notices
            kept = _surely_kept(checked)
            check_count(
                sum(map(least_variants, kept)), declaration, interface, replace(checked, specs=kept), exact=False
            )
            parameters = {parameter.name: parameter for parameter in facts[arch.name].parameters}
            for spec in {(spec.selection, algos[arch.name][spec.algo].family): spec for spec in specs}.values():
                notices += notices_about_constants(spec.signatures[0], parameters)
            kernels += [checked] if specs else []
            notices += [] if specs else [f"nothing is built for {arch.label}: WHERE and the heuristics rule it out."]
        check_some_call_fits(declaration.profile, [each.profile for each in kernels if each.profile])
        if archs and not kernels:
            raise BuildError(
                "WHERE and the heuristics rule out every variant.",
                "Loosen WHERE, or add the missing values to CHOICES.",
            )
        notices += [] if archs else ["nothing is built: the library has none of its ARCHS."]
    from_loading = dict.fromkeys(warning for each in facts.values() for warning in each.warnings)
    warnings = (*from_loading, *_replaced_hooks(declaration, any_facts))
    return CheckedKernel(declaration, interface, any_facts, tuple(kernels), tuple(dict.fromkeys(notices)), warnings)


def _surely_kept(checked: CheckedBuild) -> Sequence[InstanceSpec]:
    """With a profile, those that it recorded, and one for each other case."""
    if checked.profile is None or not checked.profile.may_drop:
        return checked.specs
    recorded = [checked.specs[position] for position in checked.profile.recorded]
    served = {spec.selection for spec in recorded}
    return [*recorded, *{spec.selection: spec for spec in checked.specs if spec.selection not in served}.values()]


def check_count(count: int, declaration: Declaration, interface: Interface, checked: CheckedBuild, exact: bool) -> None:
    if count <= declaration.max_variants:
        return
    factors = {"algos": len({spec.algo for spec in checked.specs} if checked.profile else checked.algos)}
    factors |= {argument.name: len(argument.values) for argument in interface.arguments}
    for name in dict.fromkeys(check.name for spec in checked.specs for check in spec.checks if check.name):
        choice = declaration.choices.get(name)
        factors[name] = len(choice.values) if choice else 2
    product = [f"{size} ({name})" for name, size in factors.items() if size > 1]
    product.append(f"{'' if exact else 'at least '}{-(-count // len(checked.specs))} (specialisations)")
    raise BuildError(
        f"it needs {'' if exact else 'at least '}{count} variants for {checked.arch.label}, over the limit of "
        f"{declaration.max_variants}: {' x '.join(product)}.",
        "Keep fewer with CONFIGS, PROFILE, WHERE or hints, or raise the limit with MAX_VARIANTS.",
    )


def _common(interfaces: list[Interface]) -> Interface:
    interchangeable = all(interface.interchangeable for interface in interfaces)
    if len({interface.arguments for interface in interfaces}) > 1:
        raise BuildError(
            "its file gives it different arguments on different architectures, so there is no one C prototype.",
            "Declare it once for each, with ARCHS.",
        )
    algos = max((interface.algos for interface in interfaces), key=len)
    if any(interface.algos != algos for interface in interfaces):
        algos = ("",) * len(algos)
    return replace(interfaces[0], interchangeable=interchangeable, algos=algos)


def _replaced_hooks(declaration: Declaration, facts: Facts) -> tuple[str, ...]:
    return tuple(
        f"CONFIGS replaces configs that have {hook.description}, which the JIT runs before each launch and the library "
        "does not. Do the same in your program (zero the output, say), then add IGNORE_HOOKS."
        for hook in facts.hooks
        if hook.kind == "replaced" and not declaration.ignore_hooks
    )


def _check_hooks(declaration: Declaration, facts: Facts) -> list[str]:
    notices = []
    for hook in facts.hooks if not declaration.ignore_hooks else ():
        if hook.kind == "block_shape":
            notices.append(f"the block shapes in SIGNATURE stand in for {hook.description}.")
        elif hook.kind == "pre_hook":
            raise BuildError(
                f"the JIT runs Python around each launch, which C cannot: {hook.description}.",
                "Do the same in your program (zero the output, say), then add IGNORE_HOOKS.",
            )
        elif hook.kind == "prune" and not declaration.where:
            raise BuildError(
                f"the JIT prunes its configs in Python, which may be what keeps it correct: {hook.description}.",
                'Write the rule like WHERE "BLOCK_M >= BLOCK_N". If every config is safe, add IGNORE_HOOKS.',
            )
    return notices
