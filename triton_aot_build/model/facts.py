"""What loading a kernel's file tells us, as plain data. Nothing here imports Triton."""

from dataclasses import dataclass, field
from typing import Literal

from ..spec.archs import Arch

HookKind = Literal["pre_hook", "block_shape", "prune", "replaced"]


@dataclass(frozen=True)
class LoadRequest:
    name: str  # the declared name, for messages
    python_name: str  # may be dotted
    source: str  # an absolute path, or empty
    module: str  # a dotted name, or empty
    archs: tuple[Arch, ...]
    python_path: tuple[str, ...] = ()
    mock_imports: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # each `@name` that the declaration uses, without the @
    own_configs: bool = False  # CONFIGS replaces the autotuner's list, which therefore is not read
    bare: bool = False  # only the jit function is read, and `python_name` is its own; its decorators stay in Python
    found_as: str = ""  # of a bare kernel, as in its profile
    for_others: bool = False  # another library may want it, so reading it must not disturb this one's kernels


@dataclass(frozen=True)
class Parameter:
    name: str
    constexpr: bool
    annotation: str  # a signature entry such as `i64` or `*fp32`, or empty
    const: bool  # annotated tl.const
    default: str | None  # as `constants.spell` writes it
    specialize: bool  # not in do_not_specialize
    specialize_alignment: bool  # in neither do_not_specialize list
    given_constexpr: bool = False  # its default or a config wraps its value in tl.constexpr
    named_tuple: str = ""  # the form of its NamedTuple, such as `(row=None, col=None)`


@dataclass(frozen=True)
class Heuristic:
    name: str
    expression: str | None  # in our expression language; None if it cannot be translated
    problem: str  # why not, with the file and line


@dataclass(frozen=True)
class Hook:
    """Python that the JIT runs around a launch, and that C cannot.

    Kinds: `pre_hook`; `block_shape` (a pre_hook that only sets descriptors' block shapes);
    `prune` (early_config_prune); `replaced` (a pre_hook of a config that CONFIGS replaces).
    """

    kind: HookKind
    description: str  # with the file and line


@dataclass(frozen=True)
class Capsule:
    """A kernel and everything that its code refers to, rebuilt without importing the user's files."""

    code: str  # JSON; the same for the same code in any folder, at any line, in any process
    locations: str  # JSON; the file and line of each definition, for messages and line info
    gluon: bool = False  # the kernel is written in Gluon


@dataclass(frozen=True)
class Facts:
    """One kernel, loaded for one architecture."""

    python_name: str  # the function's own name, which an alias does not change
    file: str
    line: int
    doc: str
    parameters: tuple[Parameter, ...]
    options: dict[str, str]  # set by the decorator, such as debug=True
    configs: tuple[dict[str, str], ...]  # constants and options together, spelled
    tune_key: tuple[str, ...] | None  # None without @triton.autotune
    restored: tuple[str, ...]  # the autotuner's reset_to_zero and restore_value
    heuristics: tuple[Heuristic, ...]  # in the order that the JIT evaluates them
    hooks: tuple[Hook, ...]
    capsule: Capsule
    sources: tuple[str, ...]  # the files that the capsule's code and constants came from
    imports: tuple[str, ...]  # every file whose edit calls for loading again; includes `sources`
    notices: tuple[str, ...]
    block_shapes: tuple[dict[str, tuple[int, ...]], ...] = ()  # that each config's hook sets; 0 is unknown
    zeroed: tuple[str, ...] = ()  # the autotuner's reset_to_zero alone
    warnings: tuple[str, ...] = ()  # of a value that may be wrong; shown when configuring
    fingerprint: dict[str, str] = field(default_factory=dict)  # see runtime/serving/fingerprint.py
    named_texts: dict[str, str] = field(default_factory=dict)  # the same for each `@name`
    incomparable: str = ""  # what it uses that has no fingerprint
