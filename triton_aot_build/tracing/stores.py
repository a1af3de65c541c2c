"""Which of its pointer arguments a kernel may store through, according to its IR."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import capsule
from ..compiler.analysis.ir_text import Operation, parse_entry_function
from ..model.facts import Facts
from ..spec.archs import Arch
from ..spec.signature import Entry, passed_constants, passed_entries, runtime_arguments, with_constants_compiled_in
from ..support.errors import is_our_fault
from ..triton_api import standin
from ..triton_api.front_end import FrontEnd

_STORES = re.compile(
    r".*(store|atomic_\w+|descriptor_(reduce|scatter)|copy_local_to_global|async_tma_(reduce|scatter))"
)
_READS = re.compile(r".*(load|gather|global_to_local\w*|cmp[if])")
_FIRST_OPERAND_ONLY = ("tt.addptr", "tt.advance", "tt.make_tensor_ptr", "tt.make_tensor_descriptor")

Sources = frozenset[str]


def stores_of(facts: Facts, entries: dict[str, Entry], options: Mapping[str, str], arch: Arch) -> set[str] | None:
    """None if the kernel does not compile with these entries. It changes Triton's settings in this process."""
    standin.set_target(arch)
    restored = capsule.restore(facts.capsule)
    plain = {name: restored.constant(text) for name, text in options.items() if name != "extern_libs"}
    flags = [name for name, each in passed_constants(entries).items() if each.text in ("True", "False")]
    entries = with_constants_compiled_in(entries, flags)
    module = _first_ir(restored, plain, arch, entries)
    if module is None:
        return None
    return stores_in(module, [name for name, entry in runtime_arguments(entries).items() if entry.kind != "scalar"])


def stores_in(module: str, pointers: Sequence[str]) -> set[str]:
    """`pointers` names the module's pointer and descriptor parameters, in order."""
    function = parse_entry_function(module)
    values = re.findall(r"(%[\w.$-]+): !tt\.(?:ptr|tensordesc)<", function.text)
    flow = _Flow({value: frozenset([name]) for value, name in zip(values, pointers, strict=True)})
    flow.run(function.regions[0])
    return flow.stored


def _first_ir(restored: Any, options: dict[str, object], arch: Arch, entries: dict[str, Entry]) -> str | None:
    for is_quick in (True, False):  # few kernels need a passed constant to be compiled in
        try:
            front_end = FrontEnd(restored.kernel, restored.constant, arch, options)
            return front_end.ir_after(passed_entries(entries) if is_quick else front_end.compilable(entries), "ttir")
        except Exception as error:  # compiling it will say what is wrong with the kernel
            if is_our_fault(error):
                raise
    return None


class _Flow:
    def __init__(self, sources: dict[str, Sources]) -> None:
        self._sources = sources
        self.stored: set[str] = set()

    def run(self, region: list[Operation]) -> list[Sources]:
        """Returns what the region yields."""
        yielded: list[Sources] = []
        for op in region:
            operands = [self._sources.get(name, frozenset()) for name in op.operands]
            if op.name in ("scf.yield", "scf.condition"):
                yielded = operands[op.name == "scf.condition" :]
            elif op.name in ("scf.for", "scf.while"):
                self._loop(op, operands)
            elif op.name == "scf.if":
                self._set(op.results, _joined(*map(self.run, op.regions)))
            elif _STORES.fullmatch(op.name):
                self.stored |= operands[0] if operands else set()
            else:
                for inner in op.regions:
                    self.run(inner)
                used = [] if _READS.fullmatch(op.name) else operands[:1] if op.name in _FIRST_OPERAND_ONLY else operands
                self._set(op.results, [frozenset().union(*used)] * len(op.results))
        return yielded

    def _loop(self, op: Operation, operands: list[Sources]) -> None:
        first = 4 if op.name == "scf.for" else 0  # past the counter and its bounds come pairs: a name, and its start
        names, carried = op.operands[first::2], operands[first + 1 :: 2]
        results, before = carried, None
        while carried != before:  # buffers that take turns reach a store only after several trips
            self._set(names, carried)
            results = yielded = self.run(op.regions[0])
            if len(op.regions) > 1:
                self._set(next((inner.operands for inner in op.regions[1] if inner.name == "block"), []), results)
                yielded = self.run(op.regions[1])
            before, carried = carried, _joined(carried, yielded)
        self._set(op.results, carried if first else results)

    def _set(self, names: list[str], sources: list[Sources]) -> None:
        self._sources.update(zip(names, sources, strict=False))


def _joined(*alternatives: list[Sources]) -> list[Sources]:
    return [frozenset().union(*each) for each in zip(*alternatives, strict=False)]
