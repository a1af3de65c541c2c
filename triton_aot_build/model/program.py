"""A function's host program: what tracing its Python gave, as plain data. Nothing here imports torch or Triton.

A program has a *case* for each combination of choices and optional arguments, and a case has *paths*. A call takes
the first path whose condition holds, and is NO_VARIANT if none does. A path either refuses the call, or is a straight
list of launches, so every check can be made before the first of them.

Expressions are text in the language of `spec/expressions.py`, with the case's choices already put in. Their names are
the function's sizes and run-time scalars (`n`, `pair[0]`), `num_sms`, `x.data_ptr()` of a tensor argument, and each
`Launch.config_name`. They may also compute in C doubles: with float literals and arguments, `float(integer)`,
`int(double)`, `+ - * /`, comparisons, and REAL_FUNCTIONS. Both operands of an operator always have the same type.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..spec.signature import Entry
from .facts import Facts

TEMPORARY_ALIGNMENT = 256  # bytes
REAL_FUNCTIONS = ("pow", "sqrt", "exp", "log", "log2", "floor", "ceil", "fabs", "fmin", "fmax")  # as in math.h

BufferKind: TypeAlias = Literal["argument", "result", "temporary"]


@dataclass(frozen=True)
class Pointer:
    """An address inside a buffer."""

    kind: BufferKind
    buffer: str  # the name of the argument (`x`, or `xs[0]` inside a tuple), result or temporary
    offset: str  # in bytes
    span: str  # the bytes from there to the end of the view that the Python passed


@dataclass(frozen=True)
class Descriptor:
    """A host tensor descriptor. Its element type and block shape are in each candidate's entry."""

    base: Pointer
    shape: tuple[str, ...]
    strides: tuple[str, ...]  # in elements
    nan_padding: bool = False


@dataclass(frozen=True)
class Candidate:
    """One config of a kernel, with one value for each constant."""

    config: int  # its place in `InnerKernel.configs`. Candidates of one config have conditions that exclude each other
    condition: str  # when it may run: pruning, heuristics, sizes that are constants, and integers that must fit i32
    # Every parameter, typed as the JIT types it. A hint is a promise that the trace proves, or `:any`. An argument
    # without one is left to the planner. Candidates have the same run-time arguments, though not always as wide.
    entries: dict[str, Entry]
    options: dict[str, str]  # spelled
    grid: tuple[str, ...]  # three extents. If one is 0, nothing is launched


@dataclass(frozen=True)
class InnerKernel:
    """A kernel as one place in the Python launches it. Paths that launch it alike share it."""

    facts: int  # its place in `Program.facts`
    place: str  # the file and line of the launch
    configs: tuple[str, ...]  # a description of each; a single empty one without @triton.autotune
    candidates: tuple[Candidate, ...]  # in order of config. If no condition holds, the call is NO_VARIANT
    tune_key: tuple[str, ...] = ()  # integer expressions: the part of the autotuner's key that is not constant
    reset_to_zero: tuple[str, ...] = ()  # pointer arguments. As under the JIT, these two matter only while tuning
    restore_value: tuple[str, ...] = ()
    stores: tuple[str, ...] = ()  # the pointer and descriptor arguments that it may write through


@dataclass(frozen=True)
class Launch:
    """The three tables hold every run-time argument of the kernel, by the names that `signature.leaves` gives."""

    kernel: int  # its place in `Program.kernels`
    scalars: dict[str, str]
    pointers: dict[str, Pointer]
    descriptors: dict[str, Descriptor]
    condition: str = "True"  # else it is skipped, and no candidate is chosen
    # If not empty, a name for the `Candidate.config` that runs. The launches of its pre_hook, and later launches (after
    # the Python read `best_config`), may use it in any expression. Paths' conditions, results and temporaries never do.
    config_name: str = ""
    hook_of: int | None = None  # the later launch of this path whose config's pre_hook made this one


@dataclass(frozen=True)
class Temporary:
    """Memory that is aligned to TEMPORARY_ALIGNMENT, and free for other uses outside its lifetime."""

    name: str
    size: str  # in bytes; may be 0
    first: int  # the first and last launch of the path that use it
    last: int


@dataclass(frozen=True)
class Result:
    """A dense tensor that the caller allocates. It never aliases an argument or another result.

    Where the Python returns an argument, a view of one, or a view with gaps, the path ends by copying it here.
    """

    name: str
    dtype: str
    shape: tuple[str, ...]
    strides: tuple[str, ...]  # in elements


@dataclass(frozen=True)
class Path:
    condition: str
    error: str = ""  # if not empty, the call is INVALID_ARGUMENT with this text, which ends with the file and line
    results: tuple[Result, ...] = ()  # in the order of `Program.results`, less those that are None in this case
    temporaries: tuple[Temporary, ...] = ()
    launches: tuple[Launch, ...] = ()


@dataclass(frozen=True)
class Case:
    selection: dict[str, str]  # each choice's value, spelled, and `None` or `given` for each optional argument
    paths: tuple[Path, ...]  # their conditions leave out WHERE, and that no size is negative: check those first


@dataclass(frozen=True)
class Program:
    """One function, traced for one architecture."""

    python_name: str
    file: str
    line: int
    doc: str
    parameters: dict[str, str]  # in Python order: the entry of the signature that each is bound to, as text
    results: tuple[str, ...]  # their names, from RETURNS or by default
    cases: tuple[Case, ...]  # less those that WHERE rules out
    kernels: tuple[InnerKernel, ...]
    facts: tuple[Facts, ...]  # of bare jit functions: configs, heuristics and hooks are already in the candidates
    sources: tuple[str, ...]  # the files whose code ran or was captured
    imports: tuple[str, ...]  # every file whose edit calls for tracing again; includes `sources`
    notices: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # of a value that may be wrong; shown when configuring
    chosen: tuple[str, ...] = ()  # the parameters that CHOICES sets
