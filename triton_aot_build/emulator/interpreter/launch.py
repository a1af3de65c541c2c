"""Runs one launch in the interpreter, and says where in the kernel it failed."""

import linecache
import os
import traceback
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.runtime.interpreter import InterpreterOptions, TensorHandle, interpreter_semantic

from ...capsule import Restored, restore
from ...model.facts import Capsule
from ...spec import dtypes
from ...spec.archs import Arch
from ...spec.constants import parse_constant
from ...spec.hints import ONE
from ...spec.signature import Entry, Fixed, Tuple, passed_entries
from ...support import records
from ...support.errors import BuildError, shorten
from ...triton_api import standin
from ..arguments import Descriptor
from ..process import Job
from ..status import DriverError, Status, unsupported
from .arithmetic import handle_of
from .builder import builder
from .floats import storage_type
from .programs import Programs
from .rewriting import SEMANTICS


def run(job: Job) -> None:
    """Raises nothing but DriverError."""
    try:
        _run(job)
    except DriverError as error:
        raise DriverError(error.status, _located(error, error.cause), error.fix) from None
    except BuildError as error:
        raise DriverError(Status.LAUNCH_FAILED, error.cause, error.fix) from None
    except Exception as error:
        cause = f"Triton's interpreter cannot run this ({type(error).__name__}: {shorten(str(error), 300)})."
        raise DriverError(Status.LAUNCH_FAILED, _located(error, cause), unsupported("it").fix) from None


def _run(job: Job) -> None:
    standin.set_target(job.arch)
    restored = _restore(job.capsule, job.arch)
    kernel = restored.kernel
    builder.options = _options(job, kernel)
    builder.memory.set_allocations(job.allocations)
    with np.errstate(all="ignore"):
        entries = passed_entries(job.entries)
        arguments = {name: _argument(name, entry, job, restored) for name, entry in entries.items()}
    function = kernel.rewrite()
    builder.programs = Programs(job.grid, builder.memory, lambda: function(**arguments))
    builder.programs.run()


@cache
def _restore(path: Path, arch: Arch) -> Restored:
    """Once for each architecture, since the code may ask for its target."""
    try:
        capsule = records.loads(Capsule, path.read_bytes())
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read its code from '{path}': {error}.", "Build again.") from None
    if capsule.gluon:
        raise unsupported("a Gluon kernel")
    return restore(capsule, interpret=True)


def _options(job: Job, kernel: Any) -> SimpleNamespace:
    given = {"debug": kernel.kwargs.get("debug"), "num_warps": 4}
    given |= {name: parse_constant(job.options[name]) for name in (*given, "sanitize_overflow") if name in job.options}
    options = SimpleNamespace(**vars(InterpreterOptions(arch=job.arch.name)) | given)
    options.sanitize_overflow = options.sanitize_overflow and options.debug  # its checks are asserts
    options.allowed_dot_input_precisions += ("bf16x3", "bf16x6")
    return options


def _argument(name: str, entry: Entry, job: Job, restored: Restored) -> object:
    if isinstance(entry, Tuple):
        return entry.make([_argument(f"{name}[{at}]", item, job, restored) for at, item in enumerate(entry.items)])
    if isinstance(entry, Fixed):
        return restored.constant(entry.text)
    if entry.promise == ONE:
        return 1
    value, element = job.values[name], getattr(tl, dtypes.BY_NAME[entry.element].triton_name)
    if isinstance(value, Descriptor):
        return interpreter_semantic.make_tensor_descriptor(
            _scalar(value.base, tl.pointer_type(element)),
            [_scalar(size, tl.int32) for size in value.shape],
            [*(_scalar(stride, tl.int64) for stride in value.strides[:-1]), tl.constexpr(value.strides[-1])],
            [tl.constexpr(int(extent)) for extent in entry.block],
            "nan" if value.nan_padding else "zero",
        )
    return _scalar(value, tl.pointer_type(element, const=entry.const) if entry.kind == "pointer" else element)


def _scalar(value: float, dtype: Any) -> Any:
    if dtype.is_floating():
        return tl.tensor(handle_of(np.array([value]), dtype), dtype)
    return tl.tensor(TensorHandle(np.array([value], storage_type(dtype)), dtype), dtype)


def _located(error: Exception, cause: str) -> str:
    """Adds the innermost line of the user's own kernel code."""
    library = os.path.dirname(triton.__file__) + os.sep
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if SEMANTICS in frame.f_code.co_names and not file.startswith(library):
            text = shorten(linecache.getline(file, line))
            return f"{cause}\n  In program {builder.programs.index}, at {file}:{line}" + (text and f": {text}")
    return cause
