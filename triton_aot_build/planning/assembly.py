"""Gathers the compiled variants of a kernel, leaving out what cannot run and failing if nothing can."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from ..execution.runner import Runner
from ..model.jobs import Failure, capsule_digest
from ..model.manifest import Binary, Build, Case, Instance, KernelManifest, Variant, Winner
from ..spec.archs import Arch
from ..spec.declaration import about_kernel
from ..spec.signature import parse_entries, passed_constants, with_constants_compiled_in
from ..support.errors import BuildError
from .binding import place_of
from .checking import ArchOutline
from .plan import Plan
from .variants import Ladder, Rung, excess


@dataclass(frozen=True)
class _Refusal:
    ladder: Ladder
    rung: Rung
    failure: Failure


class Assembly:
    def __init__(self, runner: Runner, source_digests: Mapping[str, str]) -> None:
        self._runner = runner
        self._source_digests = source_digests
        self.packed_images: dict[str, bytes] = {}  # by the SHA-256 of the image

    def kernel(self, plan: Plan) -> KernelManifest:
        outline = plan.outline
        with about_kernel(outline.declaration.name):
            builds = [self._build(*pair) for pair in zip(outline.archs, plan.ladders, strict=True)]
        sources = sorted({path for part in outline.archs for path in part.facts.sources})
        return KernelManifest(
            interface=outline.interface,
            python_name=outline.facts.python_name,
            file=outline.facts.file,
            line=outline.facts.line,
            sources={path: self._source_digests[path] for path in sources},
            builds=tuple(builds),
        )

    def _build(self, part: ArchOutline, ladders: list[Ladder]) -> Build:
        cases = []
        notices: list[str] = []
        for selection, group in groupby(ladders, key=lambda each: each.draft.selection):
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
                if not any(_stands_in_for(instance, refusal.ladder, part) for instance in instances):
                    raise self._fatal(part, refusal)
                algo = refusal.ladder.draft.algo
                notices.append(
                    f"algo {algo} ({part.algos[algo].description}) is left out on {part.arch.label}: "
                    f"{refusal.failure.reason.rstrip('.')}."
                )
            cases.append(Case(selection, tuple(instances), _winners(instances, keys)))
        return Build(
            arch=str(part.arch),
            capsule=capsule_digest(part.facts.capsule),
            algos=tuple(algo.description for algo in part.algos),
            cases=tuple(cases),
            notices=tuple(dict.fromkeys(notices)),
        )

    def _instance(self, part: ArchOutline, each: Ladder, notices: list[str]) -> Instance | _Refusal:
        built: list[tuple[Rung, Binary]] = []
        failed: list[_Refusal] = []
        for rung in each.rungs:
            result = self._runner.result(rung.job)
            binary, failure = result.outcome.binary, result.outcome.failure
            if failure and not failure.lasting:
                raise self._fatal(part, _Refusal(each, rung, failure))
            if binary and (reason := excess(binary, part.arch)):
                failure = Failure(reason, lasting=True, detail="Use smaller blocks, or fewer stages or warps.")
                # The JIT would refuse it too; its slow variants must not hide a better config.
                if not built and not self._ran_in_jit(part, each):
                    return _Refusal(each, rung, failure)
            if failure:
                failed.append(_Refusal(each, rung, failure))
            elif binary:
                self.packed_images.update(
                    zip((image.sha256 for image in binary.images), result.packed_images, strict=True)
                )
                built.append((rung, _for_arch(binary, part.arch)))
        if not built:
            return failed[-1]
        notices += [
            f"on {part.arch.label} it has no fallback for unaligned arguments: {refusal.failure.reason.rstrip('.')}."
            for refusal in failed
            if refusal.rung.promised_only
        ]
        if not any(rung.fast for rung, _ in built):
            notices += [
                f"on {part.arch.label} it has only slow variants: {refusal.failure.reason.rstrip('.')}."
                for refusal in failed[:1]
            ]
        draft, variants = each.draft, _variants(built)
        notices += [
            f"'{name}' is not a tl.constexpr, but the kernel compiles only if it is one, so it is built as one. "
            "The JIT refuses such a call: annotate it."
            for name in passed_constants(parse_entries(built[-1][0].job.entries))
            if name not in passed_constants(parse_entries(variants[-1].entries))
        ]
        for _, binary in built:
            if binary.obstacle:
                notices.append(f"algo {draft.algo} cannot run on {part.arch.label}: {binary.obstacle}.")
            if binary.pdl and binary.scratch_size:
                notices.append(
                    f"on {part.arch.label} it starts only when the kernel before it has ended, despite launch_pdl, "
                    "since both may use the same scratch memory. Pass descriptors from the host to let them overlap."
                )
        return Instance(draft.algo, draft.constants, draft.options, draft.checks, draft.grid, variants)

    def _ran_in_jit(self, part: ArchOutline, each: Ladder) -> bool:
        binaries = (self._runner.result(rung.job).outcome.binary for rung in each.rungs if rung.recorded)
        return any(binary and not excess(binary, part.arch) for binary in binaries)

    def _fatal(self, part: ArchOutline, refusal: _Refusal) -> BuildError:
        job, failure = refusal.rung.job, refusal.failure
        if failure.lasting:  # a stored failure may know no lines, or old ones
            failure = self._runner.run_afresh(job).failure or failure
        variant = ", ".join(f"{name}={text}" for name, text in (job.entries | job.options).items())
        advice = "If only some variants cannot be built, rule them out with WHERE or ARCHS." * failure.lasting
        if advice and (absent := [name for name, text in job.entries.items() if text == "None"]):
            advice += f'\nHere {absent[0]} is None. A flag can follow it: HEURISTICS "HAS_IT={absent[0]} is not None".'
        return BuildError(
            f"cannot build {part.facts.python_name} ({place_of(part.facts)}) for {part.arch.label}: "
            f"{failure.reason.rstrip('.')}.",
            "\n".join(filter(None, [failure.detail, f"Variant: {variant}", advice])),
        )


def _stands_in_for(instance: Instance, missing: Ladder, part: ArchOutline) -> bool:
    """Only another config of the same signature can do a left-out one's work."""
    algo = missing.draft.algo
    return instance.algo != algo and part.algos[instance.algo].family == part.algos[algo].family


def _winners(instances: list[Instance], keys: list[tuple[tuple[int, ...], ...]]) -> tuple[Winner, ...]:
    if len({instance.algo for instance in instances}) == 1:
        return ()
    return tuple(Winner(key, index) for index, each in enumerate(keys) for key in sorted(each))


def _for_arch(binary: Binary, arch: Arch) -> Binary:
    wanted = tuple(image for image in binary.images if (arch.ptx if image.format == "ptx" else arch.native))
    return replace(binary, images=wanted)


def _as_compiled(texts: dict[str, str], binary: Binary) -> dict[str, str]:
    """A constant that we meant to pass has no slot if the kernel needed it at compile time."""
    entries = parse_entries(texts)
    compiled_in = passed_constants(entries).keys() - {slot.argument for slot in binary.slots}
    return {name: str(entry) for name, entry in with_constants_compiled_in(entries, compiled_in).items()}


def _variants(built: list[tuple[Rung, Binary]]) -> tuple[Variant, ...]:
    """A rung whose extra hints changed nothing gives way to the one below it."""
    kept: list[tuple[Rung, Binary]] = []
    for rung, binary in built:
        while kept and kept[-1][1] == binary and rung.hints.items() <= kept[-1][0].hints.items():
            rung = replace(rung, fast=kept.pop()[0].fast or rung.fast)
        kept.append((rung, binary))
    # A signature with no promises, beside one that makes some, is that one's fallback.
    return tuple(
        Variant(
            _as_compiled(rung.job.entries, binary), binary, fallback=not rung.fast or (index > 0 and not rung.hints)
        )
        for index, (rung, binary) in enumerate(kept)
    )
