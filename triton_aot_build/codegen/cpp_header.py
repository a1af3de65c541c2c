"""The functions of the C++ header, which checks pointers' element types and deduces type variables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..model.functions import ResultInterface
from ..model.manifest import FunctionInterface, Interface
from ..spec import dtypes
from ..spec.c_names import is_reserved
from ..spec.constants import parse_constant
from ..spec.declaration import about_kernel
from . import documentation, function_documentation
from .arguments import CArgument, c_arguments
from .functions import Prototypes


@dataclass(frozen=True)
class Wrapper:
    name: str
    symbol: str  # the C function
    parameters: Sequence[str]
    passed: Sequence[str]
    doc: str = ""
    template: Sequence[str] = ()


def identifier(name: str) -> str:
    """A name that was legal behind a prefix, made legal without one."""
    if name[0].isdigit():
        return f"kernel_{name}"
    return f"{name}_" if is_reserved(name) or name == "std" else name


def wrappers_of(prefix: str, kernels: Sequence[Interface], functions: Sequence[FunctionInterface]) -> list[Wrapper]:
    wrappers: list[Wrapper] = []

    def add(
        name: str,
        before: Sequence[str],
        arguments: Sequence[CArgument] = (),
        after: Sequence[str] = (),
        doc: str = "",
        results: Sequence[ResultInterface] = (),
    ) -> None:
        result_types = {result.argument: result.types for result in results}
        wrappers.extend(_overloads(name, f"{prefix}_{name}", before, arguments, after, doc, result_types))

    for kernel in kernels:
        name, (arguments, _) = kernel.name, c_arguments(kernel)
        before = ["void *stream"] if kernel.grid else ["void *stream", "triton_aot_grid grid"]
        with about_kernel(name):
            add(name, before, arguments, doc=documentation.of_launch(kernel, arguments, identifier(name)))
        add(f"{name}_algo", before, arguments, ["int algo_id"])
        add(f"{name}_num_algos", [])
        add(f"{name}_tune", before, arguments)
        add(f"aot_retune_{name}", before, arguments)
        add(f"aot_select_{name}", before, arguments, ["int *algo_id"])
        add(f"aot_constant_{name}", ["int algo_id", "const char *name", "int64_t *value"])
    for function in functions:
        name, prototypes = function.call.name, Prototypes.of(function)
        doc = function_documentation.of_call(function, prototypes, f"aot_shapes_{name}")
        add(name, ["void *stream"], prototypes.arguments, doc=doc, results=function.results)
        add(f"{name}_tune", ["void *stream"], prototypes.arguments, results=function.results)
        inputs = [argument for argument in prototypes.arguments if argument not in prototypes.results]
        outputs = [f"triton_aot_tensor *{prototypes.shapes_name}", f"size_t *{prototypes.bytes_name}"]
        add(f"aot_shapes_{name}", [], inputs, outputs)
    add("load", [])
    add("unload", [])
    add("aot_save_tuning", ["const char *path"])
    add("aot_load_tuning", ["const char *path"])
    return wrappers


def _overloads(
    name: str,
    symbol: str,
    before: Sequence[str],
    arguments: Sequence[CArgument],
    after: Sequence[str],
    doc: str,
    result_types: Mapping[str, Sequence[str]],
) -> Iterator[Wrapper]:
    """One with the C function's arguments, and one without the type variables that pointers can show."""
    pointers = [each for each in arguments if each.entry and each.entry.kind == "pointer"]
    variables = {each.declared.name: each for each in arguments if each.declared.type == "dtype"}
    variable_pointers = [each for each in pointers if variables.keys() & set(each.declared.type_variables)]
    for deduced in ([], variable_pointers) if variable_pointers else ([],):
        parameters, passed = list(before), list(map(_name_of, before))
        for argument in arguments:
            shown_by = [each for each in deduced if argument.declared.name in each.declared.type_variables]
            if shown_by:
                built = _bits(map(parse_constant, argument.declared.values))
                users = [each for each in arguments if argument.declared.name in each.declared.type_variables]
                matters = "true" if argument.declared.is_read or users != shown_by else "false"
                passed.append(f"triton_aot::deduce<{built}, {matters}, {', '.join(map(_type_parameter, shown_by))}>()")
            elif argument in deduced:
                parameters.append(f"{_type_parameter(argument)} {argument.name}")
                passed.append(argument.name)
            elif argument in pointers:
                types = () if argument in variable_pointers else result_types.get(argument.declared.name, ())
                parameters.append(f"{_checked(argument, types)} {argument.name}")
                passed.append(f"{argument.name}.address")
            else:
                parameters.append(argument.c_type + argument.name)
                passed.append(argument.name)
        template = [f"class {_type_parameter(each)}" for each in deduced]
        text = "The same, with each type variable deduced from its pointers." if deduced and doc else doc
        yield Wrapper(identifier(name), symbol, [*parameters, *after], [*passed, *map(_name_of, after)], text, template)


def _bits(types: Iterable[object]) -> str:
    return f"{sum(1 << dtypes.ALL.index(each) for each in types):#x}u"


def _checked(pointer: CArgument, result_types: Sequence[str]) -> str:
    if len(result_types) > 1:
        return f"triton_aot::varying_result<{_bits(map(dtypes.find, result_types))}>"
    dtype = pointer.entry.dtype if pointer.entry else None
    expected = f"TRITON_AOT_{dtype.name.upper()}" if dtype else "triton_aot::unknown_dtype"
    return f"triton_aot::pointer<{pointer.c_type.removesuffix(' *')}, {expected}>"


def _type_parameter(pointer: CArgument) -> str:
    return f"triton_aot_pointer{pointer.index}"


def _name_of(parameter: str) -> str:
    return parameter.replace("*", " ").split()[-1]
