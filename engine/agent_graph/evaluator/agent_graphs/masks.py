"""Many states as bit masks.

A mask is an integer with a bit for each row, and the first row has the lowest. In the flow, the
last row's bit is the sign (two's complement), so the set of all the states is -1, and `~` is exact.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, TypeVar

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import Partition, StateSet, grouped, union
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.words import Outcome

Item = TypeVar("Item")

_DIGIT_VALUES = bytes.maketrans(b"01", bytes([0, 1]))


class FactPath:
    """A node in the trie of the paths that a Graph checks."""

    def __init__(self, checks: Iterable[CompiledCheck] = ()) -> None:
        self.checks: list[CompiledCheck] = []
        self.children: dict[str, FactPath] = {}
        for check in checks:
            path = self
            for segment in check.segments:
                path = path.children.get(segment) or path.children.setdefault(segment, FactPath())
            path.checks.append(check)


class MaskReader:
    """Reads states in Python. In a batch, the kernel fills in the same masks for most rows.

    `unlike_absent` has the rows in which a check gives another result than for an absent fact.
    """

    def __init__(self, paths: FactPath, states: Iterable[State] = (), *, count: int = 0) -> None:
        self.count = count
        self.unlike_absent = defaultdict[CompiledCheck, int](int)
        self.outcomes = defaultdict[str, dict[Outcome, int]](dict)
        self.authorities = defaultdict[str, int](int)
        self._paths = paths
        for state in states:
            self.add(self.count, state)
            self.count += 1

    def add(self, row: int, state: State) -> None:
        bit = 1 << row
        self._add_fact(self._paths, state.facts, bit)
        for key, outcome in state.outcomes.items():
            self.outcomes[key][outcome] = self.outcomes[key].get(outcome, 0) | bit
        for authority in state.authorities:
            self.authorities[authority] |= bit

    def _add_fact(self, path: FactPath, value: Json, bit: int) -> None:
        for check in path.checks:
            if check.holds(value) != check.holds(ABSENT):
                self.unlike_absent[check] |= bit
        for segment in value if isinstance(value, dict) else path.children:
            if (child := path.children.get(segment)) and (
                item := find(value, [segment])
            ) is not ABSENT:
                self._add_fact(child, item, bit)

    def passing(self, check: CompiledCheck) -> StateSet:
        unlike_absent = self._signed(self.unlike_absent.get(check, 0))
        return ~unlike_absent if check.holds(ABSENT) else unlike_absent

    def recorded(self, key: str) -> Partition[Outcome | None]:
        rows = self.outcomes.get(key, {})
        parts = {outcome: self._signed(rows[outcome]) for outcome in sorted(rows)}
        return grouped([(None, ~union(parts.values())), *parts.items()])

    def holding(self, authority: str) -> StateSet:
        return self._signed(self.authorities.get(authority, 0))

    def members(self, states: Any, items: list[Item]) -> Iterator[Item]:
        """Of one item for each row, those whose row is in the set."""
        return members(states % (1 << self.count), items)

    def _signed(self, rows: int) -> int:
        return rows - (1 << self.count) if rows and rows.bit_length() == self.count else rows


def members(rows: int, items: Iterable[Item]) -> Iterator[Item]:
    """Of one item for each row, those whose row is in a mask that has no sign."""
    return compress(items, f"{rows:b}"[::-1].encode().translate(_DIGIT_VALUES))


def first_row(rows: int) -> int:
    """The mask must not be empty."""
    return (rows & -rows).bit_length() - 1
