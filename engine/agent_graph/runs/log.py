"""A Run as it is stored, and the one way in which it changes: by logging an event."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar
from uuid import uuid4

from agent_graph.core.errors import require_type
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import require_entry
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.records.state import RUN_SCHEMA, State
from agent_graph.runs.history import History, history_detail, undo_detail
from agent_graph.runs.memory import RECORDED, STARTED, Event, Memory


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
    events: tuple[Event, ...]
    _file_name: str | None = field(default=None, metadata=INTERNAL, compare=False, repr=False)

    @cached_property
    def _memory(self) -> Memory:
        return Memory().after(self.events)

    @cached_property
    def _history(self) -> History:
        return History(self.events, state_of(self), self._file_name)


AnyRun = TypeVar("AnyRun", bound=RunLog)


def memory_of(run: RunLog, at: int | None = None) -> Memory:
    """Now, or just after the event numbered `at`."""
    if at is None:
        return run._memory
    return Memory().after(event for event in run.events if event["sequence"] <= at)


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
    now: datetime | None = None,
) -> AnyRun:
    require_entry(program)
    time, identity = timestamp(now), (str(uuid4()), program.provider, program.graph, program.entry)
    event: dict[str, Json] = {"sequence": 1, "at": time, "type": STARTED}
    facts = own_copy(state.facts)
    if schema := program.definitions.policy.facts:
        schema.require_fit(facts)
    if with_history:
        event["detail"] = {"history": history_detail(state, state)}
    return kind(*identity, workspace, time, time, facts, {}, state.authorities, (event,))


def with_event(run: AnyRun, changed: AnyRun, now: datetime | None, event: Event) -> AnyRun:
    """`changed`, which is `run` in its new state, with the event numbered, timed and appended."""
    if run.events and undo_detail(run.events[0]) and event["type"] != RECORDED:
        undo = history_detail(state_of(run), state_of(changed))
        event = {**event, "detail": {**event.get("detail", {}), "history": undo}}
    numbered = {"sequence": len(run.events) + 1, "at": (time := timestamp(now)), **event}
    changed = replace(changed, updated_at=time, events=(*run.events, numbered))
    if "_memory" in vars(run):  # so that a series of changes does not reread the events
        vars(changed)["_memory"] = run._memory.after([numbered])
    return changed


def own_copy(value: Json) -> Json:
    """A copy, so that the caller's later edits do not rewrite the Run's past."""
    canonical_json(value)  # refuses what is not JSON
    return deepcopy(value)


def moment(now: datetime | None) -> datetime:
    require_type(datetime | None, "a datetime", now=now)
    return datetime.now(UTC) if now is None else now.astimezone(UTC)


def timestamp(now: datetime | None) -> str:
    return moment(now).isoformat(timespec="milliseconds").replace("+00:00", "Z")
