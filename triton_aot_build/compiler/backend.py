"""Runs a job in Triton's compiler. Only worker processes import this."""

import dataclasses
import os
import re
import shutil
import tempfile
from dataclasses import replace
from functools import lru_cache
from typing import get_args

import triton

from .. import capsule
from ..model.facts import Capsule
from ..model.jobs import Failure, Job, Option, OptionKind, Outcome, Result, Usage
from ..spec.archs import Arch
from ..spec.constants import spell
from ..spec.hints import ONE, promise
from ..spec.signature import map_runtime, runtime_arguments
from ..support.errors import BuildError, is_our_fault, our_fault
from ..triton_api import compilation, probes, settings, standin
from ..triton_api.front_end import FrontEnd
from .analysis import Freedom, analyse
from .packaging import package

_IR_STAGES = ("ttir", "ttgir", "llir", "ptx", "amdgcn")

compilation.skip_installation_hash()


def backend_options(arch: Arch) -> dict[str, Option]:
    """Every option of the installed Triton's back end."""
    defaults = compilation.default_options(arch)
    options = {}
    for field in dataclasses.fields(defaults):
        value, annotation = getattr(defaults, field.name), str(field.type).lower()
        kind: OptionKind = next((name for name in get_args(OptionKind) if name in annotation), "other")
        plain = "tuple" not in annotation or isinstance(value, str)
        options[field.name] = Option(kind if plain else "other", spell(value) if kind != "other" else "None")
    return options


def can_build(arch: Arch) -> bool:
    return probes.can_build(arch)


def run_job(job: Job) -> Result:
    arch = job.arch
    standin.set_target(arch)
    os.environ["TRITON_DISABLE_LINE_INFO"] = "0" if job.line_info else "1"
    cache_dir = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
    try:
        restored = _restore(job.capsule, job.arch)
        kernel = restored.kernel  # this applies its file's settings
        options = {name: restored.constant(text) for name, text in job.options.items() if name != "extern_libs"}
        options.pop("line_info", None)
        if precision := options.get("default_dot_input_precision"):  # tl.dot reads this setting, not the option
            settings.apply(settings.changed() | {"fp32_default": precision})
        options["extern_libs"] = job.extern_libs() or None
        front_end = FrontEnd(kernel, restored.constant, arch, options)
        if job.kind == "usage":
            return Result(Outcome(usage=_usage(job, front_end)))
        entries = front_end.compilable(job.entries)
        compiled = triton.compile(front_end.source(entries), target=standin.gpu_target(arch), options=options)
        if job.kind == "texts":
            return Result(Outcome(texts={name: compiled.asm[name] for name in _IR_STAGES if name in compiled.asm}))
        return package(compiled, runtime_arguments(entries), arch)
    except Exception as error:
        return Result(Outcome(failure=_explain(error, arch)))
    finally:
        shutil.rmtree(cache_dir, ignore_errors=True)


@lru_cache(maxsize=16)
def _restore(packed: Capsule, arch: Arch) -> capsule.Restored:
    restored = capsule.restore(packed)  # once an architecture, since its code may ask for the target
    # Triton checks a kernel's globals as it first hashes it. One that fails must not be kept, or it would pass later.
    hash(restored.kernel)
    return restored


def _usage(job: Job, front_end: FrontEnd) -> Usage:
    entries = front_end.compilable(job.entries)
    unaligned = map_runtime(entries, lambda _, each: replace(each, hint=promise(ONE if each.hint.value == ONE else 0)))
    unhinted = [name for name, entry in runtime_arguments(job.entries).items() if not entry.hint]
    freedom = Freedom(list(filter(front_end.may_be_one, unhinted)), list(filter(front_end.may_be_aligned, unhinted)))
    module = front_end.ir_after(unaligned, "ttir")
    return analyse(module, runtime_arguments(entries), freedom, job.matter, job.arch, job.calls)


def _explain(error: Exception, arch: Arch) -> Failure:
    if is_our_fault(error):
        error = our_fault(error)
    if isinstance(error, BuildError):
        return Failure(error.cause, lasting=False, detail=error.fix)
    chain: list[BaseException] = [error]
    while chain[-1].__cause__ is not None:
        chain.append(chain[-1].__cause__)
    cause = chain[-1]
    text = compilation.message_of(cause).strip() or type(cause).__name__
    if re.search(r"Cannot find ptxas|is not defined for option 'gpu-name'", text):
        fix = "Set TRITON_AOT_PTXAS to the ptxas of a CUDA toolkit that knows this card, or take it out of ARCHS."
        return Failure(f"this Triton has no ptxas for {arch.label}", lasting=False, detail=fix)
    if "`ptxas` stderr:" in text:
        lines = [line for line in text.splitlines() if re.match(r"ptxas\b.*\b(error|fatal)\b", line)]
        lines = [re.sub(r"\S+\.ptx, ", "PTX ", line) for line in lines]
        lasting = bool(lines) and not re.search(r"(?i)could not open|no space|memory allocation", text)
        return Failure((lines or text.splitlines())[0], lasting, "\n".join(lines[1:10]))
    lasting = not isinstance(cause, OSError | MemoryError)
    return Failure(text.splitlines()[0], lasting, "\n".join([*compilation.source_lines(chain), *text.splitlines()[1:]]))
