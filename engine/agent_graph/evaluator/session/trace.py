"""The record of a session's firings, which explanations, pictures and coverage all read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from agent_graph.core.walks import reachable
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.language import Rule

if TYPE_CHECKING:
    from agent_graph.records.explanation import DeadEnd, Input

EdgeKey = tuple[str, int]
"""The state key of an edge's source, and the edge's position in its Graph."""


class Place(NamedTuple):
    document: Document
    pointer: Pointer

    def __str__(self) -> str:
        return self.document.source(self.pointer)


class Firing(NamedTuple):
    """One rule that fired. `causes` are the positions of the earlier firings that it rests on."""

    rule: Rule[Any]
    node: str | None
    place: Place
    causes: tuple[int, ...] = ()
    inputs: tuple[Input, ...] = ()
    fields: Mapping[str, object] = {}

    @property
    def because(self) -> str:
        return self.rule.because.format_map(self.fields)


@dataclass
class Trace:
    """Every firing, in order. The maps have the position of the last firing about each thing."""

    firings: list[Firing] = field(default_factory=list)
    outcomes: dict[str, int] = field(default_factory=dict)  # has every reached node
    offers: dict[str, int] = field(default_factory=dict)
    waits: dict[str, int] = field(default_factory=dict)  # joins that were tried and not reached
    edges: dict[EdgeKey, int] = field(default_factory=dict)
    taken: set[EdgeKey] = field(default_factory=set)  # edges that let the work through
    verdicts: dict[str | None, int] = field(default_factory=dict)  # by the frame's calling node
    dead_ends: list[DeadEnd] = field(default_factory=list)

    def record(self, firing: Firing) -> int:
        self.firings.append(firing)
        return len(self.firings) - 1

    def behind(self, positions: Iterable[int]) -> list[int]:
        """These firings and all that they rest on, in order."""
        return sorted(reachable(positions, lambda position: self.firings[position].causes))

    def is_open(self, edge: EdgeKey) -> bool:
        """Whether an edge was taken, and no later firing shut it."""
        last = self.firings[self.edges[edge]].rule.then if edge in self.edges else None
        return edge in self.taken and last != Passage(None)

    def outcome(self, key: str) -> str | None:
        """What became of a node, or None if it was never reached."""
        return str(self.firings[self.outcomes[key]].rule.then) if key in self.outcomes else None
