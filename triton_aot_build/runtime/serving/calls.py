"""One launch as the JIT sees it: what it would compile, in the words of the catalog."""

import os
from dataclasses import dataclass
from typing import Any

import triton.language as tl
from triton import knobs
from triton._C.libtriton import get_cache_invalidating_env_vars

from .fingerprint import Watch, spell

# Of Triton's variables, those that only print or annotate, and those that we compare as options.
_HARMLESS_WORDS = ("DUMP", "TIMING", "DIAGNOSTICS", "LLVM_DEBUG", "MULTITHREADING", "LINE_INFO", "IR_LOC", "_DI_")
_HARMLESS_VARIABLES = ("TRITON_F32_DEFAULT", "TRITON_DEFAULT_FP_FUSION", "TRITON_FORCE_DISABLE_FP_FUSION")
_OTHER_VENDOR = ("AMDGCN_", "TRITON_HIP_")
_KNOBS = (
    ("compilation", "override"),
    ("nvidia", "disable_ptxas_opt"),
    ("nvidia", "libdevice_path"),
    ("nvidia", "ptxas_options"),
    ("runtime", "override_arch"),
    ("runtime", "add_stages_inspection_hook"),
)


@dataclass(frozen=True)
class Argument:
    """A value that is passed at each launch."""

    position: int  # among the call's leaves, as the C numbers them
    value: Any
    multiple: int  # the largest power of 2, up to 16, that divides an integer or an address
    hint: int  # what the JIT would assume: 1, 16, or 0 for nothing


class Call:
    def __init__(self, function: Any, device: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Raises what the JIT would for arguments that it cannot take."""
        backend, binder = function.device_caches[device][-2:]
        kwargs = {name: value for name, value in kwargs.items() if name not in ("grid", "warmup")}
        kwargs["debug"] = kwargs.get("debug", function.debug) or knobs.runtime.debug
        kwargs["instrumentation_mode"] = knobs.compilation.instrumentation_mode
        self.bound, specialisation, _ = binder(*args, **kwargs)
        self.device = device
        self.watched: list[Watch] = []  # what the constants' texts depend on
        self.texts: dict[str, str] = {}  # each leaf's type or constant, and each tuple's form, by its path
        self.arguments: dict[str, Argument] = {}
        self.leaves: list[Any] = []
        for parameter, (kind, hint) in zip(function.params, specialisation, strict=True):
            if parameter.is_constexpr:
                self._add_constant(parameter.name, self.bound[parameter.name])
            else:
                self._add(parameter.name, self.bound[parameter.name], kind, hint)

        options, defaults = vars(backend.parse_options(kwargs)), vars(backend.parse_options({}))
        self.parsed_options = options
        self.options = {name: _spell_option(value) for name, value in options.items()}
        self.options["TRITON_F32_DEFAULT"] = repr(knobs.language.fp32_default)
        self.chosen_options = {name for name in options if options[name] != defaults[name] and name != "debug"}

    def _add_constant(self, path: str, value: Any) -> None:
        value = value.value if type(value) is tl.constexpr else value
        if isinstance(value, tuple):
            self.texts[path] = form_of(len(value), getattr(value, "_fields", ()))
            for index, item in enumerate(value):
                self._add_constant(f"{path}[{index}]", item)
        else:
            self.texts[path] = spell(value, self.watched)

    def _add(self, path: str, value: Any, kind: Any, hint: Any) -> None:
        if isinstance(value, tuple):
            self.texts[path] = form_of(len(value), getattr(value, "_fields", ()))
            for index, item in enumerate(value):
                self._add(f"{path}[{index}]", item, kind[index], hint[index])
            return
        self.leaves.append(value)
        is_one = kind == "constexpr" and isinstance(value, int)
        if kind == "constexpr" and not is_one:
            self._add_constant(path, value)
            return
        self.texts[path] = "i32" if is_one else type_text(kind)
        if getattr(value, "round_f32_to_tf32", False):
            self.texts[path] += " with round_f32_to_tf32"
        number = value.data_ptr() if hasattr(value, "data_ptr") else value if isinstance(value, int) else 1
        assumed = 1 if is_one else 16 if isinstance(hint, str) and "D" in hint else 0
        self.arguments[path] = Argument(len(self.leaves) - 1, value, (number | 16) & -(number | 16), assumed)


def form_of(length: int, fields: tuple[str, ...]) -> str:
    return f"a tuple of {', '.join(fields) or length}"


def type_text(kind: str) -> str:
    """One spelling for types that compile alike."""
    kind = kind.replace(" ", "").replace("*k", "*")
    return kind[:-2] + "i1" if kind in ("u1", "*u1") else kind


def unusual_setting() -> str:
    """One of Triton's settings that changes the code, and that no build has; empty if none is set."""
    for name, value in get_cache_invalidating_env_vars().items():
        harmless = name in _HARMLESS_VARIABLES or any(word in name for word in _HARMLESS_WORDS)
        if value != "false" and not harmless and not name.startswith(_OTHER_VENDOR):
            return f"{name} is {os.environ.get(name, value)}"
    for group, name in _KNOBS:
        if getattr(getattr(knobs, group), name, None):
            return f"triton.knobs.{group}.{name} is set"
    return ""


def _spell_option(value: object) -> str:
    if type(value).__module__ == "numpy":
        return spell(value)
    return repr(tuple(value) if isinstance(value, list) else value)
