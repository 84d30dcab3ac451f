"""The edits that make facts agree with a solution, in a form that a person can follow by hand.

An array stays an array if the solution lets it. Where an edit to one of its items would move the
others or leave a gap, the whole array is set.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import StateSet, union
from agent_graph.records.remedy import Change
from agent_graph.search.formulas import Formula
from agent_graph.search.unknowns import FactSlot
from agent_graph_rulesets.checks import ABSENT, array_index, find

_LONGEST_PADDING = 1000
ANY_VALUE, _ANOTHER_VALUE = "<any value>", "<another value>"


def array_shaped(slot: FactSlot, length: int) -> StateSet:
    """The states in which what is below the slot fits an array, grown from one of this length."""
    items = _items(slot, length)
    others = (child.exists for child in slot.children.values() if child not in items.values())
    gaps = (later.exists & ~earlier.exists for earlier, later in pairwise(items.values()))
    return ~union([*others, *gaps])


class FactEditor:
    """`true` are the variables that hold in the solution. The given facts are never changed."""

    def __init__(self, true: Collection[Formula]) -> None:
        self._true = true
        self._changes: dict[FactSlot, Change] = {}

    def edit(self, facts: Json, slots: Mapping[str, FactSlot]) -> tuple[Json, list[Change]]:
        edited = self._edited_map(facts, {k: slot for k, slot in slots.items() if "." not in k})
        return edited, [self._changes[slot] for slot in slots.values() if slot in self._changes]

    def _edited(self, slot: FactSlot, found: Json) -> Json:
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
        """The nearest length that has just the items that must exist, or None if none has."""
        items, present = _items(slot, length), self._present(slot).values()
        needed = [index for index, item in items.items() if item.exists in self._true]
        least = max(needed, default=-1) + 1
        most = min(items.keys() - needed, default=max(least, length))
        return (
            min(max(length, least), most) if len(needed) == len(present) and least <= most else None
        )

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
        self._changes[slot] = Change("set", "fact", slot.name, value, tuple(_barred(slot, value)))
        return value


def _items(slot: FactSlot, length: int) -> dict[int, FactSlot]:
    """The children that an array of about this length can have, in order."""
    indexed = {array_index(segment): child for segment, child in slot.children.items()}
    near = (at for at in indexed if at is not None and at <= length + _LONGEST_PADDING)
    return {index: indexed[index] for index in sorted(near)}


def _barred(slot: FactSlot, value: Json) -> Iterator[Json]:
    if value == _ANOTHER_VALUE:
        yield from (each for _, each in slot.values.values())
    for segment, child in slot.children.items():
        yield from _barred(child, find(value, [segment]))


def _fillers(slot: FactSlot) -> Iterator[Json]:
    """Values for a fact that must exist, and must be none of those that checks ask for."""
    if any(isinstance(value, bool) for _, value in slot.values.values()):
        yield from (False, True)
    yield _ANOTHER_VALUE if slot.values else ANY_VALUE
    yield {}
