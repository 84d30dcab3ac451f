"""A Run as a file holds it: a state and all its events. It changes only by a command's ruling."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar
from uuid import uuid4

from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.state import RUN_SCHEMA, State
from agent_graph.runs import codec
from agent_graph.runs.commands import Command, Sender
from agent_graph.runs.deciding.decide import decide
from agent_graph.runs.deciding.draft import Draft, Ruling
from agent_graph.runs.deciding.start import first_event
from agent_graph.runs.events import (
    Event,
    Migrated,
    Recorded,
    Renewed,
    Request,
    Started,
    with_keys_renamed,
)
from agent_graph.runs.head import Head
from agent_graph.runs.history import History, history_detail
from agent_graph.runs.receipts import Receipts, receipts_in
from agent_graph_rulesets.checks import ABSENT


@dataclass(frozen=True)
class RunLog(Record):
    """The fields of a Run. `outcomes` and `events` are as a file holds them."""

    SCHEMA = RUN_SCHEMA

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
    events: tuple[Mapping[str, Json], ...]
    _file_name: str | None = field(default=None, metadata=INTERNAL, compare=False, repr=False)

    @cached_property
    def _events(self) -> tuple[Event, ...]:
        return tuple(map(codec.decoded, self.events))

    @cached_property
    def _head(self) -> Head:
        head = Head(self.id, self.entry, state := state_of(self)).after(self._events, state)
        head.sequence = len(self.events)
        return head

    @cached_property
    def _receipts(self) -> Mapping[str, Event]:
        return {name: event for event in self._events for name in receipts_in(event)}

    @cached_property
    def _history(self) -> History:
        return History(self._events, state_of(self), self._file_name)


AnyRun = TypeVar("AnyRun", bound=RunLog)


def events_of(run: RunLog) -> tuple[Event, ...]:
    return run._events


def head_of(run: RunLog, at: int | None = None, state: State | None = None) -> Head:
    """Now, or just after the event numbered `at`, when the Run had this `state`."""
    if at is None:
        return run._head
    state = state or history_of(run).state_at(at)
    events = (event for event in run._events if event.sequence <= at)
    return Head(run.id, run.entry, state).after(events, state)


def receipts_of(run: RunLog) -> Receipts:
    return run._receipts


def state_of(run: RunLog) -> State:
    return State(run.facts, run.outcomes, run.authorities)


def history_of(run: RunLog) -> History:
    return run._history


def new_run(
    kind: type[AnyRun],
    program: AgentGraphProgram,
    state: State,
    *,
    workspace: str = ".",
    with_history: bool = True,
    is_guarded: bool = False,
    by: str | None = None,
    request: Request | None = None,
    now: datetime | None = None,
    id: str | None = None,
) -> AnyRun:
    now = now or datetime.now(UTC)
    nonce = str(uuid4())
    started = Started(nonce if id else None)
    state = State(state.facts, None, state.authorities)
    draft = Draft(Head(nonce, program.entry, state), {}, now, by, request)
    event = first_event(draft, program, started, is_guarded=is_guarded)
    event = event._replace(history=history_detail(state, state) if with_history else None)
    identity = id or nonce, program.provider, program.graph, program.entry
    events = (codec.encoded(event),)
    run = kind(*identity, workspace, event.at, event.at, state.facts, {}, state.authorities, events)
    vars(run).update(_events=(event,), _head=draft.head)
    return run


def ruling_on(
    run: RunLog,
    program: AgentGraphProgram | None,
    command: Command,
    sender: Sender = Sender(),
    now: datetime | None = None,
    *,
    has_clock: bool = True,
) -> Ruling:
    now = now or datetime.now(UTC)
    return decide(run._head, run._receipts, program, command, sender, now, has_clock=has_clock)


def with_ruling(run: AnyRun, ruling: Ruling) -> AnyRun:
    """The Run with the ruling's events appended. If there are none, it is the very same Run."""
    if not ruling.changes:
        return run
    written = list(run.events)
    events = list(run._events)
    records = dict(run.outcomes)
    keeps_history = bool(events and events[0].history)
    before = run._head.state
    receipts = dict(run._receipts)
    for event, state, _ in ruling.changes:
        if isinstance(event.what, Renewed):
            at = next(at for at, each in enumerate(events) if each.sequence == event.what.claim)
            written[at] = codec.renewed(written[at], event)
            events[at] = codec.decoded(written[at])
            continue
        if keeps_history:
            event = with_undo(event, before, state)
        written.append(codec.encoded(event))
        events.append(event)
        receipts |= dict.fromkeys(receipts_in(event), event)
        records = records_after(records, event, state)
        before = state
    changed = replace(
        run,
        updated_at=ruling.changes[-1].event.at,
        facts=ruling.head.state.facts,
        outcomes=records,
        authorities=ruling.head.state.authorities,
        events=tuple(written),
    )
    # A series of changes in memory does not read the events again.
    vars(changed).update(_events=tuple(events), _head=ruling.head, _receipts=receipts)
    return changed


def with_undo(event: Event, before: State, after: State) -> Event:
    """The event with its history. A record's detail is the host's own, and it alters no fact."""
    if isinstance(event.what, Recorded):
        return event
    return event._replace(history=history_detail(before, after))


def with_id(run: AnyRun, id: str) -> AnyRun:
    """The same Run under another id. Its work keeps its idempotency keys."""
    first = events_of(run)[0]
    if id == run.id or not isinstance(first.what, Started):
        return replace(run, id=id)
    started = codec.encoded(first._replace(what=Started(first.what.nonce or run.id)))
    return replace(run, id=id, events=(started, *run.events[1:]))


def records_after(records: Mapping[str, Json], event: Event, state: State) -> dict[str, Json]:
    """A file keeps each outcome with its time, and with the detail that the host gave."""
    if isinstance(event.what, Migrated):
        records = with_keys_renamed(records, event.what.renamed)
    after = {key: record for key, record in records.items() if key in state.outcomes}
    if recorded := event.recorded:
        key, outcome = recorded
        after[key] = {"outcome": str(outcome), "recordedAt": event.at}
        if (detail := getattr(event.what, "detail", ABSENT)) is not ABSENT:
            after[key]["detail"] = detail
    return after
