"""Counts over a whole batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.core.text import counted, one_line, place_of, shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.state import State
from agent_graph_rulesets.language import Outcome, Status

_LONGEST_ID = 80


@dataclass(frozen=True)
class NodeCounts(Record):
    """How many of a batch's states reach a node, offer it, and end with each outcome for it."""

    reached: int
    offered: int
    outcomes: Mapping[str, int]


@dataclass(frozen=True)
class EdgeCount(Record):
    """How many states took an edge. `source` and `target` are state keys."""

    source: str
    target: str
    taken: int

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the command line prints it."""
        return {"from": self.source, "to": self.target, "taken": self.taken}


@dataclass(frozen=True)
class Pile(Record):
    """`count` states whose work waits at one node. The first of them is `example`, on `line`."""

    node: str
    count: int
    line: int
    file: str | None
    id: Json
    because: str
    example: State = field(metadata=INTERNAL)

    @property
    def example_name(self) -> str:
        """Such as `prices (line 2, in fleet.jsonl)`."""
        place = place_of(self.line, self.file)
        if self.id is None:
            return place
        name = self.id if isinstance(self.id, str) and self.id else compact_json(self.id)
        return f"{shortened(one_line(name), _LONGEST_ID)} ({place})"


@dataclass(frozen=True)
class Stuck(Pile):
    """The states at one dead end. With no `outcome`, it is a join that only some edges reach."""

    outcome: Outcome | None = field(metadata=NULLABLE)
    fact: str | None


@dataclass(frozen=True)
class BatchSummary(Record):
    """Counts over a batch. `states` lines were evaluated, and `errors` lines were bad.

    Each `by_` map has its largest count first. `first_errors` has an example of each code. `stuck`
    has the dead ends of blocked states, and `stalled` the dead ends of the `stalled_states`, which
    can still move. `waiting` has the Gates at which `waiting-user` states wait. The fields from
    `nodes` on are None if they were not counted.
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
    waiting: tuple[Pile, ...] | None = None
    stalled: tuple[Stuck, ...] | None = None
    stalled_states: int | None = None
    facts_never_seen: tuple[str, ...] | None = None

    @property
    def headline(self) -> str:
        """Such as "50 states: 41 actionable, 7 waiting for a user, 2 blocked"."""
        words = {"waiting-user": "waiting for a user", "error": "in error"}
        counts = (f"{n:,} {words.get(status, status)}" for status, n in self.by_status.items())
        text = ": ".join(filter(None, [counted(self.states, "state"), ", ".join(counts)]))
        if self.stalled_states:
            text += f"; {self.stalled_states:,} with a stalled branch"
        return f"{text}; and {counted(self.errors, 'bad line')}" if self.errors else text

    def piles(self) -> list[tuple[str, Sequence[Pile], int, str]]:
        """`stuck`, `waiting` and `stalled`, if they have rows.

        Each comes as a tuple: its name, its rows, how many states it is drawn from, and their kind.
        """
        tables = [
            ("stuck", self.stuck, self.by_status.get(Status.BLOCKED), "blocked"),
            ("waiting", self.waiting, self.by_status.get(Status.WAITING_USER), "waiting"),
            ("stalled", self.stalled, self.stalled_states, "stalled"),
        ]
        return [(name, rows, base, kind) for name, rows, base, kind in tables if rows and base]
