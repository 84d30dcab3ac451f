"""Rebuilding a Run's earlier states from its events.

Outcomes are replayed from the start. Facts and authorities are undone backwards from the present,
for as long as each event that changed them says how, in `detail.history`.
"""

from collections.abc import Iterator, Mapping, Sequence

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_none
from agent_graph.core.text import counted
from agent_graph.formats.identity.canonical import digest
from agent_graph.records.state import State
from agent_graph.runs.deltas import undo_list, undone
from agent_graph.runs.memory import (
    GAVE_UP,
    MIGRATED,
    RECORDED,
    STEPPED,
    Event,
    detail_of,
    with_keys_renamed,
)
from agent_graph_rulesets.language import Outcome

_Outcomes = dict[str, Outcome | None]  # None stands for one that was cleared


def history_detail(before: State, after: State) -> dict[str, Json]:
    """How to undo an event. The `digest` of the new facts reveals any later edit by hand."""
    detail: dict[str, Json] = {"digest": _short_digest(after.facts)}
    if undo := list(undo_list(before.facts, after.facts, [])):
        detail["undo"] = undo
    if before.authorities != after.authorities:
        detail["authorities"] = list(before.authorities)
    return detail


def undo_detail(event: Event) -> Mapping[str, Json] | None:
    if event["type"] == RECORDED:  # its detail is the host's own
        return None
    history = detail_of(event).get("history")
    return history if isinstance(history, dict) and "digest" in history else None


class History:
    """A Run's earlier states.

    A checkpoint has the same events as the Run that made it, but has lost its authorities. Only the
    `file_name` tells the two apart.
    """

    def __init__(self, events: Sequence[Event], present: State, file_name: str | None) -> None:
        self._events, self._present, self._file_name = events, present, file_name
        self._replaced: list[_Outcomes] = []  # by each event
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
            if event["sequence"] == sequence:
                if state is None:
                    first = self._events[self._first_known]["sequence"]
                    message = f"this Run's events do not tell its state before event {first}"
                    advice = "run start --history makes one that keeps every state"
                    raise AgentGraphError("run-history-missing", f"{message}; {advice}")
                return state
        message = f"this Run has no event {sequence}; it has {counted(len(self._events), 'event')}"
        raise AgentGraphError("run-event-missing", message)

    def _first_with_outcomes(self) -> int:
        """The first event whose outcomes are known: the last, unless the events explain them."""
        outcomes: _Outcomes = {}
        for event in self._events:
            changes = _outcome_changes(event, outcomes)
            self._replaced.append({key: outcomes.get(key) for key in changes})
            outcomes |= changes
        return 0 if without_none(outcomes) == self._present.outcomes else len(self._events) - 1

    def _first_with_facts(self) -> int:
        """The first event after which the facts and authorities are known."""
        state = State(self._present.facts, None, self._present.authorities)
        facts_checked = authorities_checked = len(self._events) - 1
        for at, event in reversed(list(enumerate(self._events))):
            history = undo_detail(event)
            if history and history["digest"] != _short_digest(state.facts):
                return facts_checked
            facts_checked = at if history else facts_checked
            if event["type"] == "authorities.updated":
                if detail_of(event).get("authorities") != list(state.authorities):
                    return authorities_checked
                authorities_checked = at
            if not history and self._hides_a_change(event):
                return at
            try:
                state = _before(event, state)
            except (LookupError, TypeError, ValueError, AttributeError, AgentGraphError):
                return at  # its history is damaged
        return 0

    def _hides_a_change(self, event: Event) -> bool:
        """Whether an event with no undo list may have changed the facts or the authorities."""
        if event["type"] == "run.checkpointed":
            return bool(self._file_name) and detail_of(event).get("checkpoint") == self._file_name
        is_patch = event["type"] != RECORDED and bool(detail_of(event).keys() & {"keys", "lap"})
        return is_patch or event["type"].startswith(("facts.", "authorities.", "run.resumed"))


def _before(event: Event, state: State) -> State:
    """The facts and authorities before the event, given the state after it."""
    history = undo_detail(event) or {}
    facts = undone(state.facts, history.get("undo", []))
    return State(facts, None, history.get("authorities", state.authorities))


def _outcome_changes(event: Event, outcomes: _Outcomes) -> _Outcomes:
    detail = {} if event["type"] == RECORDED else detail_of(event)
    cleared, renames = detail.get("cleared"), detail.get("renamed")
    changes: _Outcomes = dict.fromkeys(map(str, cleared if isinstance(cleared, list) else ()))
    if event["type"] in (STEPPED, GAVE_UP, RECORDED) and {"node", "outcome"} <= event.keys():
        changes[event["node"]] = Outcome(event["outcome"])
    if event["type"] == MIGRATED and isinstance(renames, dict):
        standing = without_none(outcomes | changes)
        new_keys = {old: str(new) for old, new in renames.items()}
        changes |= dict.fromkeys(standing) | with_keys_renamed(standing, new_keys)
    return changes


def _short_digest(facts: Json) -> str:
    return digest(facts).removeprefix("sha256:")[:16]
