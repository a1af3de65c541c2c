"""Describes a kernel and its entries to Triton's front end. Only worker processes import this."""

import re
from collections.abc import Callable
from typing import Any, Literal

from triton._C.libtriton import ir
from triton.compiler import ASTSource, make_backend

from ..spec import dtypes
from ..spec.archs import Arch
from ..spec.constants import spell
from ..spec.hints import ONE
from ..spec.signature import Entry, Fixed, Runtime, Tuple, passed_constants, passed_entries, with_constants_compiled_in
from . import standin


class FrontEnd:
    def __init__(self, kernel: Any, constant: Callable[[str], object], arch: Arch, options: dict[str, object]) -> None:
        """`constant` gives the object that a constant's text stands for."""
        self._kernel, self._object_for, self._arch = kernel, constant, arch
        self._target = standin.gpu_target(arch)
        self._backend = make_backend(self._target)
        self._options = self._backend.parse_options(options)

    def compilable(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """The entries as the kernel receives them. A passed constant stays a constant if the kernel needs one."""
        numbers = list(passed_constants(entries))

        def compiling_in(names: list[str]) -> dict[str, Entry]:
            return passed_entries(with_constants_compiled_in(entries, names))

        if not numbers or self._accepts(compiling_in([])):
            return compiling_in([])
        for name in list(numbers):
            if self._accepts(compiling_in(others := [each for each in numbers if each != name])):
                numbers = others
        return compiling_in(numbers)

    def may_be_one(self, argument: str) -> bool:
        """The JIT keeps an annotated integer's type, so never turns it into the constant 1."""
        return not self._parameter_of(argument).annotation_type

    def may_be_aligned(self, argument: str) -> bool:
        return not self._parameter_of(argument).do_not_specialize_on_alignment

    def source(self, entries: dict[str, Entry]) -> Any:
        """What `triton.compile` takes."""
        kernel = self._kernel
        constants: dict[tuple[int, ...], object] = {}
        attributes: dict[tuple[int, ...], list[list[object]]] = {}

        def type_of(entry: Entry, path: tuple[int, ...], constexpr: bool = False) -> object:
            if isinstance(entry, Tuple) and not constexpr:
                return entry.make([type_of(item, (*path, index)) for index, item in enumerate(entry.items)])
            if not isinstance(entry, Runtime) or entry.promise == ONE:
                constants[path] = self._constant(entry)
                return "constexpr"
            if entry.promise:
                attributes.setdefault(path, []).append(["tt.divisibility", entry.promise])
            if entry.under_2gb and self._arch.vendor == "hip":
                attributes.setdefault(path, []).append(["tt.pointer_range", 32])
            if entry.kind == "descriptor":
                return self._descriptor_type(entry)
            return re.sub(r"i1$", "u1", entry.type)

        signature = {each.name: type_of(entries[each.name], (each.num,), each.is_constexpr) for each in kernel.params}
        if kernel.is_gluon():
            from triton.experimental.gluon._runtime import GluonASTSource

            return GluonASTSource(kernel, signature, constants, attributes)
        return ASTSource(kernel, signature, constants, attributes)

    def ir_after(self, entries: dict[str, Entry], last_stage: Literal["ttir", "ttgir"]) -> str:
        """After ttir the kernel has its calls inlined, and after ttgir its layouts. Gluon starts with those."""
        source, context = self.source(entries), ir.context()
        module = self._make_ir(source, context)
        stages: dict[str, Any] = {}
        self._backend.add_stages(stages, self._options, source.language)
        for name, stage in stages.items():
            module = stage(module, {})
            if name in (last_stage, "ttgir"):
                break
        return str(module)

    def _parameter_of(self, argument: str) -> Any:
        return self._kernel.params[self._kernel.arg_names.index(argument.partition("[")[0])]

    def _accepts(self, entries: dict[str, Entry]) -> bool:
        context = ir.context()  # it must outlive the module
        try:
            self._make_ir(self.source(entries), context)
        except (OSError, MemoryError):
            raise
        except Exception:  # in a worker, Triton leaves a kernel's own errors unwrapped
            return False
        return True

    def _make_ir(self, source: Any, context: Any) -> Any:
        ir.load_dialects(context)
        self._backend.load_dialects(context)
        implementation = self._backend.get_codegen_implementation(self._options)
        return source.make_ir(self._target, self._options, implementation, self._backend.get_module_map(), context)

    def _constant(self, entry: Entry) -> object:
        if isinstance(entry, Tuple):
            return entry.make(list(map(self._constant, entry.items)))
        return self._object_for(entry.text) if isinstance(entry, Fixed) else 1

    def _descriptor_type(self, entry: Runtime) -> str:
        tile = f"{entry.element}[{', '.join(entry.block)}]"
        if not self._kernel.is_gluon():
            return f"tensordesc<{tile}>"
        from triton.experimental.gluon.language import NVMMASharedLayout

        if entry.layout:
            return f"tensordesc<{tile},{self._object_for(entry.layout)!r}>"
        element = self._object_for(spell(dtypes.BY_NAME[entry.element]))
        return f"tensordesc<{tile},{NVMMASharedLayout.get_default_for(list(map(int, entry.block)), element)!r}>"
