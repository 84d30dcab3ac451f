"""A stored Run as it was at one moment, without its events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import program_of
from agent_graph.api.status import explanation_of, status_of
from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import RunStatus
from agent_graph.records.state import State
from agent_graph.runs import codec
from agent_graph.runs.account import consequences_of
from agent_graph.runs.events import Event
from agent_graph.store.gates import WaitingGate, waiting_gates
from agent_graph.store.keeping.rows import KeptRun


@dataclass(frozen=True)
class RunSnapshot(Record):
    """What a change of a stored Run gives: the fields of a `Run`, but for its events.

    `version` is the digest of its bundle, and `sequence` the number of its last event.
    """

    id: str
    provider: str
    graph: str
    entry: str
    workspace: str | None
    created_at: str
    updated_at: str
    facts: Mapping[str, Json]
    outcomes: Mapping[str, Mapping[str, Json]]
    authorities: tuple[str, ...]
    version: str
    sequence: int
    _kept: KeptRun = field(metadata=INTERNAL, compare=False, repr=False)
    _events: Sequence[Event] = field(metadata=INTERNAL, compare=False, repr=False)
    _load: Callable[[str], Provider] = field(metadata=INTERNAL, compare=False, repr=False)

    def state(self) -> State:
        """Its facts, outcomes and authorities."""
        return self._kept.head.state

    def select(self) -> Graph:
        """Its own Graph, of its own version."""
        return self._load(self.version).graph(self.graph, self.entry)

    def status(self) -> RunStatus:
        """Its Evaluation, primary Route, attempts and claims."""
        return status_of(self.select(), self._kept.head, self.workspace)

    def explain(self, node: str | None = None) -> Explanation:
        """As `Run.explain`."""
        return explanation_of(self.select(), self._kept.head, node)

    def gates(self) -> tuple[WaitingGate, ...]:
        """The Gates that wait for a user."""
        return tuple(waiting_gates(program_of(self.select()), self._kept))

    def new_events(self) -> tuple[Mapping[str, Json], ...]:
        """The events that the change added. There are none if it had nothing to do."""
        return tuple(map(codec.encoded, self._events))

    def consequences(self) -> tuple[str, ...]:
        """In words, what the change did unasked, such as start a lap."""
        return tuple(consequences_of(self._events, self.graph))


def snapshot_of(
    run: KeptRun, load: Callable[[str], Provider], events: Sequence[Event] = ()
) -> RunSnapshot:
    head = run.head
    return RunSnapshot(
        *(
            run.id,
            run.provider,
            run.graph,
            head.entry,
            run.workspace,
            run.created_at,
            run.updated_at,
        ),
        *(head.state.facts, run.outcomes, head.state.authorities, run.bundle, head.sequence),
        *(run, events, load),
    )
