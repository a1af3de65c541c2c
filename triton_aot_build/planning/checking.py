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
from .instances import Draft, Enumeration
from .interface import interface_of
from .options import options_for
from .profile import Matching, check_some_call_fits, find_record
from .scalars import notices_about_constants
from .specialisation import least_rungs

_MOST_TO_PRUNE = 32768  # instances


@dataclass(frozen=True)
class ArchOutline:
    arch: Arch
    facts: Facts
    algos: Sequence[Algo]
    drafts: Sequence[Draft]  # before a profile drops any
    profile: Matching | None = None


@dataclass(frozen=True)
class Outline:
    declaration: Declaration
    interface: Interface
    facts: Facts  # of any one architecture
    archs: tuple[ArchOutline, ...]
    notices: tuple[str, ...]
    warnings: tuple[str, ...]  # of a result that may be wrong; shown when configuring


def outline_of(
    declaration: Declaration,
    archs: Sequence[Arch],
    facts: Mapping[str, Facts],
    backend_options: Mapping[str, Option],
) -> Outline:
    """`facts` has an entry even if `archs` is empty: the C interface does not depend on them."""
    options = options_for({parameter.name for each in facts.values() for parameter in each.parameters}, backend_options)
    with about_kernel(declaration.name):
        if not (name := next(iter(facts.values())).python_name).isascii():
            raise BuildError(
                f"Triton cannot compile '{name}': a kernel's Python name must be ASCII.",
                "Rename the function; its parameters and helpers may keep theirs.",
            )
        notices = [notice for each in facts.values() for notice in (*each.notices, *_check_hooks(declaration, each))]
        algos = {name: bind(declaration, each, options) for name, each in facts.items()}
        interface = _common([interface_of(declaration, each, algos[name], options) for name, each in facts.items()])
        record = find_record(declaration.profile, next(iter(facts.values()))) if declaration.profile else None
        outlines = []
        for arch in archs:
            enumeration = Enumeration(declaration, facts[arch.name], arch, algos[arch.name], interface, options)
            most = max(declaration.max_variants, _MOST_TO_PRUNE if record else 0)
            drafts = list(islice(enumeration.drafts(), most + 1))
            outline = ArchOutline(arch, facts[arch.name], algos[arch.name], drafts)
            if record and 0 < len(drafts) <= most:
                matching = Matching(record, arch, facts[arch.name], interface, drafts, options)
                outline = replace(outline, profile=matching)
                notices += matching.notices
            kept = _surely_kept(outline)
            check_count(sum(map(least_rungs, kept)), declaration, interface, replace(outline, drafts=kept), exact=False)
            parameters = {parameter.name: parameter for parameter in facts[arch.name].parameters}
            for draft in {(draft.selection, algos[arch.name][draft.algo].family): draft for draft in drafts}.values():
                notices += notices_about_constants(draft.signatures[0], parameters)
            outlines += [outline] if drafts else []
            notices += [] if drafts else [f"nothing is built for {arch.label}: WHERE and the heuristics rule it out."]
        check_some_call_fits(declaration.profile, [each.profile for each in outlines if each.profile])
        if archs and not outlines:
            raise BuildError(
                "WHERE and the heuristics rule out every variant.",
                "Loosen WHERE, or add the missing values to CHOICES.",
            )
        notices += [] if archs else ["nothing is built: the library has none of its ARCHS."]
    any_facts = next(iter(facts.values()))
    warnings = _replaced_hooks(declaration, any_facts)
    return Outline(declaration, interface, any_facts, tuple(outlines), tuple(dict.fromkeys(notices)), warnings)


def _surely_kept(outline: ArchOutline) -> Sequence[Draft]:
    """With a profile, those that it recorded, and one for each other case."""
    if outline.profile is None or not outline.profile.may_drop:
        return outline.drafts
    recorded = [outline.drafts[position] for position in outline.profile.recorded]
    served = {draft.selection for draft in recorded}
    return [*recorded, *{draft.selection: draft for draft in outline.drafts if draft.selection not in served}.values()]


def check_count(count: int, declaration: Declaration, interface: Interface, outline: ArchOutline, exact: bool) -> None:
    if count <= declaration.max_variants:
        return
    factors = {"algos": len({draft.algo for draft in outline.drafts} if outline.profile else outline.algos)}
    factors |= {argument.name: len(argument.values) for argument in interface.arguments}
    for name in dict.fromkeys(check.name for draft in outline.drafts for check in draft.checks if check.name):
        choice = declaration.choices.get(name)
        factors[name] = len(choice.values) if choice else 2
    product = [f"{size} ({name})" for name, size in factors.items() if size > 1]
    product.append(f"{'' if exact else 'at least '}{-(-count // len(outline.drafts))} (specialisations)")
    raise BuildError(
        f"it needs {'' if exact else 'at least '}{count} variants for {outline.arch.label}, over the limit of "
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
    if facts.restored and not declaration.ignore_hooks:
        notices.append(
            f"unlike the JIT, _tune cannot reset or restore {', '.join(facts.restored)}: tune on spare memory."
        )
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
