"""A stored Run as it was at one moment, without its events."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import program_of
from agent_graph.api.status import explanation_of, status_of
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import RunStatus
from agent_graph.records.state import State
from agent_graph.runs import codec
from agent_graph.runs.account import consequences_of
from agent_graph.runs.events import Event
from agent_graph.store.gates import WaitingGate, waiting_gates
from agent_graph.store.keeping.rows import KeptRun, Row


class _Moment:
    """What a snapshot is read from. The store goes on using `_run`, so no caller is given that."""

    def __init__(
        self, row: Row, run: KeptRun, load: Callable[[str], Provider], events: Sequence[Event] = ()
    ) -> None:
        self._row = row
        self._run = run
        self._load = load
        self._events = events

    @cached_property
    def _own(self) -> KeptRun:
        return self._run.with_own_values(self._row)


def _member(path: str) -> Any:
    """A field that is looked up when asked for, since most results of changes are not read."""
    return property(attrgetter(path))


@dataclass(init=False)
class RunSnapshot(_Moment, Record):
    """What a change of a stored Run gives: the fields of a `Run`, but for its events.

    `version` is the digest of its bundle, and `sequence` the number of its last event.
    """

    id: str = _member("_row.id")
    provider: str = _member("_row.provider")
    graph: str = _member("_row.graph")
    entry: str = _member("_row.entry")
    workspace: str | None = _member("_run.workspace")
    created_at: str = _member("_run.created_at")
    updated_at: str = _member("_run.updated_at")
    facts: Mapping[str, Json] = _member("_own.head.state.facts")
    outcomes: Mapping[str, Mapping[str, Json]] = _member("_own.outcomes")
    authorities: tuple[str, ...] = _member("_run.head.state.authorities")
    version: str = _member("_row.bundle")
    sequence: int = _member("_run.head.sequence")

    def state(self) -> State:
        """Its facts, outcomes and authorities."""
        return self._own.head.state

    def select(self) -> Graph:
        """Its own Graph, of its own version."""
        return self._load(self.version).graph(self.graph, self.entry)

    def status(self) -> RunStatus:
        """Its Evaluation, primary Route, attempts and claims."""
        return status_of(self.select(), self._run.head, self.workspace)

    def explain(self, node: str | None = None) -> Explanation:
        """As `Run.explain`."""
        return explanation_of(self.select(), self._own.head, node)

    def gates(self) -> tuple[WaitingGate, ...]:
        """The Gates that wait for a user."""
        return tuple(waiting_gates(program_of(self.select()), self._own))

    def new_events(self) -> tuple[Mapping[str, Json], ...]:
        """The events that the change added. There are none if it had nothing to do."""
        return tuple(json.loads(compact_json(codec.encoded(each))) for each in self._events)

    def consequences(self) -> tuple[str, ...]:
        """In words, what the change did unasked, such as start a lap."""
        return tuple(consequences_of(self._events, self.graph))
