"""How often a loop or a branch runs, as an expression of the kernel's arguments and the program's place in the grid."""

import ast
import re
from collections.abc import Mapping

from ...model.work import NUM_PROGRAMS, PROGRAM_ID
from ...spec import expressions
from .ir_text import Operation

GUESSED_SIZE = 1024  # for a number that we cannot follow, such as a length that the kernel reads from memory
GUESSED_TRIPS = 8  # for a `while` that does not count
_LONGEST = 600  # characters. Shared subexpressions are written out, so the text could grow without bound

_ARITHMETIC = {
    "arith.addi": "({} + {})",
    "arith.muli": "({} * {})",
    "arith.andi": "({} & {})",
    "arith.ori": "({} | {})",
    "arith.xori": "({} ^ {})",
    "arith.shli": "({} << {})",
    "arith.select": "({1} if {0} else {2})",
    **dict.fromkeys(("arith.shrsi", "arith.shrui"), "({} >> {})"),
    **dict.fromkeys(("arith.divsi", "arith.divui", "arith.floordivsi"), "({} // max({}, 1))"),
    **dict.fromkeys(("arith.remsi", "arith.remui"), "({} % max({}, 1))"),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), "cdiv({}, max({}, 1))"),
    **dict.fromkeys(("arith.minsi", "arith.minui"), "min({}, {})"),
    **dict.fromkeys(("arith.maxsi", "arith.maxui"), "max({}, {})"),
    **dict.fromkeys(("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.bitcast"), "{}"),
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class TripCounter:
    """Is told each operation in order, since the bodies of different loops reuse names."""

    def __init__(self, arguments: Mapping[str, str]) -> None:
        # Each integer twice: with what we cannot follow as GUESSED_SIZE, and as 0. A difference takes the second
        # from the first, so that `end - start` is a typical length when both come from memory.
        self._values = {value: (text, text) for value, text in arguments.items()}
        self._carried: set[str] = set()  # by the loops around this operation
        self._periods: dict[str, str] = {}  # of each test of whether a carried counter has reached its end

    def define(self, op: Operation) -> None:
        for result in op.results:
            self._values.pop(result, None)
            self._periods.pop(result, None)
            self._carried.discard(result)
        if op.name == "arith.cmpi" and op.text.startswith(" eq,"):
            counter, end = op.operands
            if counter in self._carried and end in self._values:
                self._periods[op.results[0]] = f"max({self._high(end)} + 1, 1)"
        if len(op.results) == 1 and "tensor<" not in op.text and (value := self._value_of(op)):
            self._set(op.results[0], *value)

    def alias(self, name: str, value: str) -> None:
        self._set(name, self._high(value), self._low(value))

    def enter_for(self, op: Operation) -> str:
        """Its trips. Inside it, the counter has its middle value."""
        counter, start, stop, step = op.operands[:4]
        for carried in re.findall(r"(%[\w.$-]+) = ", op.text):
            self._values.pop(carried, None)
            self._carried.add(carried)
        trips = self._trips(start, stop, step)
        self._set(counter, *(f"(({side(start)} + {side(stop)}) // 2)" for side in (self._high, self._low)))
        return trips

    def enter_while(self, op: Operation) -> str:
        """Its trips, if it is `while i < stop: ...; i += step`."""
        test, body = op.regions
        starts = dict(re.findall(r"(%[\w.$-]+) = (%[\w.$#-]+)", op.text))
        for carried in [*starts, *body[0].operands]:
            self._values.pop(carried, None)
        made = {each.results[0]: each for each in [*test, *body] if each.results}
        comparison = next((each for each in test if each.results == test[-1].operands[:1]), None)
        if comparison and re.match(r" [su]l[te],", comparison.text) and comparison.operands[0] in starts:
            counter, stop = comparison.operands
            advance = made.get(body[-1].operands[list(starts).index(counter)])
            if advance and advance.name == "arith.addi":
                for each in test:
                    self.define(each)
                step = next((name for name in advance.operands if name in self._values), None)
                if step:
                    return self._trips(starts[counter], stop, step)
        return str(GUESSED_TRIPS)

    def branches(self, op: Operation, trips: str) -> tuple[str, str]:
        """How often each branch of an `scf.if` runs, if the `if` runs `trips` times."""
        if period := self._periods.get(op.operands[0]):  # the end of the inner loop, in two that were flattened
            return f"({trips}) // {period}", f"({trips}) - ({trips}) // {period}"
        test = self._high(op.operands[0])
        return f"({trips}) if {test} else 0", f"0 if {test} else ({trips})"

    def _trips(self, start: str, stop: str, step: str) -> str:
        span = self._high(stop) if self._low(start) == "0" else f"{self._high(stop)} - {self._low(start)}"
        if self._high(step) == "1":
            return f"max({span}, 0)"
        return f"max(cdiv({span}, max({self._high(step)}, 1)), 0)"

    def _high(self, name: str) -> str:
        return self._values[name][0] if name in self._values else str(GUESSED_SIZE)

    def _low(self, name: str) -> str:
        return self._values[name][1] if name in self._values else "0"

    def _set(self, name: str, high: str, low: str) -> None:
        if max(len(high), len(low)) <= _LONGEST:
            self._values[name] = high, low

    def _value_of(self, op: Operation) -> tuple[str, str] | None:
        if op.name == "arith.constant":
            match = re.fullmatch(r"(?: \{.*\})? (true|false|-?\d+ : i\d+)", op.text)
            text = match and {"true": "1", "false": "0"}.get(match[1], match[1].partition(" ")[0])
            return (text, text) if text else None
        if op.name in ("tt.get_program_id", "tt.get_num_programs"):
            text = f"{PROGRAM_ID if op.name.endswith('id') else NUM_PROGRAMS}[{'xyz'.index(op.text.split()[0])}]"
            return text, text
        highs, lows = [self._high(name) for name in op.operands], [self._low(name) for name in op.operands]
        if op.name == "arith.subi":
            return f"({highs[0]} - {lows[1]})", f"({lows[0]} - {lows[1]})"
        form = _ARITHMETIC.get(op.name)
        if op.name == "arith.cmpi":
            form = f"({{}} {_COMPARISONS[op.text.partition(',')[0][-2:]]} {{}})"
        return (form.format(*highs), form.format(*lows)) if form else None


def simplified(text: str) -> str:
    return ast.unparse(expressions.fold(expressions.parse(text), {}))
