"""Counts over a whole batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.core.text import counted
from agent_graph.records.state import State
from agent_graph_rulesets.words import Outcome


@dataclass(frozen=True)
class NodeCounts(Record):
    """Of the states, how many reach the node, offer it, and end with each outcome for it."""

    reached: int
    offered: int
    outcomes: Mapping[str, int]


@dataclass(frozen=True)
class EdgeCount(Record):
    """`source` and `target` are state keys."""

    source: str
    target: str
    taken: int

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the command line prints it."""
        return {"from": self.source, "to": self.target, "taken": self.taken}


@dataclass(frozen=True)
class Stuck(Record):
    """A dead end of `count` blocked states. The first of them is `example`, on `line`.

    With no `outcome` it is a join that only some of its edges reach.
    """

    node: str
    outcome: Outcome | None = field(metadata=NULLABLE)
    fact: str | None
    count: int
    line: int
    file: str | None
    because: str
    example: State = field(metadata=INTERNAL)


@dataclass(frozen=True)
class BatchSummary(Record):
    """`states` were evaluated and `errors` were bad lines. Each `by_` map has its largest first.

    `first_errors` has an example of each code. The last four are None if they were not counted.
    """

    states: int
    errors: int
    by_status: Mapping[str, int]
    by_node: Mapping[str, int]
    by_diagnostic: Mapping[str, int]
    by_error: Mapping[str, int]
    first_errors: Mapping[str, str] = field(default_factory=dict, metadata=INTERNAL)
    nodes: Mapping[str, NodeCounts] | None = None
    edges: tuple[EdgeCount, ...] | None = None
    stuck: tuple[Stuck, ...] | None = None
    facts_never_seen: tuple[str, ...] | None = None

    @property
    def headline(self) -> str:
        """Such as "50 states: 41 actionable, 7 waiting for a user, 2 blocked"."""
        words = {"waiting-user": "waiting for a user", "error": "in error"}
        counts = (f"{n:,} {words.get(status, status)}" for status, n in self.by_status.items())
        text = ": ".join(filter(None, [counted(self.states, "state"), ", ".join(counts)]))
        return f"{text}; and {counted(self.errors, 'bad line')}" if self.errors else text
