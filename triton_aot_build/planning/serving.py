"""Plans for a module that serves: a profile's kernels, and what each build of any kernel was compiled from."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..model.facts import Facts
from ..model.jobs import Option
from ..model.manifest import KernelManifest
from ..model.serving import Servable
from ..spec.archs import Arch
from ..spec.profile import read_settings
from ..spec.recorded_declaration import RecordedDeclaration
from .checking import CheckedKernel, check_kernel
from .options import options_for
from .plan import Plan
from .profile import Matching, Records

# These follow from the architecture.
_NOT_COMPARED = ("arch", "max_num_imprecise_acc_default")


def check_recorded(
    declaration: RecordedDeclaration, arch: Arch, facts: Facts, backend_options: Mapping[str, Option]
) -> CheckedKernel:
    """For one architecture. It gets the recorded variants, those that keep nearby shapes fast, and the fallback."""
    own = replace(declaration, name=f"{declaration.name}/{arch.label}", profile="")
    checked = check_kernel(own, [arch], {arch.name: facts}, backend_options)
    (part,) = checked.archs
    parameters = {parameter.name for parameter in facts.parameters}
    # A parameter such as num_warps is an option too, but only where the call passed it as a keyword.
    unset = parameters - read_settings(declaration.record.archs[0].calls[0].options).keys()
    specs = tuple(
        replace(spec, options={name: text for name, text in spec.options.items() if name not in unset})
        for spec in part.specs
    )
    options = options_for(parameters, backend_options)
    matching = Matching(Records(declaration.record, None), arch, facts, checked.interface, specs, options)
    return replace(checked, archs=(replace(part, specs=specs, profile=matching),))


def servables(
    plans: Iterable[Plan], kernels: Iterable[KernelManifest], backend_options: Mapping[str, Option]
) -> tuple[Servable, ...]:
    names = {kernel.interface.name for kernel in kernels}
    usable = {name: each for name, each in backend_options.items() if name not in _NOT_COMPARED}
    defaults = {name: option.default for name, option in usable.items() if option.kind != "other"}
    found = []
    for plan in (plan for plan in plans if plan.checked.interface.name in names):
        declaration = plan.checked.declaration
        for part in plan.checked.archs:
            precision = json.loads(part.facts.capsule.code)["settings"].get("fp32_default")
            found.append(
                Servable(
                    kernel=plan.checked.interface.name,
                    arch=part.arch.name,
                    fingerprint=part.facts.fingerprint,
                    named_texts=part.facts.named_texts,
                    options=defaults | {"TRITON_F32_DEFAULT": repr(precision)},
                    keys=declaration.keys(part.arch) if isinstance(declaration, RecordedDeclaration) else (),
                )
            )
    return tuple(each for each in found if each.fingerprint)
