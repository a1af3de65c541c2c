"""What differs between Triton's versions, and the private parts of Triton that we rely on."""

import inspect
import os
import re
from typing import Any

JIT_MODULE = "triton.runtime.jit"
CLASS_MARKERS = ("__triton_builtin__", "__triton_aggregate__")
AGGREGATE_HASH_MEMBER = "hash_attrs"  # which the decorator adds


def installed() -> str:
    import triton

    return str(triton.__version__)


def definition_line(function: Any) -> int:
    """The line of a jit function's `def`, below its decorators."""
    if hasattr(function, "def_file_line_number"):
        return int(function.def_file_line_number)
    from triton.runtime.jit import get_jit_fn_file_line

    return int(get_jit_fn_file_line(function)[1])


def definition_indent(function: Any) -> int:
    """How far a jit function's `def` is indented. Triton 3.6 leaves that out of its columns."""
    return int(getattr(function, "def_file_col_number", 1)) - 1


def jit_flags(function: Any) -> dict[str, object]:
    """The arguments of a function's `jit` decorator that bear on its compiled code."""
    flags = {
        "do_not_specialize": [p.name for p in function.params if p.do_not_specialize],
        "do_not_specialize_on_alignment": [p.name for p in function.params if p.do_not_specialize_on_alignment],
        "debug": function.debug,
        "noinline": function.noinline,
        "repr": function._repr,
    }
    return {name: value for name, value in flags.items() if value not in (None, [])}


def chosen_fp_fusion() -> bool | None:
    """The global default for fusing, or None if nobody set it: reading it then warns from Triton 3.9 on."""
    from triton.knobs import language

    is_set = "default_fp_fusion" in vars(language) or "TRITON_DEFAULT_FP_FUSION" in os.environ
    return bool(language.default_fp_fusion) if is_set else None


def is_aggregate(kind: type) -> bool:
    return bool(vars(kind).get("__triton_aggregate__"))


def aggregate_parts(aggregate: type) -> tuple[type, dict[str, object]]:
    """The class that the user wrote under `@aggregate`, and the types of its own fields."""
    written: type = inspect.getclosurevars(aggregate.__new__).nonlocals["cls"]
    own = inspect.get_annotations(written)
    resolved = inspect.get_annotations(aggregate)  # empty where Triton does not resolve strings
    return written, {name: resolved.get(name, kind) for name, kind in own.items()}


def make_aggregate(written: type) -> Any:
    from triton.language.core import _aggregate

    return _aggregate(written)


def make_interpreted(function: Any, flags: dict[str, Any]) -> Any:
    """What `triton.jit` makes of a function under TRITON_INTERPRET=1."""
    from triton.runtime.interpreter import InterpretedFunction

    return InterpretedFunction(function, **flags)


def returns_only_tensors() -> bool:
    """Whether a constant that a jit function returns always becomes a tensor."""
    return installed().startswith("3.6.")


def descriptors_have_rounding_flag() -> bool:
    """Whether a descriptor that is lowered to pointers takes a second flag, for rounding fp32 to tf32."""
    from triton.tools.tensor_descriptor import TensorDescriptor

    return "round_f32_to_tf32" in TensorDescriptor.__dataclass_fields__


def doubles_padded_shape() -> bool:
    """Whether the JIT tells a kernel the inner extent of padded fp4 in half bytes, as 3.6 does and 3.9 does not."""
    from triton.backends.nvidia.driver import make_tensordesc_arg

    return re.search(r"\bshape\[-1\] \*= 2", inspect.getsource(make_tensordesc_arg)) is not None


def amd_has_global_scratch() -> bool:
    return tuple(map(int, installed().split(".")[:2])) >= (3, 8)
