"""A kernel's manifest as the rows of the runtime's tables. runtime/tables.h gives each row's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..model import manifest
from ..model.manifest import ANY_VALUE, Binary, Build, Case, Check, Extent, Instance, KernelManifest, Slot, Variant
from ..spec import dtypes
from ..spec.constants import parse_constant
from ..spec.dtypes import DType
from ..spec.hints import BITS_PER_ARGUMENT, ONE, bits_of
from ..spec.signature import Entry, Runtime, passed_constants, promises, runtime_arguments
from . import c_text, tuning_tables
from .arguments import CArgument, c_arguments
from .c_expressions import ExpressionWriter
from .estimates import estimate_tables
from .table import Table

_ARGUMENTS_PER_WORD = 64 // BITS_PER_ARGUMENT


@dataclass(frozen=True)
class Function:
    name: str
    source: tuple[str, ...]  # one expression, or one for each axis of a grid
    code: tuple[str, ...]


class KernelTables:
    def __init__(self, prefix: str, number: int, kernel: KernelManifest, extents: Mapping[str, Extent]) -> None:
        self.interface = kernel.interface
        self.symbol = f"{prefix}_{kernel.interface.name}"
        self.private = f"{prefix}_aot_{number}_"
        self.arguments, self.num_values = c_arguments(kernel.interface)
        self.num_algos = len(kernel.interface.algos)
        self.tests: dict[tuple[str, ...], Function] = {}
        self.grids: dict[tuple[str, ...], Function] = {}
        self.pointers: dict[tuple[str, ...], str] = {}  # a function's name, by the addresses that it stores
        self.tables: list[Table] = []
        self._assumed: set[tuple[int, bool]] = set()  # each argument's index, and whether it is assumed to be 1
        self._extents = extents
        self._index = {argument.declared.name: argument.index for argument in self.arguments}
        self._selectors = [argument for argument in self.arguments if argument.declared.values]
        self._writer = ExpressionWriter(self.arguments)
        passed = sum(argument.declared.role == "kernel" for argument in self.arguments)
        self._mask_words = max(1, -(-passed // _ARGUMENTS_PER_WORD))
        self.all_masks = [0] * self._mask_words  # every fact that some variant assumes

        self._integers = self._table("integers", "int64_t")
        self._doubles = self._table("doubles", "double")
        self._strings = self._table("strings", "char *const")
        self._descriptors = self._table("descriptors", "taot_descriptor")
        self._layouts = self._table("layouts", "taot_layout")
        self._binaries = self._table("binaries", "taot_binary")
        self._masks = self._table("masks", "uint64_t")
        self.variants = self._table("variants", "taot_variant")
        self._checks = self._table("checks", "taot_check")
        self._instances = self._table("instances", "taot_instance")
        self._winners = self._table("winners", "int64_t")
        self._cases = self._table("cases", "taot_case")
        self.estimate = estimate_tables(self.private, kernel, self.arguments)
        self._constants = self._table("constants", "taot_constant")
        self.fields = self._kernel_fields(prefix, kernel)

    @property
    def array_length(self) -> int:
        """Of a call's values, with the facts about them."""
        return self.num_values + self._mask_words

    @property
    def most_parameters(self) -> int:
        return max(map(len, self.pointers), default=1)

    def fact_words(self) -> list[list[str]]:
        """The terms of each word of the facts. An argument that no variant makes an assumption about is not tested."""
        words: list[list[str]] = [[] for _ in range(self._mask_words)]
        for index, is_one in sorted(self._assumed):
            word, place = divmod(index, _ARGUMENTS_PER_WORD)
            words[word].append(
                f"taot_{'is_one' if is_one else 'multiples'}(args[{index}]) << {BITS_PER_ARGUMENT * place}"
            )
        return words

    def _table(self, name: str, c_type: str, rows: Sequence[object] = ()) -> Table:
        self.tables.append(Table(self.private + name, c_type))
        self.tables[-1].add(rows)
        return self.tables[-1]

    def _kernel_fields(self, prefix: str, kernel: KernelManifest) -> dict[str, object]:
        """In the order of taot_kernel."""
        interface = kernel.interface
        described = [
            (
                c_text.string(each.declared.name),
                c_text.string(each.declared.type),
                each.rank,
                each.declared.optional,
            )
            for each in self.arguments
        ]
        return {
            "name": c_text.string(self.symbol),
            "grid": c_text.string(interface.grid),
            "built_for": c_text.string(", ".join(str(build.arch) for build in kernel.builds) or "no architecture"),
            "blob": f"{prefix}_aot_images",
            "arguments": self._table("arguments", "taot_argument", described),
            "selectors": self._table("selectors", "taot_selector", list(map(self._selector, self._selectors))),
            "key_arguments": self._table("key", "uint32_t", [self._index[name] for name in interface.tune_key]),
            "builds": self._table("builds", "taot_build", list(map(self._build, kernel.builds))),
            "cases": self._cases,
            "winners": self._winners,
            "instances": self._instances,
            "checks": self._checks,
            "variants": self.variants,
            "masks": self._masks,
            "binaries": self._binaries,
            "layouts": self._layouts,
            "constants": self._constants,
            "updated": self._table("updated", "taot_updated", tuning_tables.updated_rows(interface)),
            "num_updated": len(interface.sized),
            "num_arguments": len(self.arguments),
            "num_selectors": len(self._selectors),
            "num_key_arguments": len(interface.tune_key),
            "num_builds": len(kernel.builds),
            "num_binaries": len(self._binaries),
            "mask_words": self._mask_words,
            "most_parameters": self.most_parameters,
            "facts_at": self.num_values,
            "num_algos": self.num_algos,
            "interchangeable": interface.interchangeable,
            "has_descriptors": any(argument.rank for argument in self.arguments),
            "uses_num_sms": self._reads_num_sms(),
            "uses_occupancy": self._writer.uses_occupancy,
            "state": f"&{self.private}state",
            "logged": f"{self.private}logged",
            "estimate": f"&{self.private}estimate" if self.estimate else "NULL",
        }

    def _reads_num_sms(self) -> bool:
        functions = [*self.tests.values(), *self.grids.values()]
        return any("env->num_sms" in code for function in functions for code in function.code)

    def _selector(self, argument: CArgument) -> object:
        texts, kind = argument.declared.values, argument.declared.type
        listing = ", ".join(texts)
        if argument.entry:
            return (
                argument.selector_index,
                "TAOT_SELECT_GIVEN",
                2,
                "NULL",
                c_text.string(argument.declared.name),
                "NULL",
            )
        values = [parse_constant(text) for text in texts]
        if kind == "str":
            table, name, rows = (
                self._strings,
                "STRING",
                [c_text.string(v if isinstance(v, str) else None) for v in values],
            )
        elif kind == "fp64":
            table, name, rows = self._doubles, "DOUBLE", [c_text.double(float(text)) for text in texts]
        else:
            table, name, rows = self._integers, "INTEGER", list(map(choice_in_c, texts))
        if kind == "dtype":
            listing = ", ".join(
                f"{choice_in_c(text)} ({dtypes.ALL.index(v)})"
                for text, v in zip(texts, values, strict=True)
                if isinstance(v, DType)
            )
        label = c_text.string(argument.declared.name)
        return (
            argument.index,
            f"TAOT_SELECT_{name}",
            len(rows),
            table.pointer_to(rows),
            label,
            c_text.string(listing),
        )

    def _build(self, build: Build) -> object:
        arch = build.arch
        numbered = sorted(row for case in build.cases for row in self._case(case))
        cases = self._cases.add([(c_text.integer(number), *fields) for number, *fields in numbered])
        is_cuda = arch.vendor == "cuda"
        drivers = [manifest.driver_number(version) if is_cuda else 0 for version in build.least_drivers()]
        ranges = cases, self._constants.share(tuning_tables.constant_rows(self.interface, build))
        return c_text.string(arch.label), arch.value if is_cuda else 0, arch.native, arch.ptx, *drivers, *ranges

    def _case(self, case: Case) -> list[tuple[int, tuple[int, int], tuple[int, int], str, str]]:
        """A row for each selection that it serves."""
        numbers = [0]
        for selector, value in zip(self._selectors, case.selection, strict=True):
            values = selector.declared.values
            digits = range(len(values)) if value == ANY_VALUE else [values.index(value)]
            numbers = [number * len(values) + digit for number in numbers for digit in digits]
        instances = self._instances.add([self._instance(instance) for instance in case.instances])
        first_winner = len(self._winners) // (len(self.interface.tune_key) + 1)
        for winner in case.winners:
            self._winners.add([c_text.integer(value) for value in (instances[0] + winner.instance, *winner.key)])
        names = tuning_tables.fingerprint(self.interface, case), tuning_tables.choices_label(self.interface, case)
        return [(number, instances, (first_winner, len(case.winners)), *names) for number in numbers]

    def _instance(self, instance: Instance) -> object:
        return (
            instance.algo,
            self._checks.share([self._check(check) for check in instance.checks]),
            self.variants.add([self._variant(variant) for variant in instance.variants]),
            self._function(self.grids, "grid", instance.grid) if instance.grid else "NULL",
            self._function(self.grids, "sizes", instance.sizes) if instance.sizes else "NULL",
            c_text.string(manifest.instance_label(instance.constants, instance.options)),
        )

    def _check(self, check: Check) -> object:
        test = self._function(self.tests, "test", (check.expression,))
        return (
            test,
            c_text.integer(check.value),
            c_text.string(check.name or None),
            c_text.string(check.written),
            c_text.string(check.listing or None),
        )

    def _function(self, functions: dict[tuple[str, ...], Function], kind: str, source: tuple[str, ...]) -> str:
        if source not in functions:
            code = tuple(map(self._writer.write, source))
            functions[source] = Function(f"{self.private}{kind}{len(functions)}", source, code)
        return functions[source].name

    def _variant(self, variant: Variant) -> object:
        entries = variant.entries
        masks = [0] * self._mask_words
        for name, value in promises(entries).items():
            word, place = divmod(self._index[name], _ARGUMENTS_PER_WORD)
            masks[word] |= bits_of(value) << BITS_PER_ARGUMENT * place
            self.all_masks[word] |= masks[word]
            self._assumed.add((self._index[name], value == ONE))
        words = [f"0x{mask:x}u" for mask in masks]
        binary = self._binaries.share([self._binary(variant.binary, entries)])[0]
        large_sizes = sum(1 << self._index[name] for name in variant.large_sizes) & 0xFFFFFFFF
        return binary, self._masks.share(words)[0], f"0x{large_sizes:x}u", variant.fallback

    def _binary(self, binary: Binary, entries: dict[str, Entry]) -> object:
        arguments = runtime_arguments(entries)
        constants = {name: c_text.data(each.encoded(), each.text) for name, each in passed_constants(entries).items()}
        images = {"native": (0, 0, 0), "ptx": (0, 0, 0)}
        for image in binary.images:
            extent = self._extents[image.sha256]
            images["ptx" if image.format == "ptx" else "native"] = (extent.offset, extent.size, image.size)
        addresses = tuple(constants.get(slot.argument) or self._address(slot, binary) for slot in binary.slots)
        descriptors = [self._descriptor(name, entry, binary) for name, entry in arguments.items() if entry.block]
        layout = (
            c_text.string(binary.symbol),
            self.pointers.setdefault(addresses, f"{self.private}parameters{len(self.pointers)}"),
            self._descriptors.pointer_to(descriptors),
            len(descriptors),
        )
        return (
            *images.values(),
            self._layouts.share([layout])[0],
            binary.threads,
            binary.shared,
            binary.num_ctas,
            binary.scratch_size,
            binary.scratch_align,
            binary.cooperative,
            # Memory comes back in stream order, so an early start would share it with the launch before.
            binary.pdl and not binary.scratch_size,
            c_text.string(binary.obstacle or None),
        )

    def _address(self, slot: Slot, binary: Binary) -> str:
        index = self._index.get(slot.argument)
        tensor = f"taot_tensor(args, {index})"
        mapped = [each.argument for each in binary.tensor_maps]
        if slot.kind == "tensor_map":
            return f"extras->maps + 16 * {mapped.index(slot.argument)}"
        if slot.kind == "doubled_shape":
            return f"extras->doubled_shapes + {mapped.index(slot.argument)}"
        return {
            "value": f"&args[{index}]",
            "base": f"&{tensor}->base",
            "shape": f"&{tensor}->shape[{slot.dim}]",
            "stride": f"&{tensor}->strides[{slot.dim}]",
            "nan_padding": f"taot_flag({tensor}->nan_padding != 0)",
            "zero": "taot_flag(false)",
            "global_scratch": "&extras->scratch",
            "profile_scratch": "taot_flag(false)",
        }[slot.kind]

    def _descriptor(self, name: str, entry: Runtime, binary: Binary) -> object:
        dtype = dtypes.BY_NAME[entry.element]
        for each in binary.tensor_maps:
            if each.argument == name:
                encoding = (each.fp4_padded, each.data_type, each.swizzle, each.box[::-1])
                return self._index[name], each.element_size, dtype.is_float, True, *encoding
        return self._index[name], dtype.size, dtype.is_float, False, False, 0, 0, (0,)


def choice_in_c(text: str) -> str:
    """How a C caller writes a choice's value."""
    value = parse_constant(text)
    if isinstance(value, DType):
        return f"TRITON_AOT_{value.name.upper()}"
    return c_text.string(value) if value is None or isinstance(value, str) else c_text.initializer(value)
