"""The files that make up a library: its header, its tables and entry points, and its copy of the runtime."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from pathlib import Path

import jinja2

from ..model.manifest import FunctionInterface, Interface, Manifest
from ..spec.declaration import about_kernel
from ..spec.function_declaration import about_function
from ..support.locations import RUNTIME_DIR
from . import c_text, cpp_header, documentation, function_documentation
from .arguments import CArgument, c_arguments
from .functions import FunctionCode, Prototypes
from .tables import KernelTables


def header_name(prefix: str) -> str:
    return f"{prefix}.triton.h"


def header(prefix: str, interfaces: Sequence[Interface], functions: Sequence[FunctionInterface] = ()) -> str:
    kernels = []
    for interface in interfaces:
        with about_kernel(interface.name):
            symbol, (arguments, _) = f"{prefix}_{interface.name}", c_arguments(interface)
            kernels.append(
                {
                    "name": interface.name,
                    "symbol": symbol,
                    "parameters": _parameters(interface, arguments),
                    "launch_doc": documentation.of_launch(interface, arguments, symbol),
                    "algo_doc": documentation.of_algos(interface.algos, symbol),
                    "tune_doc": documentation.of_tune(interface, symbol),
                }
            )
    shared_types = (RUNTIME_DIR / "include" / "triton_aot_types.h").read_text()
    declared = [_function_in_header(prefix, function) for function in functions]
    return render(
        "header.h.j2",
        prefix=prefix,
        kernels=kernels,
        functions=declared,
        shared_types=shared_types,
        hidden_macros=_parameter_names(interfaces, functions),
    )


def headers(prefix: str, kernels: Sequence[Interface], functions: Sequence[FunctionInterface]) -> dict[str, str]:
    """The C header and the C++ header, by their file names."""
    wrappers = cpp_header.wrappers_of(prefix, kernels, functions)
    namespace = cpp_header.identifier(prefix)
    # With no prefix, a kernel that is called `min` or `index` may meet a macro too.
    names = {namespace, *(cpp_header.identifier(each.name) for each in (*kernels, *(f.call for f in functions)))}
    typed = render(
        "header.hpp.j2",
        prefix=prefix,
        namespace=namespace,
        wrappers=wrappers,
        hidden_macros=sorted(names.union(_parameter_names(kernels, functions)) - {"defined"}),
        pointers=(RUNTIME_DIR / "include" / "triton_aot_pointers.hpp").read_text(),
    )
    return {header_name(prefix): header(prefix, kernels, functions), f"{header_name(prefix)}pp": typed}


def headers_of(manifest: Manifest) -> dict[str, str]:
    kernels, functions = [each.interface for each in manifest.kernels], [each.interface for each in manifest.functions]
    return headers(manifest.prefix, kernels, functions)


def _parameter_names(kernels: Sequence[Interface], functions: Sequence[FunctionInterface]) -> list[str]:
    interfaces = [*kernels, *(function.call for function in functions)]
    return sorted({each.name for interface in interfaces for each in c_arguments(interface)[0]} - {"defined"})


def _function_in_header(prefix: str, interface: FunctionInterface) -> dict[str, object]:
    name = interface.call.name
    with about_function(name):
        symbol, shapes_symbol, prototypes = f"{prefix}_{name}", f"{prefix}_aot_shapes_{name}", Prototypes.of(interface)
        return {
            "symbol": symbol,
            "shapes_symbol": shapes_symbol,
            "prototypes": prototypes,
            "call_doc": function_documentation.of_call(interface, prototypes, shapes_symbol),
            "tune_doc": function_documentation.of_tune(symbol),
            "shapes_doc": function_documentation.of_shapes(prototypes, symbol),
        }


def kernels_source(manifest: Manifest, exported: bool, images_path: str, images_digest: str) -> str:
    """The text of kernels.c: tables and entry points. `images_path` is as the assembler will look for it."""
    return render("kernels.c.j2", **kernels_values(manifest, exported, images_path, images_digest))


def kernels_values(manifest: Manifest, exported: bool, images_path: str, images_digest: str) -> dict[str, object]:
    """What kernels.c.j2 needs, and so any template that includes or extends it."""
    kernels = []
    for number, kernel in enumerate(manifest.kernels):
        with about_kernel(kernel.interface.name):
            kernels.append(KernelTables(manifest.prefix, number, kernel, manifest.extents))
    functions, numbers = [], count(len(kernels))
    recorded = [KernelTables(manifest.prefix, next(numbers), each, manifest.extents) for each in manifest.recorded]
    for function in manifest.functions:
        with about_function(function.interface.call.name):
            functions.append(FunctionCode(manifest.prefix, numbers, function, manifest.extents))
    return {
        "prefix": manifest.prefix,
        "kernels": kernels,
        "functions": functions,
        # These have tables, and no entry points.
        "private_kernels": recorded
        + [each for function in functions for each in (*function.kernels, function.dispatch)],
        "visibility": "default" if exported else "hidden",
        "include_images": c_text.incbin(images_path),
        "images_digest": images_digest,
        "parameters": _parameters,
    }


def runtime_source(
    prefix: str,
    vendor: str,
    kernels: Sequence[Interface],
    functions: bool = False,
    python_module: bool = False,
    inlined: str = "",
) -> str:
    """The text of runtime.c. `inlined` is the runtime's text, for a file that must stand alone."""
    uses = {
        "DESCRIPTORS": any(argument.rank for kernel in kernels for argument in c_arguments(kernel)[0]),
        "ESTIMATES": any(kernel.select == "estimate" for kernel in kernels),
    }
    has_other_kernels = functions or python_module
    unused = [feature for feature, used in uses.items() if not used and not has_other_kernels]
    values = {"functions": functions, "python_module": python_module, "inlined": inlined, "unused": unused}
    return render("runtime.c.j2", prefix=prefix, vendor=vendor, **values)


def runtime_files() -> dict[str, bytes]:
    """The content of each of the runtime's C files, by its path under runtime/."""
    paths = sorted(RUNTIME_DIR.rglob("*.[ch]"))
    return {str(path.relative_to(RUNTIME_DIR)): path.read_bytes() for path in paths}


def _parameters(interface: Interface, arguments: Sequence[CArgument]) -> str:
    grid = [] if interface.grid else ["triton_aot_grid grid"]
    return ", ".join(["void *stream", *grid, *(argument.c_type + argument.name for argument in arguments)])


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": c_text.comment,
        "c_string": c_text.string,
        "initializer": c_text.initializer,
    }
    return environment
