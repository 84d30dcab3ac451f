"""Counts of where states are, which add up over the chunks of a batch."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.session.trace import EdgeKey
from agent_graph.records.checks import FactCheck
from agent_graph_rulesets.words import Outcome


class DeadEnd(NamedTuple):
    """With no `outcome`, it is a join. `check` is the first that fails there."""

    node: str
    outcome: Outcome | None
    check: FactCheck | None = None


class Example(NamedTuple):
    line: int
    file: str | None
    text: bytes


@dataclass
class Census:
    """`lacking` counts the states at a dead end in which the fact that it checks is absent."""

    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    offered: Counter[str] = field(default_factory=Counter)
    taken: Counter[EdgeKey] = field(default_factory=Counter)
    stuck: Counter[DeadEnd] = field(default_factory=Counter)
    lacking: Counter[DeadEnd] = field(default_factory=Counter)
    examples: dict[DeadEnd, Example] = field(default_factory=dict)
    paths_seen: set[str] = field(default_factory=set)

    def add(self, later: "Census") -> None:
        for name in ("outcomes", "offered", "taken", "stuck", "lacking", "paths_seen"):
            getattr(self, name).update(getattr(later, name))
        for dead_end, example in later.examples.items():
            self.examples.setdefault(dead_end, example)


class Decided(Protocol):
    """The states of a chunk, once they have been through the rules. Each has a row."""

    decisions: list[Decision]
    selected: Iterable[bool]

    def census(self, weights: list[int], examples: Callable[[int], Example]) -> Census:
        """A row stands for as many states as its weight."""

    def first_dead_ends(self) -> list[DeadEnd | None]: ...

    def first_null(self) -> tuple[int, str] | None:
        """The row and the path of a null that satisfies `exists: true`."""
