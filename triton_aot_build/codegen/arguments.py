"""A kernel's arguments as C has them: in the prototype, and in the array that the runtime reads."""

from dataclasses import dataclass

from ..model.manifest import Argument, Interface
from ..spec import dtypes
from ..spec.c_names import parameter_names
from ..spec.signature import Runtime

_CHOICE_TYPES = {
    "bool": ("bool ", "i"),
    "i32": ("int32_t ", "i"),
    "fp64": ("double ", "d"),
    "str": ("const char *", "p"),
    "dtype": ("triton_aot_dtype ", "i"),
}
_NARROW_FLOATS = ("fp16", "bf16")


@dataclass(frozen=True)
class CArgument:
    declared: Argument
    entry: Runtime | None  # None for a choice
    name: str
    c_type: str  # ready for the name to follow
    index: int  # in the array of values
    selector_index: int  # of the value that picks the case
    read: str  # how an expression reads it
    stores: tuple[str, ...]  # the statements that fill the array

    @property
    def rank(self) -> int:
        return len(self.entry.block) if self.entry else 0


def c_arguments(interface: Interface) -> tuple[list[CArgument], int]:
    """A kernel's C arguments, and the length of the runtime's array.

    The array's tail holds values that the kernel is not given.
    """
    arguments = []
    length = len(interface.arguments)
    names = parameter_names(argument.name for argument in interface.arguments)
    for index, (argument, name) in enumerate(zip(interface.arguments, names, strict=True)):
        entry = argument.entry
        c_type, field = _CHOICE_TYPES[argument.type] if entry is None else _type_and_field(entry)
        value, selector_index, read, extras = name, index, f"env->args[{index}].{field}", []
        if entry and entry.kind == "scalar" and argument.optional:
            c_type, value, selector_index = f"const {c_type}*", f"({name} ? *{name} : 0)", length
            extras.append(f"args[{length}].p = {name};")
            length += 1
        if entry and entry.kind == "scalar" and entry.element in _NARROW_FLOATS:
            extras.append(f"args[{length}].f = {value};")
            read, field, value = f"env->args[{length}].f", "u", f"taot_to_{entry.element}({value})"
            length += 1
        elif field == "u":
            read = f"taot_unsigned(env, {read})"
        stores = (*extras, f"args[{index}].{field} = {value};")
        arguments.append(CArgument(argument, entry, name, c_type, index, selector_index, read, stores))
    return arguments, length


def _type_and_field(entry: Runtime) -> tuple[str, str]:
    if entry.kind == "descriptor":
        return "const triton_aot_tensor *", "p"
    if entry.kind == "pointer":
        qualifier = "const " if entry.const else ""
        return f"{qualifier}{(entry.dtype and entry.dtype.c_type) or 'void'} *", "p"
    dtype = dtypes.BY_NAME[entry.element]
    field = {"fp64": "d", "u64": "u"}.get(dtype.name, "f" if dtype.is_float else "i")
    return f"{dtype.c_type or 'float'} ", field
