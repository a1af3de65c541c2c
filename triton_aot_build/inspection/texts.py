"""A variant's intermediate code, compiled again from the copy of the kernel that the build kept."""

from dataclasses import replace
from pathlib import Path

from ..execution.process import Worker
from ..model import manifest
from ..model.facts import Capsule
from ..model.jobs import Job, Outcome
from ..model.manifest import Build, Instance, Manifest, Variant
from ..planning.analyses import job_options
from ..steps.folder import Folder
from ..support import records
from ..support.errors import BuildError


def text_of(folder: Path, built: Manifest, build: Build, instance: Instance, variant: Variant, stage: str) -> str:
    for image in variant.binary.images:
        if image.format == stage:
            return manifest.read_image(folder, built, image).decode()
    try:
        settings = Folder(folder).read_library().settings
        capsule = records.loads(Capsule, manifest.capsule_path(folder, build.capsule).read_bytes())
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read the build in '{folder}': {error}.", "Build it again.") from None
    options = job_options(instance.options, settings)
    job = Job("texts", capsule, build.arch.target, variant.entries, options, variant.binary.symbol)
    with Worker(settings) as worker:
        texts = _succeeded(worker.run(job).outcome).texts
        if stage not in texts:
            raise BuildError(f"this variant has no {stage}.", f"It has: {', '.join(texts)}.")
        binary = _succeeded(worker.run(replace(job, kind="binary")).outcome).binary
    if binary is None or not set(variant.binary.images) <= set(binary.images):
        raise BuildError(
            "the Triton here does not give the image that was built, so its code would not be this variant's.",
            f"Run inspect in the environment of the build (Triton {built.triton_version}), or build again.",
        )
    return texts[stage]


def _succeeded(outcome: Outcome) -> Outcome:
    if outcome.failure:
        raise BuildError(f"cannot compile the variant again: {outcome.failure.reason}.", outcome.failure.detail)
    return outcome
