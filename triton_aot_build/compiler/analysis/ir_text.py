"""The entry function of an MLIR module as a tree. The text is steadier across Tritons than the bindings."""

import re
from dataclasses import dataclass, field

_VALUE = r"%[\w.$-]+(?:#\d+)?"
_OPERATION = re.compile(r'(?:(%[^=]*?) = )?"?([\w.]+)"?(.*)')


@dataclass
class Operation:
    name: str
    results: list[str]
    operands: list[str]  # every value in its first line, those that it binds included
    text: str
    regions: list[list["Operation"]] = field(default_factory=list)

    @property
    def integer(self) -> int | None:
        """The value of an integer constant, or of a tensor that is filled with one."""
        number = re.match(r" (?:dense<)?(-?\d+)>? :", self.text) if self.name == "arith.constant" else None
        return int(number[1]) if number else None


def parse_entry_function(module: str) -> Operation:
    top: list[Operation] = []
    open_regions = [top]
    for raw_line in module.splitlines():
        line = re.sub(r' ?loc\((?:[^()"]|"[^"]*"|\((?:[^()"]|"[^"]*")*\))*\)', "", raw_line).strip()
        if line.startswith("}") and len(open_regions) > 1:
            open_regions.pop()
        elif line.startswith("^"):
            open_regions[-1].append(Operation("block", [], re.findall(_VALUE, line), line))
        elif match := _OPERATION.fullmatch(line):
            results = [name for text in (match[1] or "").split(", ") if text for name in _result_names(text)]
            open_regions[-1].append(Operation(match[2], results, re.findall(_VALUE, match[3]), match[3]))
        if line.endswith("{") and open_regions[-1]:
            open_regions[-1][-1].regions.append([])
            open_regions.append(open_regions[-1][-1].regions[-1])
    functions = [op for module_op in top for region in module_op.regions for op in region]
    return next(op for op in functions if op.name == "tt.func" and op.text.lstrip().startswith("public"))


def _result_names(text: str) -> list[str]:
    name, _, count = text.partition(":")
    return [f"{name}#{index}" for index in range(int(count))] if count else [name]
