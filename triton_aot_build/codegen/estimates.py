"""The cost model of a kernel with SELECT estimate, as C. runtime/estimate.h gives each row's fields."""

import ast
from collections.abc import Sequence

from ..model import estimate
from ..model.manifest import Case, Instance, KernelManifest, Variant
from ..model.work import NUM_PROGRAMS, PROGRAM_ID
from ..spec import expressions
from ..spec.archs import Arch
from ..spec.constants import parse_constant
from ..spec.signature import passed_constants
from . import c_text
from .arguments import CArgument
from .c_expressions import ExpressionWriter
from .table import Table

_PLACES = {
    f"{name}[{axis}]": f"{array}[{axis}]"
    for name, array in ((PROGRAM_ID, "place"), (NUM_PROGRAMS, "grid"))
    for axis in range(3)
}
_OF_THE_CARD = ("env->num_sms", "env->occupancy")
_MOST_CYCLES = (1 << 32) - 1


class _RoundingWriter(ExpressionWriter):
    """Reads each size rounded, and notes how a key would read it."""

    def __init__(self, arguments: Sequence[CArgument]) -> None:
        super().__init__(arguments)
        self.key_terms: set[str] = set()

    def _name(self, name: str) -> str:
        code = _PLACES.get(name) or super()._name(name)
        if name in _PLACES or code in _OF_THE_CARD:
            return code
        if code.endswith((".f", ".d")):
            self.key_terms.add(f"taot_float_bits((float){code})")
            return code
        code = f"taot_round_up({code}, {estimate.SIGNIFICANT_BITS})"
        self.key_terms.add(code)
        return code


class EstimateTables:
    """Its `instances` are in the order of the kernel's."""

    def __init__(self, private: str, kernel: KernelManifest, arguments: Sequence[CArgument]) -> None:
        self.private = private
        self.has_memo = estimate.is_used_by(kernel)
        self.trips: dict[tuple[str, str], str] = {}  # a function's name, by its source and its code
        self.grids: dict[tuple[str, ...], str] = {}  # by the code of its axes
        self.keys: dict[tuple[str, ...], str] = {}  # by its terms
        self.costs = Table(f"{private}costs", "taot_cost")
        self.variants = Table(f"{private}variant_models", "taot_variant_model")
        self.instances = Table(f"{private}instance_models", "taot_instance_model")
        self._exact, self._rounding = ExpressionWriter(arguments), _RoundingWriter(arguments)
        for build in kernel.builds:
            for case in build.cases:
                self._add_case(case, build.arch)

    def _add_case(self, case: Case, arch: Arch) -> None:
        self._rounding.key_terms.clear()
        rows = [self._instance(instance, arch) for instance in case.instances]
        tests = {self._exact.write(check.expression) for instance in case.instances for check in instance.checks}
        terms = tuple(sorted(self._rounding.key_terms | tests))
        key = self.keys.setdefault(terms, f"{self.private}estimate_key{len(self.keys)}")
        self.instances.add([(*row, key) for row in rows])

    def _instance(self, instance: Instance, arch: Arch) -> tuple[str, str]:
        axes = tuple(map(self._rounding.write, instance.grid))
        return (
            self.variants.pointer_to([self._variant(variant, arch) for variant in instance.variants]),
            self.grids.setdefault(axes, f"{self.private}rounded_grid{len(self.grids)}"),
        )

    def _variant(self, variant: Variant, arch: Arch) -> object:
        constants = {name: parse_constant(each.text) for name, each in passed_constants(variant.entries).items()}
        rows = []
        for cost in estimate.costs_of(variant.binary, arch):
            trips = expressions.fold(expressions.parse(cost.trips), constants)
            varies = any(name.startswith(PROGRAM_ID) for name in expressions.names_in(trips))
            cycles = tuple(c_text.integer(min(each, _MOST_CYCLES)) for each in cost.cycles)
            rows.append((self._trips_function(ast.unparse(trips)), varies, cycles))
        return self.costs.share(rows), estimate.most_resident(variant.binary, arch)

    def _trips_function(self, source: str) -> str:
        if source == "1":
            return "NULL"
        return self.trips.setdefault((source, self._rounding.write(source)), f"{self.private}trips{len(self.trips)}")


def estimate_tables(private: str, kernel: KernelManifest, arguments: Sequence[CArgument]) -> EstimateTables | None:
    return EstimateTables(private, kernel, arguments) if estimate.is_wanted_for(kernel) else None
