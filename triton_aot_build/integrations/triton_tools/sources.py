"""The headers and sources that `compile` and `link` write."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...codegen.arguments import CArgument
from ...codegen.sources import render
from ...support.locations import RUNTIME_DIR
from .naming import VENDORS
from .variant import Parameter, Variant


@dataclass(frozen=True)
class Algo:
    symbol: str
    variants: list[Variant]  # the most hinted first

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.variants[0].parameters

    def call_of(self, variant: Variant) -> tuple[list[str], list[Parameter]]:
        """The tests that pick a variant, and what it is passed."""
        hints = [(ours, its.hint) for ours, its in zip(self.parameters, variant.parameters, strict=True)]
        tests = [f"{p.name} == 1" if hint == "1" else f"(uintptr_t){p.name} % 16 == 0" for p, hint in hints if hint]
        return tests, [parameter for parameter, hint in hints if hint != "1"]


def parameter_of(argument: CArgument, vendor: str, under_2gb: bool) -> Parameter:
    """An argument as Triton's tools declare it: every float is a double, and programs written for them pass one."""
    assert argument.entry is not None
    c_type = {"float ": "double ", "bool ": "int8_t "}.get(argument.c_type, argument.c_type)
    if argument.entry.kind == "pointer":
        c_type = f"{VENDORS[vendor].pointer} "
    declared = argument.declared
    whole_type = declared.type
    if under_2gb:
        whole_type += ":2gb"
    if declared.optional:
        whole_type += "|None"
    return Parameter(argument.name, c_type, whole_type, str(declared.promise or ""))


def variant_header(variant: Variant) -> str:
    return _fill("variant.h.j2", [variant], variant=variant)


def variant_source(
    variant: Variant, arguments: Sequence[CArgument], axes: Sequence[str], prefix: str, kernel: str, library: str
) -> str:
    """The C file of one variant. `library` is the C of a library with that prefix and that one kernel."""
    mentioned = set(re.findall(r"\w+", " ".join(axes)))
    passed, grid_parameters = [], {}
    for argument, parameter in zip(arguments, variant.parameters, strict=True):
        value = "1" if parameter.hint == "1" else parameter.name
        as_integer = "(uintptr_t)" if parameter.type.startswith("*") else ""
        passed.append(f"({argument.c_type.strip()}){as_integer}{value}")
        # Signed integers are widened, so that a product of two cannot wrap on its way to the check.
        for name in mentioned & {argument.declared.name, parameter.name}:
            grid_parameters[name] = re.sub(r"^int\d+_t", "int64_t", parameter.c_type), value
    return _fill(
        "variant.c.j2",
        [variant],
        variant=variant,
        axes=axes,
        grid_parameters=sorted(grid_parameters.items()),
        passed=passed,
        prefix=prefix,
        kernel=kernel,
        library=library,
    )


def linked_files(kernels: dict[str, list[Algo]], prefix: str) -> tuple[str, str]:
    """The header and the source that `link` writes."""
    variants = [variant for algos in kernels.values() for algo in algos for variant in algo.variants]
    header = _fill("linked.h.j2", variants, kernels=kernels, prefix=prefix)
    return header, _fill("linked.c.j2", variants, kernels=kernels, prefix=prefix, header=header)


def _fill(template: str, variants: Sequence[Variant], **values: object) -> str:
    vendor = VENDORS[variants[0].vendor]
    has_descriptors = any("triton_aot_" in each.c_type for variant in variants for each in variant.parameters)
    return render(
        f"triton_tools/{template}",
        vendor=vendor,
        shared_types=(RUNTIME_DIR / "include" / "triton_aot_types.h").read_text() if has_descriptors else "",
        declared=lambda parameters: ", ".join([f"{vendor.stream} stream", *(p.c_type + p.name for p in parameters)]),
        named=lambda parameters: ", ".join(["stream", *(parameter.name for parameter in parameters)]),
        **values,
    )
