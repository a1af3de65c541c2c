"""Works out which instances a built library's recorded calls need, and which of the calls each may be given."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..model.manifest import ANY_VALUE, Interface, instance_label
from ..spec.constants import parse_constant
from ..spec.hints import Assumptions, implies
from ..spec.library_record import GIVEN, LibraryCall
from ..spec.signature import promises
from ..support.errors import shorten
from .coverage import conditions_of
from .instances import InstanceSpec

Selection = tuple[str, ...]


class _Placed(NamedTuple):
    call: LibraryCall
    hints: Assumptions
    own: list[int]  # the positions of the instance that it ran; empty if that is not known


class LibraryCalls:
    """One kernel's, on one architecture."""

    def __init__(
        self,
        calls: Sequence[LibraryCall],
        interface: Interface,
        specs: Sequence[InstanceSpec],
        with_winners: Collection[Selection],
    ) -> None:
        """`with_winners` are the cases in which the JIT's records have some."""
        self.needed: dict[int, list[tuple[int, ...]]] = {}  # by position in `specs`: the keys at which it won
        self.problems: list[str] = []  # for each call that is not built as it was recorded
        self._interface, self._specs = interface, specs
        self._cases: dict[Selection, list[int]] = {}
        self._placed: dict[Selection, list[_Placed]] = {}
        self._constants = [_without_spaces(instance_label(spec.constants, spec.options)) for spec in specs if calls]
        for position, spec in enumerate(specs):
            self._cases.setdefault(spec.selection, []).append(position)
        selections = {call.choices: call for call in calls}
        found = {choices: self._selection_of(call) for choices, call in selections.items()}
        for call in calls:
            self._place(call, found[call.choices])
        for selection, placed in self._placed.items():
            has_winners = selection in with_winners or any(each.call.is_winner and each.own for each in placed)
            for each in placed:
                self._need(each, selection, has_winners)

    def __bool__(self) -> bool:
        return bool(self._placed)

    def hints_at(self, position: int) -> list[Assumptions]:
        """Of each call that the rebuilt library may give to this instance."""
        placed = self._placed.get(self._specs[position].selection, ())
        reaching = (each.hints for each in placed if self._may_reach(each, position))
        return list({tuple(hints.items()): hints for hints in reaching}.values())

    def _selection_of(self, call: LibraryCall) -> Selection | None:
        chosen = call.read_choices()
        names = self._interface.selectors

        def agrees(name: str, text: str) -> bool:
            return text == ANY_VALUE or chosen.get(name) == (text if text == GIVEN else parse_constant(text))

        return next((selection for selection in self._cases if all(map(agrees, names, selection))), None)

    def _place(self, call: LibraryCall, selection: Selection | None) -> None:
        if selection is None:
            self.problems.append(f"CHOICES or WHERE rules out {shorten(call.choices)}")
            return
        case, hints = self._cases[selection], call.read_hints()
        if not any(implies(hints, promises(entries)) for each in case for entries in self._specs[each].signatures):
            promised = promises(self._specs[case[0]].signatures[0]).items()
            broken = next(name for name, value in promised if not implies(hints, {name: value}))
            self.problems.append(f"'{broken}' breaks the promise in SIGNATURE")
            return
        numbered = [position for position in case if self._specs[position].algo == call.algo]
        constants = _without_spaces(call.constants)
        alike = [position for position in case if self._constants[position] == constants] if constants else numbered
        # An edit to the list of configs changes their numbers. Those who call `_algo` go by the number all the same.
        own = [position for position in alike if position in numbered]
        own = own or (numbered if call.entry_point == "algo" else alike)
        if not own and call.algo is not None and call.entry_point != "plain":
            self.problems.append(f"algo {call.algo} ({shorten(call.constants)}) is no longer a config")
        self._placed.setdefault(selection, []).append(_Placed(call, hints, own))

    def _need(self, placed: _Placed, selection: Selection, has_winners: bool) -> None:
        call, positions = placed.call, placed.own
        if call.entry_point == "tune" and not positions and not has_winners:  # `_tune` has yet to choose
            positions = self._cases[selection]
        elif call.entry_point == "plain" and has_winners:  # it will run the nearest winner
            positions = []
        keys = [tuple(key.get(name, 0) for name in self._interface.tune_key) for key in call.keys or ({},)]
        for position in positions:
            self.needed.setdefault(position, []).extend(keys if call.is_winner and placed.own else ())

    def _may_reach(self, placed: _Placed, position: int) -> bool:
        if position in placed.own:
            return True
        if not placed.own:
            return placed.call.entry_point != "algo"
        spec, ran = self._specs[position], self._specs[placed.own[0]]
        if placed.call.entry_point != "plain" or spec.algo == ran.algo:
            return False
        held = conditions_of(ran)
        return all(held.get(test, value) == value for test, value in conditions_of(spec).items())


def _without_spaces(text: str) -> str:
    return "".join(text.split())
