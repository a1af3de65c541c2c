"""What makes a library a Python extension: tables and entry points in C, and a type stub."""

import inspect
import keyword
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..model.manifest import FunctionInterface, FunctionManifest, Interface, KernelManifest, Manifest
from ..spec import dtypes
from ..spec.declaration import about_kernel
from ..spec.function_declaration import about_function
from ..support.errors import BuildError
from . import c_text, torch_operators
from .arguments import CArgument, c_arguments
from .python_functions import PythonFunction
from .python_parameters import Node, parameters_of, value_if_unused
from .serving import serving_values
from .sources import kernels_values, render

# The stub's annotations could not be written if a function hid one of these.
_TAKEN_NAMES = ("ArrayTypeError", "Error", "RuntimeError", "bool", "float", "int", "object", "str", "tuple")


@dataclass(frozen=True)
class _Function:
    name: str
    algo: str  # in C
    positional: tuple[Node, ...]
    keywords: tuple[Node, ...]
    doc: str
    selects: bool = False  # it returns the algo, and launches nothing

    def signature(self, annotated: bool) -> str:
        positional = [f"{node.name}: {node.annotation}" if annotated else node.name for node in self.positional]
        keywords = [
            f"{node.name}: {node.annotation} = None" if annotated else f"{node.name}=None" for node in self.keywords
        ]
        return f"{self.name}({', '.join([*positional, '*', *keywords])})"

    @property
    def c_doc(self) -> str:
        """The function's docstring, headed by its signature. CPython reads the signature from there, if it is ASCII."""
        signature = self.signature(annotated=False)
        return signature + ("\n--\n\n" if signature.isascii() else "\n\n") + self.doc


class _Kernel:
    def __init__(self, interface: Interface) -> None:
        parameters = parameters_of(interface)
        self.name = name = interface.name
        self.nodes = [
            node for top in (*parameters.positional, parameters.algo, *parameters.keywords) for node in top.walk()
        ]
        self.num_values = len(interface.arguments)
        leading = ["stream"] if interface.grid else ["stream", "grid"]
        self.passed = [*leading, *map(_passed, c_arguments(interface)[0]), "algo"]
        described = "\n".join(f"{node.name}: {node.note}" for node in (*parameters.positional, *parameters.keywords))
        grid = f" Grid: {interface.grid}." if interface.grid else ""
        refusal = "" if interface.interchangeable else f"Its algos are not interchangeable: call {name}_algo."
        paragraphs = [inspect.cleandoc(interface.doc), f"Queues the kernel.{grid}", refusal, described]
        algos = "".join(f"\n{number}: {text}" for number, text in enumerate(interface.algos) if text)
        tuning = (
            f"Times the algos, so that later calls of {name} like this one use the best. For a new key it runs the\n"
            "kernel many times: for an array that it updates in place and SIZES lacks, pass one that you can spare."
        )
        self.functions = [
            _Function(pattern.format(name), algo, (*parameters.positional, *more), parameters.keywords, doc)
            for pattern, algo, more, doc in (
                ("{}", "TAOT_ANY_ALGO", (), "\n\n".join(filter(None, paragraphs))),
                ("{}_algo", "0", (parameters.algo,), f"As {name}, with the algo that you name.{algos}"),
                ("{}_tune", "TAOT_TUNE", (), tuning),
                ("aot_retune_{}", "TAOT_RETUNE", (), f"As {name}_tune, but times the algos even if the key is known."),
            )
        ]
        selecting = f"Returns the algo that {name} would run, or raises its error. It launches nothing."
        self.functions.append(replace(self.functions[0], name=f"aot_select_{name}", doc=selecting, selects=True))

    def rows(self, built: KernelManifest) -> list[str]:
        def if_unused(node: Node) -> int:
            spare = value_if_unused(built, built.interface.arguments[node.index].name) if node.kind == "dtype" else None
            return dtypes.ALL.index(spare) if spare else -1

        return [_row(node, if_unused(node)) for node in self.nodes]

    def positions(self, function: _Function) -> list[int]:
        return [self.nodes.index(node) for node in (*function.positional, *function.keywords)]


class _HostFunction:
    """What triton_add_function declared."""

    def __init__(self, interface: FunctionInterface) -> None:
        self.binding = binding = PythonFunction(interface)
        self.passed = ["stream", *map(_passed, binding.arguments.values())]
        self.positions = [binding.nodes.index(node) for node in (*binding.positional, *binding.keywords)]
        results = ["_typing.Any"] * len(interface.results)
        self.returns = f"tuple[{', '.join(results)}]" if len(results) > 1 else results[0] if results else "None"
        tuning = f"As {binding.name}, but first times each of its kernels that is not yet tuned for these sizes."
        self.functions = [
            _Function(binding.name, "TAOT_ANY_ALGO", binding.positional, binding.keywords, binding.doc),
            _Function(f"{binding.name}_tune", "TAOT_TUNE", binding.positional, binding.keywords, tuning),
        ]

    def rows(self, built: FunctionManifest) -> list[str]:
        return [_row(node, self.binding.if_unused(node, built)) for node in self.binding.nodes]


def check_names(module: str, kernels: Sequence[str], functions: Sequence[str] = ()) -> None:
    if not (module.isascii() and module.isidentifier()) or keyword.iskeyword(module):
        raise BuildError(f"Python cannot import a module named '{module}'.", "Name the target as the module.")
    taken = (*_TAKEN_NAMES, "ArrayLayoutError") if functions else _TAKEN_NAMES
    for name in (*kernels, *functions):
        if not name.isidentifier() or keyword.iskeyword(name) or name in taken or name.startswith("__"):
            kind = "kernel" if name in kernels else "function"
            raise BuildError(
                f"a Python module cannot have a {kind} named '{name}'.",
                f"Declare it under another name, as in triton_add_{kind}(my_{name} {kind.upper()} {name} ...).",
            )


def kernels_source(manifest: Manifest, images_path: str, images_digest: str) -> str:
    """The C of a Python module: the library's kernels.c, followed by the module's tables and entry points."""
    interfaces = [kernel.interface for kernel in manifest.kernels]
    functions = _functions([function.interface for function in manifest.functions])
    calls = [each.interface for each in manifest.all_kernels()] + [each.interface.call for each in manifest.functions]
    names = {each.name for interface in calls for each in c_arguments(interface)[0]}
    bindings = zip((function.binding for function in functions), manifest.functions, strict=True)
    return render(
        "python_module.c.j2",
        **kernels_values(manifest, False, images_path, images_digest),
        **serving_values(manifest),
        module=manifest.target,
        parameter_names=sorted(names - {"defined"}),
        python_kernels=_kernels(interfaces),
        built=manifest.kernels,
        python_functions=functions,
        built_functions=manifest.functions,
        torch_operators=torch_operators.descriptions(manifest.prefix, list(bindings)),
    )


def type_stub(interfaces: Sequence[Interface], functions: Sequence[FunctionInterface] = ()) -> str:
    kernels = _kernels(interfaces)
    return render("python_module.pyi.j2", kernels=kernels, functions=_functions(functions), docstring=_docstring)


def _kernels(interfaces: Sequence[Interface]) -> list[_Kernel]:
    kernels = []
    for interface in interfaces:
        with about_kernel(interface.name):
            kernels.append(_Kernel(interface))
    return kernels


def _functions(interfaces: Sequence[FunctionInterface]) -> list[_HostFunction]:
    functions = []
    for interface in interfaces:
        with about_function(interface.call.name):
            functions.append(_HostFunction(interface))
    return functions


def _row(node: Node, if_unused: int) -> str:
    mask = sum({1 << dtypes.ALL.index(dtype) for dtype in node.dtypes})
    kind, count = f"TAOT_PY_{node.kind.upper()}", node.rank or len(node.items)
    name = c_text.string(node.name)
    return c_text.initializer(
        (name, kind, node.index, count, hex(mask), node.variable, node.optional, node.const, if_unused)
    )


def _passed(argument: CArgument) -> str:
    """How the C function is given a value that the Python runtime has read."""
    c_type = argument.c_type.strip()
    field = "p" if c_type.endswith("*") else {"float": "f", "double": "d", "uint64_t": "u"}.get(c_type, "i")
    return f"({c_type})values[{argument.index}].{field}"


def _docstring(text: str) -> str:
    lines = [line.encode("unicode_escape").decode().replace('"', '\\"') for line in text.splitlines()]
    body = "\n".join(f"    {line}" if line else "" for line in lines).lstrip()
    return f'"""{body}\n    """' if len(lines) > 1 else f'"""{body}"""'
