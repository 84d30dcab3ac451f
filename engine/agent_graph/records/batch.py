"""Counts over a whole batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.core.text import counted, one_line, place_of, shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.state import State
from agent_graph_rulesets.language import Outcome, Status

_LONGEST_ID = 80
_LONGEST_VALUE = 40


@dataclass(frozen=True)
class NodeCounts(Record):
    """How many of a batch's states reach a node, offer it, and end with each outcome for it.

    `stuck` counts the states that have a dead end there, whether or not another branch can move.
    """

    reached: int
    offered: int
    stuck: int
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
    def reason(self) -> str:
        """`because`, with any values that were found."""
        return self.because

    @property
    def example_name(self) -> str:
        """Such as `prices (line 2, in fleet.jsonl)`."""
        place = place_of(self.line, self.file)
        if self.id is None:
            return place
        name = self.id if isinstance(self.id, str) and self.id else compact_json(self.id)
        return f"{shortened(one_line(name), _LONGEST_ID)} ({place})"


@dataclass(frozen=True)
class FoundValue(Record):
    """A value that failed a check in `count` states. A long one is cut short, as text."""

    value: Json = field(metadata=NULLABLE)
    count: int


@dataclass(frozen=True)
class Stuck(Pile):
    """The states at one dead end. With no `outcome`, it is a join that only some edges reach.

    If some of them have the `fact`, `found` has its commonest values.
    """

    outcome: Outcome | None = field(metadata=NULLABLE)
    fact: str | None
    found: tuple[FoundValue, ...] | None = None

    @property
    def reason(self) -> str:
        """`because`, with any values that were found."""
        values = (f"{_shown(each.value)} in {each.count:,}" for each in self.found or ())
        return f"{self.because}; it is {', '.join(values)}" if self.found else self.because


Piles = list[tuple[str, Sequence[Pile], int, str]]


@dataclass(frozen=True)
class GroupSummary(Record):
    """The counts for the states that have one `value` of a field. It is None if they lack it."""

    value: Json = field(metadata=NULLABLE)
    states: int
    by_status: Mapping[str, int]
    stuck: tuple[Stuck, ...]
    waiting: tuple[Pile, ...]
    stalled: tuple[Stuck, ...]
    stalled_states: int

    @property
    def name(self) -> str:
        """Its value, as short text."""
        return _shown(self.value)

    @property
    def headline(self) -> str:
        """As `BatchSummary.headline`."""
        return _headline(self)

    def piles(self) -> Piles:
        """As `BatchSummary.piles`."""
        return _piles(self)


@dataclass(frozen=True)
class BatchSummary(Record):
    """Counts over a batch. `states` lines were evaluated, and `errors` lines were bad.

    Each `by_` map has its largest count first. `first_errors` has an example of each code. `stuck`
    has the dead ends of blocked states, and `stalled` the dead ends of the `stalled_states`, which
    can still move. `waiting` has the Gates at which `waiting-user` states wait. The fields from
    `nodes` on are None if they were not counted. `groups` split the states by the field `by`.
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
    by: str | None = None
    groups: tuple[GroupSummary, ...] | None = None

    @property
    def headline(self) -> str:
        """Such as "50 states: 41 actionable, 7 waiting for a user, 2 blocked"."""
        text = _headline(self)
        return f"{text}; and {counted(self.errors, 'bad line')}" if self.errors else text

    def piles(self) -> Piles:
        """`stuck`, `waiting` and `stalled`, if they have rows.

        Each comes as a tuple: its name, its rows, how many states it is drawn from, and their kind.
        """
        return _piles(self)


def _headline(counts: BatchSummary | GroupSummary) -> str:
    words = {"waiting-user": "waiting for a user", "error": "in error"}
    parts = (f"{n:,} {words.get(status, status)}" for status, n in counts.by_status.items())
    text = ": ".join(filter(None, [counted(counts.states, "state"), ", ".join(parts)]))
    if counts.stalled_states:
        text += f"; {counts.stalled_states:,} with a stalled branch"
    return text


def _piles(counts: BatchSummary | GroupSummary) -> Piles:
    tables = [
        ("stuck", counts.stuck, counts.by_status.get(Status.BLOCKED), "blocked"),
        ("waiting", counts.waiting, counts.by_status.get(Status.WAITING_USER), "waiting"),
        ("stalled", counts.stalled, counts.stalled_states, "stalled"),
    ]
    return [(name, rows, base, kind) for name, rows, base, kind in tables if rows and base]


def _shown(value: Json) -> str:
    return shortened(compact_json(value), _LONGEST_VALUE)
