"""The options of Triton's back end: which we can honour, and what their values mean."""

import ast
import json
from collections.abc import Collection, Mapping
from pathlib import Path

from ..model.jobs import Option
from ..spec import expressions
from ..spec.constants import Constant, parse_constant, spell
from ..spec.declaration import Declaration, existing_file
from ..spec.text import parse_python, split_list
from ..support.errors import BuildError, choose_from, shorten

_OUR_OPTIONS = {"line_info": Option("bool", "False")}

_REFUSED = {
    "arch": "Choose architectures with ARCHS.",
    "backend_name": "Choose the vendor with ARCHS.",
    "warp_size": "The architecture decides it.",
    "ir_override": "A library is always compiled from the kernel's source.",
    "instrumentation_mode": "Instrumented kernels need Triton's Python launcher.",
    "fpsan_homomorphic_casts": "Instrumented kernels need Triton's Python launcher.",
}
_IGNORED_ON_CUDA = "max_num_imprecise_acc_default"


def options_for(parameters: Collection[str], backend_options: Mapping[str, Option]) -> dict[str, Option]:
    """With ours. A parameter named like an option that we refuse is only a parameter."""
    usable = {name: option for name, option in backend_options.items() if not (name in _REFUSED and name in parameters)}
    return usable | _OUR_OPTIONS


def check_name(name: str, known: Mapping[str, Option]) -> None:
    if name not in known:
        usable = [option for option in known if option not in _REFUSED]
        raise BuildError(f"unknown option '{name}'.", choose_from(name, usable, "Options of this back end"))
    if name in _REFUSED:
        raise BuildError(f"the option '{name}' cannot be honoured.", f"{_REFUSED[name]} Remove it.")
    if name == _IGNORED_ON_CUDA and "maxnreg" in known:
        raise BuildError(f"Triton ignores the option '{name}' on NVIDIA.", "Pass max_num_imprecise_acc to tl.dot.")


def read_written(name: str, text: str, option: Option, names: Mapping[str, object], folder: Path) -> ast.expr:
    """A declared value as an expression. A string may go without quotes."""
    if name == "extern_libs":
        return expressions.constant(_extern_libs(text, folder))
    if option.kind == "other":
        bare_words = all(word.strip().isidentifier() for word in text.split(","))
        value = tuple(split_list(text)) if bare_words else parse_constant(text)
        return expressions.constant((value,) if isinstance(value, str) else value)
    try:
        tree = expressions.parse(text)
    except BuildError:
        if option.kind != "str":
            raise
        return expressions.constant(text)
    quotes_nothing = not any(isinstance(getattr(node, "value", None), str) for node in ast.walk(tree))
    if option.kind == "str" and quotes_nothing and text not in names:
        return expressions.constant(text)
    if option.kind == "bool" and text.lower() in ("true", "on", "false", "off"):
        return expressions.constant(text.lower() in ("true", "on"))
    return tree


def checked(name: str, value: Constant, option: Option) -> str:
    """The value as a job carries it."""
    if name == "extern_libs":
        if not isinstance(value, str):
            raise BuildError("extern_libs cannot come from a config.", "Give it with OPTIONS.")
        return value
    if option.kind == "bool" and value in (0, 1):
        value = bool(value)
    if value is not None and option.kind not in ("other", type(value).__name__):
        wanted = {"int": "an integer", "bool": "True or False", "str": "a string"}[option.kind]
        raise BuildError(f"the option {name} is {spell(value)}.", f"It must be {wanted}.")
    if name in ("num_warps", "num_ctas") and isinstance(value, int) and (value < 1 or value & (value - 1)):
        raise BuildError(f"the option {name} is {value}.", "It must be a power of 2.")
    if name == "num_stages" and isinstance(value, int) and value < 0:
        raise BuildError(f"the option {name} is {value}.", "It cannot be negative.")
    return spell(value)


def _extern_libs(text: str, folder: Path) -> str:
    try:
        libraries = ast.literal_eval(parse_python(text))
        return json.dumps({str(name): existing_file(folder, path) for name, path in libraries.items()})
    except (ValueError, TypeError, AttributeError):
        raise BuildError(f"cannot read '{shorten(text)}'.", "Write it like {'libdevice': 'path/to/file.bc'}.") from None


def files_named_in(declaration: Declaration) -> list[str]:
    """The profile and the external libraries."""
    files = [declaration.profile] if declaration.profile else []
    if "extern_libs" in declaration.options:
        files += json.loads(_extern_libs(declaration.options["extern_libs"], declaration.folder)).values()
    return files
