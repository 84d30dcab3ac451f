"""Sets of states, which are what flows through a Graph.

A set is a bit mask over a chunk of a batch, a formula over all states, or a decision diagram over
all Runs. Each has `&`, `|` and `~`, and takes the integers `NONE` and `EVERY`. A single state needs
only those two.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Protocol, TypeVar

Value = TypeVar("Value")
Key = TypeVar("Key")


class StateSet(Protocol):
    """A set of states. It is truthy if it may be non-empty: a formula may turn out to be empty."""

    def __and__(self, other: Any, /) -> "StateSet": ...
    def __or__(self, other: Any, /) -> "StateSet": ...
    def __invert__(self) -> "StateSet": ...
    def __hash__(self) -> int: ...


NONE: StateSet = 0
EVERY: StateSet = -1

Partition = Mapping[Value, StateSet]
"""States, split by a value that each has. The parts do not overlap, and empty ones are left out."""


def flag(states: StateSet) -> Partition[bool]:
    """The partition by whether a state is in the set."""
    if not states:
        return {False: EVERY}
    return {True: states, False: others} if (others := ~states) else {True: EVERY}


def every_if(is_true: object) -> StateSet:
    """The set for a condition that is the same in every state."""
    return EVERY if is_true else NONE


def union(sets: Iterable[StateSet]) -> StateSet:
    result = NONE
    for states in sets:
        result |= states
    return result


def intersection(sets: Iterable[StateSet]) -> StateSet:
    """Taken from the last set to the first, since a decision diagram is cheap to extend upwards."""
    result = EVERY
    for states in reversed(list(sets)):
        result &= states
    return result


def where(partition: Partition[Value], wanted: Callable[[Value], object]) -> StateSet:
    """The states whose value is wanted."""
    return union([states for value, states in partition.items() if wanted(value)])


def grouped(parts: Iterable[tuple[Key, StateSet]]) -> dict[Key, StateSet]:
    """The union of the parts of each key."""
    groups: dict[Key, StateSet] = {}
    for key, states in parts:
        if states:
            groups[key] = groups.get(key, NONE) | states
    return groups


def union_by_key(
    first: Mapping[Key, StateSet], *others: Mapping[Key, StateSet]
) -> Mapping[Key, StateSet]:
    """The union of each key's sets."""
    if not any(others):
        return first
    return grouped(part for each in (first, *others) for part in each.items())


def at_least(count: int, sets: Collection[StateSet]) -> StateSet:
    """The states that are in `count` or more of the sets."""
    if count > len(sets):
        return NONE
    if count == len(sets):
        result = EVERY
        for states in sets:
            result &= states
        return result
    tallies = [EVERY] + [NONE] * count  # tallies[n] is in n or more of the sets so far
    for states in sets:
        for n in range(count, 0, -1):
            tallies[n] |= tallies[n - 1] & states
    return tallies[count]
