"""Says whether two kernels are the same: their source, their helpers, and the globals that all of those read.

The build and the serving process both run this file. Its texts therefore hold no path, line, address or module name
of the user's, and are the same on every Python and Triton.
"""

import dis
import enum
import functools
import hashlib
import inspect
import os
import re
import sys
import types
import unicodedata
from collections.abc import Iterator
from typing import Any

import triton.language as tl
from triton.runtime.jit import JITCallable, JITFunction

Chain = tuple[str, ...]  # `utils.math.exp` is ("utils", "math", "exp")
# The owner, a key or attribute, and the object that was there. With no name, the owner must still equal the value.
Watch = tuple[Any, str | None, object]

ABSENT = object()
_PACKAGES = ("triton", "torch", "numpy")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LITERALS = (type(None), bool, int, float, str)
_LONGEST_TEXT = 60
_DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\s*\.\s*\w+)*")
# A # in a string starts no comment, so one that has a quote after it on its line is left in.
_COMMENT_OR_DOCSTRING = re.compile(r'''^ *#.*|#[^"'\n]*$|^ *"""[^"]*"""$''', re.MULTILINE)
# What Python keeps in a class for itself, which differs between its versions.
_BOOKKEEPING = ("member_descriptor", "getset_descriptor", "_tuplegetter", "_abc_data")


class Indescribable(Exception):
    """Nothing that we can read tells this value from another."""


class Fingerprint:
    def __init__(self, value: object) -> None:
        self.parts: dict[str, str] = {}  # a text for each thing that was read, by words for a message
        self._watched: dict[tuple[int, str | None], Watch] = {}
        self._labels: dict[int, tuple[str, object]] = {}
        self._root = value
        try:
            self.text = self._describe(value)
        except RecursionError:
            raise Indescribable("a value that contains itself") from None

    @property
    def watched(self) -> list[Watch]:
        """While these hold, the fingerprint does."""
        return list(self._watched.values())

    def _watch(self, owner: Any, name: str) -> Any:
        value = owner.get(name, ABSENT) if type(owner) is dict else getattr(owner, name, ABSENT)
        self._watched[id(owner), name] = (owner, name, value)
        return value

    def _watch_contents(self, container: Any) -> None:
        self._watched[id(container), None] = (container, None, container.copy())

    def _describe(self, value: Any) -> str:
        kind = type(value)
        if kind in _LITERALS or kind is bytes:
            return repr(value)
        if kind is tl.constexpr:
            return f"constexpr({self._describe(self._watch(value, 'value'))})"
        if kind is tl.dtype:
            return _spell_dtype(value)
        if kind in (tuple, list, set, frozenset, dict):
            return self._container(value)
        if isinstance(value, types.ModuleType):
            return self._module(value)
        if isinstance(value, staticmethod | classmethod):
            return f"{kind.__name__}({self._describe(value.__func__)})"
        if isinstance(value, property):
            return self._describe(value.fget)
        if isinstance(value, types.MethodType):
            return self._describe((value.__self__, value.__func__))
        if isinstance(value, functools.partial):
            return self._describe((value.func, value.args, value.keywords))
        if isinstance(value, JITCallable | types.FunctionType | type):
            return self._definition(value)
        if isinstance(value, enum.Enum):
            return f"{self._describe(kind)}.{value.name}({self._describe(value.value)})"
        return self._instance(value)

    def _container(self, value: Any) -> str:
        kind = type(value)
        if kind in (list, set, dict):
            self._watch_contents(value)
        texts = [self._describe(item) for item in (value.items() if kind is dict else value)]
        return f"{kind.__name__}({', '.join(sorted(texts) if kind in (set, frozenset) else texts)})"

    def _module(self, module: types.ModuleType) -> str:
        """One that is used as a value, of which any attribute may be read."""
        if _is_library(module.__name__):
            return module.__name__
        return self._attributes(module)

    def _attributes(self, owner: Any) -> str:
        """Those in its own dictionary, but for Python's."""
        pythons = r"__.*|_.*_" if isinstance(owner, enum.Enum) else r"__.*"
        names = sorted(name for name in getattr(owner, "__dict__", ()) if not re.fullmatch(pythons, name))
        return self._describe(tuple((name, self._watch(vars(owner), name)) for name in names)) if names else ""

    def _instance(self, value: Any) -> str:
        kind = type(value)
        if _is_library(kind.__module__) and hasattr(value, "__wrapped__"):  # such as functools.cache
            return self._describe(value.__wrapped__)
        if isinstance(value, tuple):
            return self._describe(kind) + self._describe(tuple(value)) + self._attributes(value)
        if isinstance(value, dict | list):  # such as an OrderedDict, whose repr would only name its functions
            self._watch_contents(value)
            items = tuple(value.items() if isinstance(value, dict) else value)
            return self._describe((kind, items, getattr(value, "default_factory", None))) + self._attributes(value)
        if kind is tl.tuple:
            return self._describe(tuple(value.values))
        if kind.__module__ == "numpy" and hasattr(value, "tobytes"):
            return self._describe((str(value.dtype), value.shape, value.tobytes()))
        if _is_library(kind.__module__) and kind is not types.SimpleNamespace:
            if isinstance(value, types.BuiltinFunctionType):
                return f"{value.__module__}.{value.__qualname__}"
            if (
                " at 0x" in (text := repr(value))
                or "..." in text
                or "JITFunction" in text
                or hasattr(value, "data_ptr")
            ):
                raise Indescribable(f"a {kind.__name__}")
            return text
        if any(base is not object and base.__module__ == "builtins" for base in kind.__mro__):
            raise Indescribable(f"a {kind.__name__}")  # its value is not in its attributes
        slots = [name for base in kind.__mro__ for name, each in vars(base).items() if inspect.ismemberdescriptor(each)]
        names = sorted(name for name in {*getattr(value, "__dict__", ()), *slots} if hasattr(value, name))
        fields = ", ".join(f"{name}={self._describe(self._watch(value, name))}" for name in names)
        return f"{self._describe(kind)}({fields})"

    def _definition(self, value: Any) -> str:
        """A function or a class. It has parts of its own, and elsewhere stands as a label."""
        if id(value) in self._labels:
            return self._labels[id(value)][0]
        python = value.fn if isinstance(value, JITCallable) else value
        home = python.__module__ if isinstance(python, type) else python.__globals__.get("__name__")
        # Only the helpers that come with Triton go by their names, which hold from one release to the next.
        by_content = isinstance(value, JITFunction) and (value is self._root or not str(home).startswith("triton."))
        if _is_library(home) and not by_content and not getattr(value, "__triton_aggregate__", False):
            # `home` may be that of a decorator, as it is for both tl.exp and libdevice.exp.
            return f"{python.__module__}.{python.__qualname__}{self._wrapped_by(python)}"
        namesakes = sum(label.partition("#")[0] == python.__name__ for label, _ in self._labels.values())
        label = f"{python.__name__}#{namesakes + 1}" if namesakes else python.__name__
        self._labels[id(value)] = label, value
        if isinstance(value, JITFunction):
            self._jit_function(value, label)
        elif isinstance(value, type):
            self._class(value, label)
        else:
            self._python_function(python, label)
        return label

    def _wrapped_by(self, value: Any) -> str:
        """The user's code inside a library's decorator, such as Triton's @builtin."""
        held = [self._watch(cell, "cell_contents") for cell in _filled_cells(value).values()]
        own = [each for each in held if callable(each) and not _is_library(getattr(each, "__module__", "builtins"))]
        own = [each for each in own if not _is_generated(each)]
        return self._describe(tuple(own)) if own else ""

    def _jit_function(self, function: Any, label: str) -> None:
        source = self._watch(function, "_src")
        self.parts[f"the source of {label}"] = _digest(source)
        flags = [
            (each.is_constexpr, each.annotation_type, each.do_not_specialize, each.do_not_specialize_on_alignment)
            for each in function.params
        ]
        decorator = bool(function.noinline), function.is_gluon()
        self.parts[f"the annotations or decorator of {label}"] = _digest(repr((flags, decorator)))
        self._note(f"the defaults of {label}", (function.fn.__defaults__, function.fn.__kwdefaults__))
        chains, assigned = _names_in(source)
        self._globals(function.fn, label, chains, assigned)

    def _python_function(self, function: types.FunctionType, label: str) -> None:
        code = function.__code__
        try:
            source = inspect.getsource(code)
        except OSError:
            raise Indescribable(f"{label}, whose source is not to be found") from None
        if code.co_name == "<lambda>":  # its line may hold others
            source += repr([(each.opname, each.argrepr) for each in dis.get_instructions(code)])
        self.parts[f"the source of {label}"] = _digest(source)
        self._note(f"the defaults of {label}", (function.__defaults__, function.__kwdefaults__))
        if attributes := self._attributes(function):
            self.parts[f"the attributes of {label}"] = _digest(attributes)
        chains = tuple(sorted(set(_chains_in(code))))
        if ("import", "os") in chains:
            raise Indescribable(f"the environment, which {label} may read through the os that it imports")
        self._globals(function, label, chains, frozenset())

    def _class(self, kind: type, label: str) -> None:
        self._note(f"the bases of {label}", kind.__bases__)
        self._note(f"the fields of {label}", tuple(getattr(kind, "_fields", None) or inspect.get_annotations(kind)))
        # Some Pythons keep an enum's members behind descriptors.
        members: Any = kind.__members__ if issubclass(kind, enum.Enum) else {}
        for name, value in sorted({**vars(kind), **members}.items()):
            if self._is_written(name, getattr(value, "__func__", value)):
                self._note(f"{label}.{name}", value)
                # A class method is bound anew each time, and an enum's member cannot be replaced.
                if getattr(kind, name, ABSENT) is value and name not in members:
                    self._watch(kind, name)
        for name, member in members.items():
            if attributes := self._attributes(member):
                self.parts[f"the attributes of {label}.{name}"] = _digest(attributes)

    def _is_written(self, name: str, member: object) -> bool:
        """Whether a class's member is the user's, and not what Python or a decorator added."""
        if isinstance(member, types.FunctionType):
            if _is_generated(member):
                return False
            return not _is_library(member.__globals__.get("__name__")) or bool(self._wrapped_by(member))
        if name.startswith("_") and name.endswith("_"):
            return isinstance(member, JITCallable)
        return type(member).__name__ not in _BOOKKEEPING

    def _globals(self, function: Any, label: str, chains: tuple[Chain, ...], assigned: frozenset[str]) -> None:
        cells = _filled_cells(function)
        for first, *rest in chains:
            if first in cells:
                owner, key, value = cells[first], "cell_contents", cells[first].cell_contents
            elif first in function.__globals__:
                owner, key, value = function.__globals__, first, function.__globals__[first]
            else:
                continue
            # Triton takes a name from the globals until it is assigned, but only some kinds of value.
            if first in assigned and not _triton_may_read(value):
                continue
            self._follow(self._watch(owner, key), [first], rest, label)

    def _follow(self, value: Any, path: list[str], rest: list[str], label: str) -> None:
        """Of a module, only the attribute that is read counts."""
        while isinstance(value, types.ModuleType) and rest:
            module, name, rest = value, rest[0], rest[1:]
            if module.__name__ == "os":
                raise Indescribable(f"the environment, which {label} reads through os.{name}")
            if module.__name__ == "torch" and name.startswith(("get_", "is_", "are_")):
                raise Indescribable(f"torch's settings, which {label} may read through torch.{name}")
            value = getattr(module, name, ABSENT) if _is_library(module.__name__) else self._watch(vars(module), name)
            if value is ABSENT:
                value = getattr(module, name, ABSENT)
            if _is_library(module.__name__) and _is_unpatched(name, value):
                self.parts[f"'{'.'.join(path)}' in {label}"] = module.__name__
                if not isinstance(value, types.ModuleType):
                    return
            path = [*path, name]
        if value is os.getenv or value is os.environ:
            raise Indescribable(f"the environment, which {label} reads through {'.'.join(path)}")
        self._note(f"'{'.'.join(path)}' in {label}", "absent" if value is ABSENT else value)

    def _note(self, subject: str, value: object) -> None:
        text = self._describe(value)
        self.parts[subject] = text if len(text) <= _LONGEST_TEXT else _digest(text)


def spell(value: Any, watched: list[Watch] | None = None) -> str:
    """A constant as a signature writes it, or a digest if it has no literal. `watched` gets what that depends on."""
    kind = type(value)
    if kind in _LITERALS:
        return repr(value)
    if kind is tl.constexpr:
        return spell(value.value, watched)
    if kind is tl.dtype:
        return _spell_dtype(value)
    if kind is tuple:
        return f"({', '.join(spell(item, watched) for item in value)}{',' if len(value) == 1 else ''})"
    if kind.__module__ == "numpy" and getattr(value, "shape", None) == ():
        return spell(value.item())
    found = Fingerprint(value)
    if watched is not None:
        watched += found.watched
    if not found.parts:  # it is all Triton's, such as a Gluon layout
        return found.text
    return f"{found.text[:_LONGEST_TEXT]} {_digest(repr((found.text, sorted(found.parts.items()))))}"


def difference(built: dict[str, str], found: dict[str, str]) -> str:
    """The first way in which two fingerprints' parts differ."""
    subject = next(each for each in (*found, *built) if built.get(each) != found.get(each))
    was, now = built.get(subject, "absent"), found.get(subject, "absent")
    if "#" in (was[0], now[0]):
        return f"{subject} has changed since the build"
    return f"{subject} is {now}, and was {was} in the build"


def _digest(text: str) -> str:
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _spell_dtype(dtype: Any) -> str:
    return f"tl.{dtype.codegen_name()}"


def _is_library(module: object) -> bool:
    """Whether that module is taken on trust. A user's own chunk.py or code.py is not, whatever Python calls its own."""
    package = str(module).partition(".")[0]
    if package in _PACKAGES or package not in sys.stdlib_module_names or package == "__main__":
        return package in _PACKAGES
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    is_standard = not file.endswith(".py") or (file.startswith(_STANDARD_LIBRARY) and "-packages" + os.sep not in file)
    return is_standard and package in sys.modules


def _is_generated(value: object) -> bool:
    """As by @dataclass."""
    return isinstance(value, types.FunctionType) and value.__code__.co_filename == "<string>"


def _is_unpatched(name: str, value: object) -> bool:
    """Whether a library's attribute is its own. Where it is defined, and whether at all, depends on the release."""
    if value is ABSENT or isinstance(value, types.ModuleType):
        return value is ABSENT or _is_library(getattr(value, "__name__", None))
    if isinstance(value, JITCallable | types.FunctionType):
        function: Any = getattr(value, "fn", value)
        own = _is_library(function.__module__) and _is_library(function.__globals__.get("__name__"))
        return own and function.__name__ == name
    return isinstance(value, type) and _is_library(value.__module__)


def _triton_may_read(value: object) -> bool:
    return isinstance(value, tl.constexpr | tl.dtype | JITCallable | types.ModuleType)


def _filled_cells(function: Any) -> dict[str, types.CellType]:
    if not isinstance(function, types.FunctionType):
        return {}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell for name, cell in cells if cell != types.CellType()}


@functools.lru_cache(maxsize=1024)
def _names_in(source: str) -> tuple[tuple[Chain, ...], frozenset[str]]:
    """The outside names that a jit function may read, and the names that it assigns.

    Python's compiler says which names the body uses, and the text says what follows them. Walking a syntax tree would
    take most of the time of a first launch.
    """
    module = compile(source, "<kernel>", "exec", dont_inherit=True, optimize=0)
    codes = [each for each in module.co_consts if isinstance(each, types.CodeType)][-1:]
    parameters = set(codes[0].co_varnames[: codes[0].co_argcount])
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    assigned = {name for code in codes for name in (*code.co_varnames, *code.co_cellvars)} - parameters
    used = (assigned | {name for code in codes for name in code.co_names}) - parameters
    text = unicodedata.normalize("NFKC", _COMMENT_OR_DOCSTRING.sub("", source))  # as Python reads names
    chains = {tuple(re.findall(r"\w+", dotted)) for dotted in set(_DOTTED_NAME.findall(text))}
    return tuple(sorted(chain for chain in chains if chain[0] in used)), frozenset(assigned)


def _chains_in(code: types.CodeType) -> Iterator[Chain]:
    """The outside names that a Python function reads, and ("import", package) for each that it imports."""
    chain: Chain = ()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield "import", instruction.argval.partition(".")[0]
        if chain and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain = (*chain, instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            if chain:
                yield chain
            chain = (instruction.argval,) if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else ()
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _chains_in(constant)
