"""The names that a kernel's expressions may use, and what is left for C to evaluate."""

import ast
import re
from collections.abc import Iterable, Mapping

from ..model.manifest import Interface
from ..spec import dtypes, expressions
from ..spec.archs import Arch
from ..spec.constants import Constant
from ..spec.signature import Runtime
from ..support.errors import BuildError, choose_from, shorten


def with_items(name: str, value: Constant) -> dict[str, Constant]:
    """A constant, and each item of a tuple under its own path."""
    known = {name: value}
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            known |= with_items(f"{name}[{index}]", item) | with_items(f"{name}[{index - len(value)}]", item)
    return known


class Scope:
    def __init__(self, interface: Interface, own_names: Iterable[str], arch: Arch) -> None:
        """`own_names` are the kernel's parameters, choices and options; they hide the built-in names."""
        self._own = dict.fromkeys([*own_names, *(argument.name for argument in interface.arguments)])
        built_in: dict[str, Constant] = {"arch": arch.value, **dtypes.BY_NAME}
        self.built_in = {name: value for name, value in built_in.items() if name not in self._own}
        self._numbers = {name: "int" for name in ("num_sms", "occupancy") if name not in self._own}
        self._addresses: set[str] = set()
        for argument in interface.arguments:
            if entry := argument.entry:
                self._add_argument(argument.name, entry)

    def _add_argument(self, name: str, entry: Runtime) -> None:
        if entry.kind == "scalar":
            self._numbers[name] = "float" if entry.dtype and entry.dtype.is_float else "int"
        else:
            self._addresses.add(name)
        if entry.kind == "pointer":
            self._numbers[f"{name}.data_ptr()"] = "int"
        rank = len(entry.block)
        for field in ("shape", "strides"):
            self._numbers |= {f"{name}.{field}[{dim}]": "int" for dim in range(-rank, rank)}

    def absent(self, name: str) -> dict[str, Constant]:
        """What is known when an optional argument is None: a descriptor then has no shape to read."""
        return dict.fromkeys([name, *(field for field in self._numbers if field.startswith(f"{name}."))])

    @property
    def names(self) -> Mapping[str, object]:
        return {**self._own, **self._numbers, **self.built_in}

    def check_names(self, expression: ast.expr, in_grid: bool = False) -> None:
        """Before folding, so that a mistake shows even in a branch that no variant takes."""
        for name in expressions.names_in(expression):
            if name == "occupancy" and name not in self._own and not in_grid:
                raise BuildError("'occupancy' is known only once a variant is picked.", "Use it in GRID alone.")
            if name not in self.names and re.sub(r"(\[-?\d+\])*(\.dtype|\.data_ptr\(\))?$", "", name) not in self._own:
                raise self._unknown(name)

    def check_run_time(self, node: ast.expr, compared: bool = False) -> None:
        """C evaluates integers, and compares floats."""
        text = shorten(ast.unparse(node))
        if isinstance(node, ast.Name) and node.id not in self._numbers:
            if node.id in self._addresses:
                raise BuildError(
                    f"'{text}' is not a number.",
                    f"A pointer can only be tested, as in '{text} is None' or '{text}.data_ptr() % 16 == 0'.",
                )
            raise self._unknown(node.id)
        if isinstance(node, ast.Name | ast.Constant):
            value = getattr(node, "value", 0)
            is_float = isinstance(value, float) or self._numbers.get(getattr(node, "id", "")) == "float"
            if is_float and not compared:
                raise BuildError(f"'{text}' is a float.", "Arithmetic is on integers; a float can only be compared.")
            if not is_float and not (isinstance(value, int) and value in expressions.INT64):
                raise BuildError(
                    f"{text} is used where a 64-bit integer is needed.", "Correct it, or test for it first."
                )
            return
        literals = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
        if not any(expressions.names_in(node)) and not all(isinstance(value, int) for value in literals):
            raise BuildError(f"'{text}' cannot be evaluated.", "Its operands have the wrong types.")
        for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.check_run_time(child, compared=isinstance(node, ast.Compare))

    def _unknown(self, name: str) -> BuildError:
        if name in self._own:
            return BuildError(f"'{name}' has no value at this point.", "A heuristic can use only those before it.")
        if name.partition(".")[0] in self._addresses:
            return BuildError(f"C does not know '{name}'.", "Pass it with EXTRA_ARGS.")
        known = [known for known in self.names if known not in dtypes.BY_NAME and not re.search(r"\[-|\(", known)]
        fix = choose_from(name, known, "Names") + "\nEXTRA_ARGS adds a C argument that the kernel lacks."
        return BuildError(f"unknown name '{name}'.", fix)
