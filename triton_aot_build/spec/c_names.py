"""The C names of a library, and the checks that keep them apart."""

import re
from collections.abc import Iterable

from ..support.errors import BuildError

KERNEL_SUFFIXES = ("", "_algo", "_num_algos", "_tune")
FUNCTION_SUFFIXES = ("", "_tune")
LIBRARY_FUNCTIONS = ("load", "unload", "last_error")

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield
compl concept const const_cast consteval constexpr constinit continue contract_assert decltype default delete
do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
requires restrict return short signed sizeof static static_assert static_cast struct switch template this
thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void
volatile while xor xor_eq
"""
_MACROS = """
I NULL EOF NAN INFINITY BUFSIZ EDOM ERANGE EPERM ENOENT EIO EINVAL assert complex errno imaginary linux math_errhandling
noreturn offsetof stderr stdin stdout unix va_arg va_copy va_end va_list va_start aligned_alloc quick_exit
"""
_RESERVED = frozenset(_KEYWORDS.split() + _MACROS.split())
_RESERVED_PATTERN = re.compile(
    r"__.*|_[A-Z].*|(?i:triton_aot|taot_).*|pthread_.*|u?int\w*_t|(size|ssize|wchar|ptrdiff|time|char\d+)_t"
    r"|(U?INT\w*|U?L?LONG|SIZE|RAND|PATH|FLT|DBL|CHAR)_(MIN|MAX|WIDTH)|M_(PI|E|LN2|LOG2E|SQRT2)"
)


def is_reserved(name: str) -> bool:
    return name in _RESERVED or _RESERVED_PATTERN.fullmatch(name) is not None


def check_library_names(prefix: str, kernels: Iterable[str], functions: Iterable[str] = ()) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", prefix, re.ASCII):
        suggestion = re.sub(r"\W|^(?=\d)", "_", prefix, flags=re.ASCII)
        raise BuildError(f"the prefix '{prefix}' is not a C identifier.", f"Add PREFIX {suggestion}.")
    owners = {f"{prefix}_{name}": "the library itself" for name in LIBRARY_FUNCTIONS}
    if any(map(is_reserved, owners)):
        fix = "Add a PREFIX for the C names, such as PREFIX ops. The library or module keeps its own name."
        raise BuildError(f"names that start with '{prefix}_' are reserved in C.", fix)
    for kind, names, suffixes in (("kernel", kernels, KERNEL_SUFFIXES), ("function", functions, FUNCTION_SUFFIXES)):
        for name in names:
            example = f"triton_add_{kind}(my_{name} {kind.upper()} <its Python name> ...)"
            fix = f"Declare the {kind} under another name, as in {example}."
            for symbol in (f"{prefix}_{name}{suffix}" for suffix in suffixes):
                if symbol.startswith(f"{prefix}_aot_") or is_reserved(symbol):
                    raise BuildError(f"{kind} '{name}' needs the C name '{symbol}', which is reserved.", fix)
                if symbol in owners:
                    raise BuildError(f"{kind} '{name}' and {owners[symbol]} both need the C name '{symbol}'.", fix)
                owners[symbol] = f"{kind} '{name}'"


def symbols_of(prefix: str, kernels: Iterable[str], functions: Iterable[str]) -> list[str]:
    """The C names that a library with another prefix could have too."""
    names = [name + suffix for name in kernels for suffix in KERNEL_SUFFIXES]
    names += [name + suffix for name in functions for suffix in FUNCTION_SUFFIXES]
    return [f"{prefix}_{name}" for name in (*names, *LIBRARY_FUNCTIONS)]


def parameter_names(arguments: Iterable[str]) -> list[str]:
    """A distinct C name for each argument: its Python name, wherever C and C++ allow."""
    taken = {"stream", "grid", "algo_id", "args"}
    names = []
    for argument in arguments:
        name = re.sub(r"\W", "_", argument.replace("]", ""), flags=re.ASCII)
        if is_reserved(f"{name}_") or not name.strip("_") or "_aot_" in name:
            name = "arg_" + name.replace("_aot_", "_").strip("_")
        while name in taken or is_reserved(name):
            name += "_"
        taken.add(name)
        names.append(name)
    return names
