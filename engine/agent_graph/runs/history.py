"""Rebuilding a Run's earlier states from its events.

Outcomes are replayed from the start. Facts and authorities are undone backwards from the present,
for as long as each event that changed them says how, in its `history`.
"""

from collections.abc import Iterator, Sequence

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_none
from agent_graph.core.text import counted
from agent_graph.formats.identity.canonical import digest
from agent_graph.records.state import State
from agent_graph.runs.deltas import undo_list, undone
from agent_graph.runs.events import (
    Authorized,
    Checkpointed,
    Event,
    Foreign,
    Observed,
    Resumed,
    Stepped,
)
from agent_graph_rulesets.language import Outcome


def history_detail(before: State, after: State) -> dict[str, Json]:
    """How to undo an event. The `digest` of the new facts reveals any later edit by hand."""
    detail: dict[str, Json] = {"digest": _short_digest(after.facts)}
    if undo := list(undo_list(before.facts, after.facts, [])):
        detail["undo"] = undo
    if before.authorities != after.authorities:
        detail["authorities"] = list(before.authorities)
    return detail


class History:
    """A Run's earlier states.

    A checkpoint has the same events as the Run that made it, but has lost its authorities. Only the
    `file_name` tells the two apart.
    """

    def __init__(self, events: Sequence[Event], present: State, file_name: str | None) -> None:
        self._events = events
        self._present = present
        self._file_name = file_name
        # For each event, the outcomes that it replaced. None stands for a node that had none.
        self._replaced: list[dict[str, Outcome | None]] = []
        self._first_known = max(self._first_with_outcomes(), self._first_with_facts())

    def backwards(self) -> Iterator[tuple[Event, State | None]]:
        """Each event from the last, with the state just after it if that is known."""
        state = self._present
        for at in reversed(range(len(self._events))):
            yield self._events[at], state if at >= self._first_known else None
            if at > self._first_known:
                earlier = _before(self._events[at], state)
                outcomes = without_none({**state.outcomes, **self._replaced[at]})
                state = State(earlier.facts, outcomes, earlier.authorities)

    def state_at(self, sequence: int) -> State:
        for event, state in self.backwards():
            if event.sequence == sequence:
                if state is None:
                    first = self._events[self._first_known].sequence
                    message = f"this Run's events do not tell its state before event {first}"
                    advice = "run start --history makes one that keeps every state"
                    raise AgentGraphError("run-history-missing", f"{message}; {advice}")
                return state
        message = f"this Run has no event {sequence}; it has {counted(len(self._events), 'event')}"
        raise AgentGraphError("run-event-missing", message)

    def _first_with_outcomes(self) -> int:
        """The first event whose outcomes are known: the last, unless the events explain them."""
        outcomes: dict[str, Outcome] = {}
        for event in self._events:
            after = event.outcomes_after(outcomes)
            self._replaced.append(
                {key: outcomes.get(key) for key, _ in outcomes.items() ^ after.items()}
            )
            outcomes = after
        return 0 if outcomes == self._present.outcomes else len(self._events) - 1

    def _first_with_facts(self) -> int:
        """The first event after which the facts and authorities are known."""
        state = State(self._present.facts, None, self._present.authorities)
        facts_checked = authorities_checked = len(self._events) - 1
        for at, event in reversed(list(enumerate(self._events))):
            if event.history:
                if event.history["digest"] != _short_digest(state.facts):
                    return facts_checked
                facts_checked = at
            if isinstance(event.what, Authorized):
                held = event.what.authorities
                if held is None or tuple(held) != state.authorities:
                    return authorities_checked
                authorities_checked = at
            if not event.history and self._hides_a_change(event):
                return at
            try:
                state = _before(event, state)
            except (LookupError, TypeError, ValueError, AttributeError, AgentGraphError):
                return at  # its history is damaged
        return 0

    def _hides_a_change(self, event: Event) -> bool:
        """Whether an event with no undo list may have changed the facts or the authorities."""
        match event.what:
            case Checkpointed(name):
                return bool(self._file_name) and name == self._file_name
            case Observed() | Authorized() | Resumed() | Stepped(keys=[*_]):
                return True
            case Foreign(name):
                return name.startswith(("facts.", "authorities."))
        return bool(event.aftermath.lap or event.aftermath.set_aside)


def _before(event: Event, state: State) -> State:
    """The facts and authorities before the event, given the state after it."""
    history = event.history or {}
    facts = undone(state.facts, history.get("undo", []))
    return State(facts, None, history.get("authorities", state.authorities))


def _short_digest(facts: Json) -> str:
    return digest(facts).removeprefix("sha256:")[:16]
