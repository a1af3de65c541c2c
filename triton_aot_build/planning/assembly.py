"""Gathers the compiled variants of a kernel, leaving out what cannot run and failing if nothing can."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from ..model.jobs import Failure, capsule_digest
from ..model.manifest import Binary, Build, Case, Instance, KernelManifest, Variant, Winner
from ..spec.archs import Arch
from ..spec.declaration import about_kernel
from ..spec.hints import implies
from ..spec.signature import Entry, passed_constants, with_constants_compiled_in
from ..support.errors import BuildError, shorten
from .binding import place_of
from .checking import CheckedBuild
from .plan import Plan
from .runner_protocol import Results
from .variants import InstancePlan, VariantPlan, excess, with_large_sizes


@dataclass(frozen=True)
class _Refusal:
    instance_plan: InstancePlan
    variant: VariantPlan
    failure: Failure


class Assembly:
    def __init__(self, results: Results, source_digests: Mapping[str, str]) -> None:
        self._results = results
        self._source_digests = source_digests
        self.packed_images: dict[str, bytes] = {}  # by the SHA-256 of the image

    def kernel(self, plan: Plan, may_lack_instances: bool = False) -> KernelManifest:
        """With `may_lack_instances`, one that cannot be built is left out even if no other can do its work."""
        checked = plan.checked
        with about_kernel(checked.declaration.name):
            pairs = zip(checked.archs, plan.instance_plans, strict=True)
            builds = [self._build(part, instance_plans, may_lack_instances) for part, instance_plans in pairs]
        sources = sorted({path for part in checked.archs for path in part.facts.sources})
        return KernelManifest(
            interface=checked.interface,
            python_name=checked.facts.python_name,
            file=checked.facts.file,
            line=checked.facts.line,
            sources={path: self._source_digests[path] for path in sources},
            builds=tuple(builds),
        )

    def _build(self, part: CheckedBuild, instance_plans: list[InstancePlan], may_lack_instances: bool) -> Build:
        cases = []
        notices: list[str] = []
        for selection, group in groupby(instance_plans, key=lambda each: each.spec.selection):
            instances: list[Instance] = []
            keys = []
            refusals: list[_Refusal] = []
            for each in group:
                outcome = self._instance(part, each, notices)
                if isinstance(outcome, Instance):
                    instances.append(outcome)
                    keys.append(each.keys if part.profile and part.profile.may_drop else ())
                else:
                    refusals.append(outcome)
            for refusal in refusals:
                if not any(_stands_in_for(instance, refusal.instance_plan, part) for instance in instances):
                    if not may_lack_instances:
                        raise self._fatal(part, refusal)
                    notices.append(_lack(part, refusal))
                    continue
                algo = refusal.instance_plan.spec.algo
                notices.append(
                    f"algo {algo} ({part.algos[algo].description}) is left out on {part.arch.label}: "
                    f"{refusal.failure.reason.rstrip('.')}."
                )
            cases.append(Case(selection, tuple(instances), _winners(instances, keys)))
        return Build(
            arch=part.arch,
            capsule=capsule_digest(part.facts.capsule),
            algos=tuple(algo.description for algo in part.algos),
            cases=tuple(cases),
            notices=tuple(dict.fromkeys(notices)),
        )

    def _instance(self, part: CheckedBuild, each: InstancePlan, notices: list[str]) -> Instance | _Refusal:
        built: list[tuple[VariantPlan, Binary]] = []
        failed: list[_Refusal] = []
        for variant in each.variants:
            result = self._results.result(variant.job)
            binary, failure = result.outcome.binary, result.outcome.failure
            if failure and not failure.lasting:
                raise self._fatal(part, _Refusal(each, variant, failure))
            if binary and (reason := excess(binary, part.arch)):
                failure = Failure(reason, lasting=True, detail="Use smaller blocks, or fewer stages or warps.")
                # The JIT would refuse it too; its slow variants must not hide a better config.
                if not built and not self._ran_in_jit(part, each):
                    return _Refusal(each, variant, failure)
            if failure:
                failed.append(_Refusal(each, variant, failure))
            elif binary:
                self.packed_images.update(
                    zip((image.sha256 for image in binary.images), result.packed_images, strict=True)
                )
                built.append((variant, _for_arch(binary, part.arch)))
        if not built:
            return failed[-1]
        notices += [
            f"on {part.arch.label} it has no fallback for unaligned arguments: {refusal.failure.reason.rstrip('.')}."
            for refusal in failed
            if refusal.variant.promised_only
        ]
        if not any(variant.fast for variant, _ in built):
            notices += [
                f"on {part.arch.label} it has only slow variants: {refusal.failure.reason.rstrip('.')}."
                for refusal in failed[:1]
            ]
        spec, variants = each.spec, _variants(built)
        variants = variants if part.profile else with_large_sizes(variants, filter(None, each.usages))
        notices += [
            f"'{name}' is not a tl.constexpr, but the kernel compiles only if it is one, so it is built as one. "
            "The JIT refuses such a call: annotate it."
            for name in passed_constants(built[-1][0].job.entries)
            if name not in passed_constants(variants[-1].entries)
        ]
        if each.inexact_ones:
            notices.append(
                f"the JIT makes a constant of an argument that is 1, which can change the result for "
                f"{', '.join(each.inexact_ones)}. A variant for each such call would be too many, so here 1 is "
                "a number like any other. Give them the hint :any if you want that, or else raise MAX_VARIANTS."
            )
        for _, binary in built:
            if binary.obstacle:
                notices.append(f"algo {spec.algo} cannot run on {part.arch.label}: {binary.obstacle}.")
            if binary.pdl and binary.scratch_size:
                notices.append(
                    f"on {part.arch.label} it starts only when the kernel before it has ended, despite launch_pdl, "
                    "since both may use the same scratch memory. Pass descriptors from the host to let them overlap."
                )
        return Instance(spec.algo, spec.constants, spec.options, spec.checks, spec.grid, variants, spec.sizes)

    def _ran_in_jit(self, part: CheckedBuild, each: InstancePlan) -> bool:
        binaries = (self._results.result(variant.job).outcome.binary for variant in each.variants if variant.recorded)
        return any(binary and not excess(binary, part.arch) for binary in binaries)

    def _fatal(self, part: CheckedBuild, refusal: _Refusal) -> BuildError:
        job, failure = refusal.variant.job, refusal.failure
        if failure.lasting:  # a stored failure may know no lines, or old ones
            failure = self._results.explain(job).failure or failure
        settings = ", ".join(f"{name}={text}" for name, text in (job.entries | job.options).items())
        advice = "If only some variants cannot be built, rule them out with WHERE or ARCHS." if failure.lasting else ""
        if advice and (absent := [name for name, entry in job.entries.items() if str(entry) == "None"]):
            flag = f'HEURISTICS "HAS_IT={absent[0]} is not None"'
            advice += f"\nHere {absent[0]} is None. In triton_add_kernel, a flag can follow it: {flag}."
        return BuildError(
            f"cannot build {part.facts.python_name} ({place_of(part.facts)}) for {part.arch.label}: "
            f"{failure.reason.rstrip('.')}.",
            "\n".join(filter(None, [failure.detail, f"Variant: {settings}", advice])),
        )


def _lack(part: CheckedBuild, refusal: _Refusal) -> str:
    constants = ", ".join(f"{name}={text}" for name, text in refusal.instance_plan.spec.constants.items())
    return (
        f"on {part.arch.label} a call that launches it with {shorten(constants, 200) or 'these types'} is NO_VARIANT: "
        f"{refusal.failure.reason.rstrip('.')}."
    )


def _stands_in_for(instance: Instance, missing: InstancePlan, part: CheckedBuild) -> bool:
    """Only another config of the same signature can do a left-out one's work."""
    algo = missing.spec.algo
    return instance.algo != algo and part.algos[instance.algo].family == part.algos[algo].family


def _winners(instances: list[Instance], keys: list[tuple[tuple[int, ...], ...]]) -> tuple[Winner, ...]:
    if len({instance.algo for instance in instances}) == 1:
        return ()
    return tuple(Winner(key, index) for index, each in enumerate(keys) for key in sorted(each))


def _for_arch(binary: Binary, arch: Arch) -> Binary:
    wanted = tuple(image for image in binary.images if (arch.ptx if image.format == "ptx" else arch.native))
    return replace(binary, images=wanted)


def _as_compiled(entries: dict[str, Entry], binary: Binary) -> dict[str, Entry]:
    """A constant that we meant to pass has no slot if the kernel needed it at compile time."""
    compiled_in = passed_constants(entries).keys() - {slot.argument for slot in binary.slots}
    return with_constants_compiled_in(entries, compiled_in)


def _variants(built: list[tuple[VariantPlan, Binary]]) -> tuple[Variant, ...]:
    """A variant whose extra hints changed nothing gives way to the one below it."""
    kept: list[tuple[VariantPlan, Binary]] = []
    for variant, binary in built:
        while kept and kept[-1][1] == binary and implies(kept[-1][0].hints, variant.hints):
            above = kept.pop()[0]
            variant = replace(variant, fast=above.fast or variant.fast, recorded=above.recorded or variant.recorded)
        kept.append((variant, binary))
    # A signature with no promises, beside one that makes some, is that one's fallback.
    return tuple(
        Variant(
            _as_compiled(variant.job.entries, binary),
            binary,
            fallback=not variant.fast or (index > 0 and not variant.hints and not variant.recorded),
        )
        for index, (variant, binary) in enumerate(kept)
    )
