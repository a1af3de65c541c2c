"""Runs a job in Triton's compiler. Only worker processes import this."""

import dataclasses
import os
import re
import shutil
import tempfile
import traceback
from functools import lru_cache
from typing import Any

import triton
import triton.runtime.cache
from triton._C.libtriton import ir
from triton.compiler import ASTSource, make_backend
from triton.compiler.errors import CompilationError

from ..errors import BuildError
from ..spec import dtypes
from ..spec.archs import Arch
from ..spec.constants import spell
from ..spec.signature import Entry, Fixed, Runtime, Tuple, parse_entries, runtime_arguments
from . import capsule, standin
from .analysis import analyse
from .capsule import settings
from .facts import Capsule
from .jobs import Failure, Job, Option, Outcome, Result
from .packaging import package

_IR_STAGES = ("ttir", "ttgir", "llir", "ptx", "amdgcn")

# Triton hashes its whole installation for a cache that we do not use.
triton.runtime.cache.triton_key = lambda: ""


def backend_options(arch: Arch) -> dict[str, Option]:
    """Every option of the installed Triton's back end."""
    defaults = make_backend(standin.gpu_target(arch)).parse_options({})
    options = {}
    for field in dataclasses.fields(defaults):
        value, annotation = getattr(defaults, field.name), str(field.type).lower()
        kind = next((name for name in ("bool", "int", "str") if name in annotation), "other")
        plain = "tuple" not in annotation or isinstance(value, str)
        options[field.name] = Option(kind if plain else "other", spell(value) if kind != "other" else "None")
    return options


def run_job(job: Job) -> Result:
    arch = Arch(job.arch)
    standin.set_target(arch)
    os.environ["TRITON_DISABLE_LINE_INFO"] = "0" if job.line_info else "1"
    cache_dir = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
    try:
        restored = _restore(job.capsule, job.arch)
        entries = parse_entries(job.entries)
        source = _source(restored, entries, arch)
        options = {name: restored.constant(text) for name, text in job.options.items() if name != "extern_libs"}
        options.pop("line_info", None)
        if precision := options.get("default_dot_input_precision"):  # tl.dot reads this setting, not the option
            settings.apply(settings.changed() | {"fp32_default": precision})
        options["extern_libs"] = job.extern_libs() or None
        if job.kind == "usage":
            return Result(Outcome(usage=analyse(_first_ir(source, arch, options), runtime_arguments(entries))))
        compiled = triton.compile(source, target=standin.gpu_target(arch), options=options)
        if job.kind == "texts":
            return Result(Outcome(texts={name: compiled.asm[name] for name in _IR_STAGES if name in compiled.asm}))
        return package(compiled, runtime_arguments(entries), arch)
    except Exception as error:
        return Result(Outcome(failure=_explain(error)))
    finally:
        shutil.rmtree(cache_dir, ignore_errors=True)


@lru_cache(maxsize=16)
def _restore(packed: Capsule, arch: str) -> capsule.Restored:
    return capsule.restore(packed)  # once an architecture, since its code may ask for the target


def _source(restored: capsule.Restored, entries: dict[str, Entry], arch: Arch) -> Any:
    kernel = restored.kernel
    constants: dict[tuple[int, ...], object] = {}
    attributes: dict[tuple[int, ...], list[list[object]]] = {}

    def type_of(entry: Entry, path: tuple[int, ...]) -> object:
        if isinstance(entry, Tuple):
            return tuple(type_of(item, (*path, index)) for index, item in enumerate(entry.items))
        if isinstance(entry, Fixed) or entry.hint == "1":
            constants[path] = restored.constant(entry.text) if isinstance(entry, Fixed) else 1
            return "constexpr"
        if entry.hint == "16":
            attributes.setdefault(path, []).append(["tt.divisibility", 16])
        if entry.under_2gb and arch.vendor == "hip":
            attributes.setdefault(path, []).append(["tt.pointer_range", 32])
        if entry.kind == "descriptor":
            return _descriptor_type(entry, restored)
        return re.sub(r"i1$", "u1", entry.type)

    signature = {name: type_of(entries[name], (index,)) for index, name in enumerate(kernel.arg_names)}
    for index, parameter in enumerate(kernel.params):
        if parameter.is_constexpr and isinstance(entry := entries[parameter.name], Tuple):
            # The JIT passes a tuple for a constexpr parameter as one constant.
            constants = {path: value for path, value in constants.items() if path[0] != index}
            constants[index,] = _constant_tuple(entry, restored)
            signature[parameter.name] = "constexpr"
    if kernel.is_gluon():
        from triton.experimental.gluon._runtime import GluonASTSource

        return GluonASTSource(kernel, signature, constants, attributes)
    return ASTSource(kernel, signature, constants, attributes)


def _constant_tuple(entry: Entry, restored: capsule.Restored) -> object:
    if isinstance(entry, Tuple):
        return tuple(_constant_tuple(item, restored) for item in entry.items)
    return restored.constant(str(entry))


def _descriptor_type(entry: Runtime, restored: capsule.Restored) -> str:
    tile = f"{entry.element}[{', '.join(entry.block)}]"
    if not restored.kernel.is_gluon():
        return f"tensordesc<{tile}>"
    from triton.experimental.gluon.language import NVMMASharedLayout

    element = restored.constant(spell(dtypes.BY_NAME[entry.element]))
    block = [int(extent) for extent in entry.block]
    shared = restored.constant(entry.layout) if entry.layout else NVMMASharedLayout.get_default_for(block, element)
    return f"tensordesc<{tile},{shared!r}>"


def _first_ir(source: Any, arch: Arch, given_options: dict[str, object]) -> str:
    """The kernel with its calls inlined, before any work on layouts or machine code."""
    target = standin.gpu_target(arch)
    backend = make_backend(target)
    options = backend.parse_options(given_options)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    module = source.make_ir(
        target, options, backend.get_codegen_implementation(options), backend.get_module_map(), context
    )
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    return str(stages.get("ttir", stages["ttgir"])(module, {}))


def _explain(error: Exception) -> Failure:
    if isinstance(error, BuildError):
        return Failure(error.cause, lasting=False, detail=error.fix)
    chain: list[BaseException] = [error]
    while chain[-1].__cause__ is not None:
        chain.append(chain[-1].__cause__)
    cause = chain[-1]
    text = str(cause.error_message or "" if isinstance(cause, CompilationError) else cause)
    text = text.strip() or type(cause).__name__
    if "`ptxas` stderr:" in text:
        lines = [line for line in text.splitlines() if re.match(r"ptxas\b.*\b(error|fatal)\b", line)]
        lines = [re.sub(r"\S+\.ptx, ", "PTX ", line) for line in lines]
        lasting = bool(lines) and not re.search(r"(?i)could not open|no space|memory allocation", text)
        return Failure((lines or text.splitlines())[0], lasting, "\n".join(lines[1:10]))
    lasting = not isinstance(cause, OSError | MemoryError)
    return Failure(text.splitlines()[0], lasting, "\n".join([*_source_lines(chain), *text.splitlines()[1:]]))


def _source_lines(chain: list[BaseException]) -> list[str]:
    """The line that the code generator was at in each jit function, outermost first."""
    places: dict[int, str] = {}
    for error in chain:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            generator, node = frame.f_locals.get("self"), frame.f_locals.get("node")
            if type(generator).__name__ == "CodeGenerator" and generator and hasattr(node, "lineno"):
                number = getattr(node, "lineno", 1)
                text = generator.jit_fn.src.splitlines()[number - 1 : number]
                places[id(generator)] = (
                    f"{generator.file_name}:{generator.begin_line + number}: {''.join(text).strip()}"
                )
    return list(places.values())
