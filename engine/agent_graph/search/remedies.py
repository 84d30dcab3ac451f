"""The state nearest to a given one that satisfies a formula, and the changes that lead to it."""

from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum
from itertools import pairwise
from typing import Literal

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import StateSet, union
from agent_graph.records.explanation import ANOTHER_VALUE, ANY_VALUE, Change, Remedy
from agent_graph.records.state import State
from agent_graph.search.solver import Formula, Solver
from agent_graph.search.unknowns import FactSlot, Unknowns
from agent_graph_rulesets.checks import ABSENT, array_index, find
from agent_graph_rulesets.language import Outcome


class ChangeCost(IntEnum):
    """Kinds of change, from the least welcome to the most."""

    RECORD_A_SETBACK = 0
    UNDO_PROGRESS = 1
    CHANGE_AN_AUTHORITY = 2
    FINISH_OR_RETRY_A_STEP = 3
    SUPPLY_A_FACT = 4


Assignment = dict[Formula, bool]


def nearest_state(
    solver: Solver, wanted: StateSet, unknowns: Unknowns, state: State
) -> "Edits | None":
    """The way from `state` to the nearest state in `wanted`. None if `wanted` is empty."""
    assumed = [solver.literal(wanted)]
    if not solver.is_satisfiable(assumed):
        return None
    if arrays := [solver.literal(each) for each in _array_shapes(unknowns, state)]:
        assumed += solver.maximal_subset(arrays, assumed)
    premises = len(assumed)
    present: Assignment = {}
    literals: dict[Formula, int] = {}
    by_cost: list[list[int]] = [[] for _ in ChangeCost]
    for variable, holds, cost in _present_values(unknowns, state, solver.numbers):
        number = solver.literal(variable)
        present[variable], literals[variable] = holds, number if holds else -number
        by_cost[cost].append(literals[variable])
    # Between changes of equal cost, the one later in the work is made, since it undoes less.
    for preferred in filter(None, by_cost):
        assumed += solver.maximal_subset(preferred, assumed)
    kept = set(assumed[premises:])
    flipped = {each: not present[each] for each in present if literals[each] not in kept}
    return Edits(unknowns, present | flipped, flipped)


def _array_shapes(unknowns: Unknowns, state: State) -> Iterator[StateSet]:
    for path, slot in unknowns.facts.items():
        if slot.children and isinstance(found := find(state.facts, path.split(".")), list | tuple):
            yield array_shaped(slot, len(found))


def _present_values(
    unknowns: Unknowns, state: State, used: Collection[StateSet]
) -> Iterator[tuple[Formula, bool, ChangeCost]]:
    """Variables, each with its value in the state and the cost of flipping it.

    A false variable that the solver has not `used` never needs to flip, so it is left out.
    """
    # Each pair has the cost of flipping a variable that is false, and one that is true.
    of_fact = ChangeCost.SUPPLY_A_FACT, ChangeCost.UNDO_PROGRESS
    of_success = ChangeCost.FINISH_OR_RETRY_A_STEP, ChangeCost.UNDO_PROGRESS
    of_setback = ChangeCost.RECORD_A_SETBACK, ChangeCost.FINISH_OR_RETRY_A_STEP
    for path, slot in unknowns.facts.items():
        found = find(state.facts, path.split("."))
        its_key = None if found is ABSENT else slot.key_of(found)
        values = [(variable, key == its_key) for key, (variable, _) in slot.values.items()]
        for variable, holds in [(slot.exists, found is not ABSENT), *values]:
            if holds or variable in used:
                yield variable, holds, of_fact[holds]
    for node, variables in unknowns.outcomes.items():
        recorded = state.outcomes.get(node)
        for outcome, variable in variables.items():
            if (holds := outcome is recorded) or variable in used:
                costs = of_success if outcome is Outcome.COMPLETED else of_setback
                yield variable, holds, costs[holds]
    for authority, variable in unknowns.authorities.items():
        yield variable, authority in state.authorities, ChangeCost.CHANGE_AN_AUTHORITY


class Edits:
    """A solution, as changes. They fit any state that gives the variables the same values."""

    def __init__(self, unknowns: Unknowns, solution: Assignment, flipped: Assignment) -> None:
        self._true = {variable for variable, holds in solution.items() if holds}
        touched = {
            name.partition(".")[0]
            for name, slot in unknowns.facts.items()
            if slot.exists in flipped or any(each in flipped for each, _ in slot.values.values())
        }
        self._slots = {
            k: slot for k, slot in unknowns.facts.items() if k.partition(".")[0] in touched
        }
        self._changes: list[Change] = []
        for key, variables in unknowns.outcomes.items():
            if flipped.keys().isdisjoint(variables.values()):
                continue
            if outcome := next((each for each in variables if flipped.get(variables[each])), None):
                self._changes.append(Change("set", "outcome", key, outcome.value))
            else:
                self._changes.append(Change("remove", "outcome", key))
        for authority, variable in unknowns.authorities.items():
            if variable in flipped:
                op: Literal["set", "remove"] = "set" if flipped[variable] else "remove"
                self._changes.append(Change(op, "authority", authority))

    def made_in(self, state: State) -> Remedy:
        facts, changes = FactEditor(self._true).edit(state.facts, self._slots)
        outcomes, authorities = dict(state.outcomes), set(state.authorities)
        for change in self._changes:
            if change.part == "authority":
                authorities ^= {change.name}
            elif change.op == "set":
                outcomes[change.name] = change.value
            else:
                del outcomes[change.name]
        return Remedy((*changes, *self._changes), State(facts, outcomes, authorities))


_LONGEST_PADDING = 1000


def array_shaped(slot: FactSlot, length: int) -> StateSet:
    """The states in which the facts below the slot fit an array, grown from one of this length."""
    items = _items(slot, length)
    others = (child.exists for child in slot.children.values() if child not in items.values())
    gaps = (later.exists & ~earlier.exists for earlier, later in pairwise(items.values()))
    return ~union([*others, *gaps])


class FactEditor:
    """Edits a copy of the facts to agree with a solution, in which the `true` variables hold.

    The changes are meant to be followed by hand. So an array stays an array if the solution allows,
    and where editing one item would move the others or leave a gap, the whole array is set.
    """

    def __init__(self, true: Collection[Formula]) -> None:
        self._true = true
        self._changes: dict[FactSlot, Change] = {}

    def edit(self, facts: Json, slots: Mapping[str, FactSlot]) -> tuple[Json, list[Change]]:
        edited = self._edited_map(facts, {k: slot for k, slot in slots.items() if "." not in k})
        return edited, [self._changes[slot] for slot in slots.values() if slot in self._changes]

    def _edited(self, slot: FactSlot, found: Json) -> Json:
        """The fact's value as the solution needs it, changed from `found` as little as possible."""
        if slot.exists not in self._true:
            if found is not ABSENT:
                self._changes[slot] = Change("remove", "fact", slot.name)
            return ABSENT
        if key := self._value_key(slot):
            is_right = found is not ABSENT and slot.key_of(found) == key
            return found if is_right else self._set(slot, self._built(slot))
        if isinstance(found, dict):
            return self._edited_map(found, slot.children)
        if isinstance(found, list | tuple):
            return self._edited_array(slot, list(found))
        if not (present := self._present(slot)):
            is_right = found is not ABSENT and not slot.key_of(found)
            return found if is_right else self._set(slot, self._built(slot))
        if found is ABSENT and all(array_index(segment) is None for segment in present):
            return self._edited_map({}, slot.children)  # setting a path makes the maps above it
        return self._set(slot, self._built(slot))

    def _edited_map(self, found: Json, children: Mapping[str, FactSlot]) -> Json:
        edits = {k: self._edited(child, found.get(k, ABSENT)) for k, child in children.items()}
        return {name: item for name, item in {**found, **edits}.items() if item is not ABSENT}

    def _edited_array(self, slot: FactSlot, array: list[Json]) -> Json:
        items = _items(slot, len(array))
        length = self._array_length(slot, len(array))
        if length is None:
            as_map = self._set(slot, {str(index): item for index, item in enumerate(array)})
            return self._edited_map(as_map, slot.children)
        if length < len(array) - 1:
            array = list(self._set(slot, array[:length]))
        elif length < len(array):
            self._edited(items[length], array.pop())
        elif length == len(array) + 1:
            array.append(self._set(items[len(array)], self._built(items[len(array)])))
        elif length > len(array):
            array = list(self._set(slot, array + self._new_items(items, len(array), length)))
        for index in filter(range(length).__contains__, items):
            array[index] = self._edited(items[index], array[index])
        return array

    def _array_length(self, slot: FactSlot, length: int) -> int | None:
        """The nearest length at which the array has just the items that must exist, or None."""
        items, present = _items(slot, length), self._present(slot).values()
        needed = [index for index, item in items.items() if item.exists in self._true]
        least = max(needed, default=-1) + 1
        most = min(items.keys() - needed, default=max(least, length))
        is_possible = len(needed) == len(present) and least <= most
        return min(max(length, least), most) if is_possible else None

    def _built(self, slot: FactSlot) -> Json:
        """A new value for a slot that must exist."""
        if key := self._value_key(slot):
            return slot.values[key][1]
        if not (present := self._present(slot)):
            return next(value for value in _fillers(slot) if not slot.key_of(value))
        if length := self._array_length(slot, 0):
            return self._new_items(_items(slot, 0), 0, length)
        return {segment: self._built(child) for segment, child in present.items()}

    def _new_items(self, items: Mapping[int, FactSlot], start: int, end: int) -> list[Json]:
        return [self._built(items[at]) if at in items else ANY_VALUE for at in range(start, end)]

    def _value_key(self, slot: FactSlot) -> frozenset[CompiledCheck] | None:
        return next((key for key, (each, _) in slot.values.items() if each in self._true), None)

    def _present(self, slot: FactSlot) -> dict[str, FactSlot]:
        return {name: child for name, child in slot.children.items() if child.exists in self._true}

    def _set(self, slot: FactSlot, value: Json) -> Json:
        other_than = tuple(_values_to_avoid(slot, value))
        self._changes[slot] = Change("set", "fact", slot.name, value, other_than)
        return value


def _items(slot: FactSlot, length: int) -> dict[int, FactSlot]:
    """The children that an array of about this length can have, in order."""
    indexed = {array_index(segment): child for segment, child in slot.children.items()}
    near = (at for at in indexed if at is not None and at <= length + _LONGEST_PADDING)
    return {index: indexed[index] for index in sorted(near)}


def _values_to_avoid(slot: FactSlot, value: Json) -> Iterator[Json]:
    if value == ANOTHER_VALUE:
        yield from (each for _, each in slot.values.values())
    for segment, child in slot.children.items():
        yield from _values_to_avoid(child, find(value, [segment]))


def _fillers(slot: FactSlot) -> Iterator[Json]:
    """Values to try for a fact that must exist, and must equal none that a check asks for."""
    if any(isinstance(value, bool) for _, value in slot.values.values()):
        yield from (False, True)
    yield ANOTHER_VALUE if slot.values else ANY_VALUE
    yield {}
