"""Many states as bit masks. This module is compiled, since it reads every fact of a batch.

A mask is an integer with a bit for each state. The first state has the sign bit (two's complement),
so the set of all the states is -1, and `~` needs no mask of its own.
"""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, TypeVar

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, grouped, union
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, find, json_identity
from agent_graph_rulesets.words import Outcome

Item = TypeVar("Item")

_OUTCOMES = tuple(Outcome)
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


class Column:
    """The rows that have something at one path, grouped by the checks that hold for it."""

    def __init__(self, path: FactPath) -> None:
        self.path = path
        self.children: dict[str, Column] = {}
        self.by_checks: dict[frozenset[CompiledCheck], list[int]] = {}
        self.by_value: dict[object, list[int]] = {}  # the same lists, to test a value only once

    def add(self, value: Json, row: Any) -> None:
        if self.path.checks:
            self.rows_like(value).append(row)
        if type(value) is dict:
            members: dict[Json, Json] = value
        elif self.path.children:
            found = [(segment, find(value, [segment])) for segment in self.path.children]
            members = {segment: item for segment, item in found if item is not ABSENT}
        else:
            return
        for segment, item in members.items():
            child = self.child(segment)
            if child is not None:
                child.add(item, row)

    def child(self, segment: Any) -> "Column | None":
        child = self.children.get(segment)
        if child is None and segment in self.path.children:
            child = self.children[segment] = Column(self.path.children[segment])
        return child

    def rows_like(self, value: Json) -> list[int]:
        is_own_identity = value is True or value is False or type(value) is str
        identity = value if is_own_identity else json_identity(value)
        rows = self.by_value.get(identity)
        if rows is None:
            holding = frozenset([check for check in self.path.checks if check.holds(value)])
            rows = self.by_checks.setdefault(holding, [])
            if identity is not ABSENT:  # maps and lists have none
                self.by_value[identity] = rows
        return rows


class MaskReader:
    """Each state is read once, as it comes, so that none has to be kept."""

    def __init__(self, paths: FactPath, states: Iterable[State]) -> None:
        self.count = 0
        self._facts = Column(paths)
        self._outcomes: dict[tuple[str, Outcome], list[int]] = {}
        self._authorities: dict[str, list[int]] = {}
        for state in states:
            self._facts.add(state.facts, self.count)
            for recorded in state.outcomes.items():
                self._outcomes.setdefault(recorded, []).append(self.count)
            for authority in state.authorities:
                self._authorities.setdefault(authority, []).append(self.count)
            self.count += 1

    def passing(self, check: CompiledCheck) -> StateSet:
        column: Column = self._facts
        if_absent = check.holds(ABSENT)
        for segment in check.segments:
            if segment not in column.children:
                return EVERY if if_absent else NONE
            column = column.children[segment]
        groups = column.by_checks.items()
        unlike_absent = self.mask([rows for held, rows in groups if (check in held) != if_absent])
        return ~unlike_absent if if_absent else unlike_absent

    def recorded(self, key: str) -> Partition[Outcome | None]:
        rows = [(outcome, self._outcomes.get((key, outcome))) for outcome in _OUTCOMES]
        parts = {outcome: self.mask([each]) for outcome, each in rows if each}
        return grouped([(None, ~union(parts.values())), *parts.items()])

    def holding(self, authority: str) -> StateSet:
        return self.mask([self._authorities.get(authority, [])])

    def members(self, mask: Any, items: list[Item]) -> Iterator[Item]:
        """Of one item for each state, those whose state is in the set."""
        return compress(items, self.flags(mask))

    def flags(self, mask: Any) -> Any:
        """A byte for each state, which is 1 if the state is in the set."""
        return format(self.unsigned(mask), f"0{self.count}b").encode().translate(_DIGIT_VALUES)

    def first(self, mask: Any) -> int:
        """The row of the first state in a set that is not empty."""
        return self.count - self.unsigned(mask).bit_length()

    def unsigned(self, mask: Any) -> int:
        bits: int = mask % (1 << self.count)
        return bits

    def mask(self, groups: list[Any]) -> StateSet:
        digits = bytearray(b"0" * self.count)
        rows: list[Any]
        for rows in groups:
            for row in rows:
                digits[row] = 49  # "1"
        return int(digits, 2) - (int(digits[:1]) << self.count)
