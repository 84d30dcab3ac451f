"""A decision in the making: the events so far, and the head that they lead to."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, every_if
from agent_graph.records.state import LAPS, State, state_of_parts
from agent_graph.runs.codec import timestamp
from agent_graph.runs.deltas import has_value, is_same, patch_between
from agent_graph.runs.events import (
    Aftermath,
    Checkpointed,
    Event,
    GaveUp,
    Occurrence,
    Recorded,
    Renewed,
    Request,
    Resumed,
    Retried,
    Stepped,
    StoredGraph,
    WasReset,
)
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.receipts import Receipts
from agent_graph.runs.rules.admission import is_left_waiting
from agent_graph.runs.rules.heads import Prospects, retries_at
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.retries import Retries


class Progress(NamedTuple):
    """The keys of the nodes that a change counts as done, and as at work."""

    done: tuple[str, ...] = ()
    working: tuple[str, ...] = ()


class Change(NamedTuple):
    """An event, and the state just after it."""

    event: Event
    state: State
    progress: Callable[[], Progress] = Progress  # only scenarios and proofs ask


class Ruling(NamedTuple):
    """What a command comes to. With no changes, it was taken and had nothing to do.

    A refusal is raised, unless the refused report is logged: then it is here, to raise once the
    changes are kept. `lease` is the one that the command took or renewed.
    """

    changes: list[Change]
    head: Head
    refusal: AgentGraphError | None = None
    lease: Lease | None = None


class OneState(SingleState):
    """One state of a Run, as a `Result` for the rules."""

    is_cancelled = False

    def __init__(self, graph: RunGraph, entry: str, state: State) -> None:
        super().__init__(state)
        self.graph = graph
        self._entry = entry

    @cached_property
    def prospects(self) -> Prospects:
        """Most Runs of a Graph go the same few ways, so the flow seldom has to run."""
        known = self.graph.known_prospects[self._entry, self.is_cancelled]
        prospects: Prospects | None = known.find(self.state)
        if not prospects:
            reader = SingleState(self.state)
            prospects = Prospects(self.graph, self.flow(reader), self.is_cancelled)
            size = 1 + prospects.detach(self.graph)
            known.add(reader, prospects, size)
        return prospects

    def flow(self, reader: SingleState | None = None) -> Scope:
        return Scope.of(Flow(self.graph.compiled, reader or self), self._entry)

    @property
    def ending(self) -> Outcome | None:
        return next(iter(self.prospects.endings), None)

    def offered(self, node: RunNode) -> StateSet:
        return self.prospects.offered.get(node.key, NONE)

    def ended_as(self, outcome: Outcome) -> StateSet:
        return self.prospects.endings.get(outcome, NONE)


class OneHead(OneState):
    """One Run, as `Heads` for the rules."""

    def __init__(self, graph: RunGraph, head: Head) -> None:
        super().__init__(graph, head.entry, head.state)
        self.head = head
        self.is_cancelled = head.is_cancelled

    def spent(self, node: RunNode) -> StateSet:
        limit = node.policy.attempts
        return every_if(limit and self.head.attempts.get(node.key, 0) >= limit)

    def held(self, node: RunNode) -> StateSet:
        lease = self.head.leases.get(node.key)
        return every_if(lease and not lease.is_expired)

    def retries(self, node: RunNode) -> Partition[Retries]:
        return {retries_at(node, self.head.retries.get(node.key, 0)): EVERY}

    def remembers(self, path: str) -> StateSet:
        return every_if(path in self.head.watched or has_value(self.state.facts, path))


class Draft:
    """`by` and `request` go into the event that is the command's own.

    Deadlines run by the `graph`. Without a clock, as in a scenario, nothing comes due by itself.
    A `view` of the same head spares working out again what it offers.
    """

    def __init__(
        self,
        head: Head,
        receipts: Receipts,
        now: datetime,
        by: str | None = None,
        request: Request | None = None,
        graph: RunGraph | None = None,
        *,
        has_clock: bool = True,
        view: OneHead | None = None,
    ) -> None:
        self.graph = graph
        self.has_clock = has_clock
        self.head = head
        self.receipts = receipts
        self.now = now
        self.by = by
        self.request = request
        self.changes: list[Change] = []
        self._view = view

    def under(self, graph: RunGraph) -> OneHead:
        """The Run as it now stands. Its flow is run once, however often it is asked."""
        if not (self._view and self._view.graph is graph and self._view.head is self.head):
            self._view = OneHead(graph, self.head)
        return self._view

    def adopting(self, graph: RunGraph) -> StoredGraph | None:
        """What an event must say, so that the Run goes by this Graph from then on."""
        if self.head.graphs.get(graph.version) != graph.text:
            return StoredGraph(graph.version, graph.text)
        return None if self.head.version == graph.version else StoredGraph(graph.version)

    def log(
        self,
        what: Occurrence,
        aftermath: Aftermath = Aftermath(),
        state: State | None = None,
        progress: Callable[[], Progress] = Progress,
        *,
        is_own: bool = True,
    ) -> None:
        """Add an event. The `state` has its facts and authorities; the outcomes follow from it."""
        head = self.head
        state = state or self.head.state
        facts = state.facts
        if laps := aftermath.lap or head.laps:  # the count wins over any edit of that fact
            facts = facts if is_same(facts.get(LAPS), laps) else {**facts, LAPS: laps}
        if head.set_aside and facts is not head.state.facts:
            aftermath = aftermath._replace(
                returned=[p for p in head.set_aside if has_value(facts, p)]
            )
        number = head.sequence + (not isinstance(what, Renewed))
        sender = (self.by, self.request) if is_own else ()
        event = Event(number, timestamp(self.now), what, aftermath, *sender)
        state = state_of_parts(facts, event.outcomes_after(head.state.outcomes), state.authorities)
        self.head = head.after([event], state)
        if clocks := self._deadlines_patch(event):
            event = event._replace(aftermath=aftermath._replace(deadlines_from=clocks))
            self.head = head.after([event], state)
        self.changes.append(Change(event, state, progress))

    def has_come(self, time: datetime) -> bool:
        return self.has_clock and time <= self.now

    def after(self, seconds: float) -> str:
        """The time that is so long from now."""
        try:
            return timestamp(self.now + timedelta(seconds=seconds))
        except OverflowError:
            message = "this wait would end after the last date that can be written"
            raise AgentGraphError("option-invalid", message) from None

    def ruling(self, refusal: AgentGraphError | None = None, lease: Lease | None = None) -> Ruling:
        return Ruling(self.changes, self.head, refusal, lease)

    def _deadlines_patch(self, event: Event) -> dict[str, str | None]:
        """The deadlines that this last event starts, starts anew or stops."""
        head = self.head
        graph = self.graph
        if not (graph and head.is_guarded and (graph.timed or head.deadlines_from)):
            return {}
        if isinstance(event.what, Renewed | Checkpointed | Resumed):  # they alter no offer
            return {}
        run = self.under(graph)
        running = dict(head.deadlines_from)
        if isinstance(event.what, Stepped | Retried | GaveUp | Recorded | WasReset):
            running.pop(event.what.node, None)
        # Nobody can claim a node during its backoff, so that time does not count.
        since = {
            node.key: running.get(node.key) or max(event.at, head.not_before.get(node.key, ""))
            for node in graph.timed
            if is_left_waiting(run, node)
        }
        return dict(patch_between(head.deadlines_from, since))
