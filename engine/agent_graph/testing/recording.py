"""Writing a Run's history as a scenario."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_empty, without_none
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.schemas.properties import SCENARIO_SCHEMA
from agent_graph.records.state import LAPS, State
from agent_graph.runs import events
from agent_graph.runs.deltas import fingerprint, with_value, without
from agent_graph.runs.events import Event
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.log import RunLog, events_of, history_of
from agent_graph.runs.moves import Move, Playing, facts_move
from agent_graph.testing.generation import expected_of, write_new
from agent_graph_rulesets.language import Outcome

_COMMENT = "Generated: it records what this Run does today. Review it before you rely on it."
_LEADING_TO_GIVING_UP = events.Stepped, events.Retried, events.Expired, events.GaveUp


class _Moment(NamedTuple):
    """A move's event, the state just after it, and the state once the Run has given up."""

    event: Event
    state: State
    settled: State


def write_history(name: str, program: AgentGraphProgram, run: RunLog, path: Path) -> None:
    """Write a Run as a scenario. Each move is made again, so the scenario is known to pass."""
    past = history_of(run)
    past.state_at(events_of(run)[0].sequence if run.events else 1)  # refuses a Run with no history
    start, *later = _moments(list(past.backwards())[::-1])
    first = _as_read(program, start.state)
    fields = without_empty(first.to_dict())
    try:
        moves = list(_made_again(Playing.start(program, first), later))
    except AgentGraphError:  # before its first step, a Run takes what its guarantees would not
        moves = list(_made_again(Playing.start(program, first, is_guarded=False), later))
        fields["guarded"] = False
    moves = moves or [{"patch": {}, "expect": expected_of(program.decide(first))}]
    write_new(
        path, scenario_of(name, program.graph, program.entry, **fields, moves=moves), _COMMENT
    )


def scenario_of(name: str, graph: str, entry: str | None, **fields: Json) -> dict[str, Json]:
    return {"schema": SCENARIO_SCHEMA, "name": name, "graph": graph, "entry": entry, **fields}


def _moments(past: list[tuple[Event, State | None]]) -> list[_Moment]:
    """Giving up for want of attempts is part of the move that made it due, and so is a retry."""
    moments: list[_Moment] = []
    for event, state in past:
        assert state, "every state is known"
        follows = moments and isinstance(moments[-1].event.what, _LEADING_TO_GIVING_UP)
        match event.what:
            case events.GaveUp(timed_out=False) | events.Retried(outcome=None) if follows:
                moments[-1] = moments[-1]._replace(settled=state)
            case _:
                moments.append(_Moment(event, state, state))
    return moments


def _made_again(playing: Playing, moments: list[_Moment]) -> Iterator[Move]:
    program = playing.program
    for moment in moments:
        try:
            playing, move = _move_to(playing, moment)
        except AgentGraphError as error:
            message = (
                f"event {moment.event.sequence} cannot be made again on today's Graph: {error}"
            )
            raise AgentGraphError("run-not-replayable", message) from error
        if move != {"patch": {}}:
            yield {**move, "expect": expected_of(program.decide(playing.head.state))}


def _move_to(playing: Playing, moment: _Moment) -> tuple[Playing, Move]:
    state, wanted = (_as_read(playing.program, each) for each in (moment.state, moment.settled))
    failure = AgentGraphError("run-not-replayable", "it now leads to another state")
    for move in _possible_moves(playing, moment.event, state):
        try:
            after = playing
            made = move
            if move != {"patch": {}}:
                after, made = playing.after_saying_what_about(move)
        except AgentGraphError as refusal:
            failure = refusal
            continue
        reached = _as_read(playing.program, after.head.state)
        if fingerprint(reached.to_dict()) == fingerprint(wanted.to_dict()):
            return after, made
    raise failure


def _as_read(program: AgentGraphProgram, state: State) -> State:
    """The state with only those facts that the Graph reads."""
    read = program.fact_paths.children.keys() - {LAPS}
    facts = {name: value for name, value in state.facts.items() if name in read}
    return State(facts, state.outcomes, state.authorities)


def _possible_moves(playing: Playing, event: Event, after: State) -> Iterator[Move]:
    """The moves that may have caused an event."""
    before = _as_read(playing.program, playing.head.state)
    set_aside = event.aftermath.set_aside
    # Names are no business of a test, unless the policy goes by them.
    sender = {"by": event.by} if event.by and RunGraph.of(playing.program).signed else {}
    match event.what:
        case events.Stepped(key, outcome) | events.Recorded(key, outcome) if _is_recording(event):
            yield {"record": key, "outcome": outcome.value}
        case events.Stepped(key, outcome, keys, claim=claim):
            old = without(before.facts, set_aside)
            new = after.facts
            patch = _full_patch(*({k: f[k] for k in keys or () if k in f} for f in (old, new)))
            step = _step(playing, key, outcome, claim) | sender
            yield step | {"patch": patch} if patch else step
            yield step | {"patch": _with(patch, event)}
        case events.Retried(key, claim=claim):
            yield _step(playing, key, Outcome.FAILED, claim) | sender
        case events.GaveUp(key, timed_out=True):
            yield {"timeout": key}
        case events.Claimed(key) | events.GaveUp(key):
            yield {"claim": key} | sender
        case events.Released(key):
            yield {"release": key}
        case events.Expired(key):
            yield {"expire": key}
        case events.WasReset(key):
            yield from ({"reset": key}, {"reset": key, "downstream": True})
        case _ if before.authorities != after.authorities:
            yield {"authorities": list(after.authorities)}
        case _:  # a scenario leaves it to the lap to set evidence aside
            yield facts_move(without(before.facts, set_aside), after.facts)
            yield facts_move(before.facts, _with(after.facts, event))


def _step(playing: Playing, key: str, outcome: Outcome, claim: int | None) -> dict[str, Json]:
    is_late = bool(claim) and key not in playing.head.open_leases
    return {"step": key, "outcome": outcome.value, **({"late": True} if is_late else {})}


def _is_recording(event: Event) -> bool:
    """In some stored Runs, an operator's record is a step that counts no attempt."""
    what = event.what
    return isinstance(what, events.Recorded) or (
        event.aftermath.attempts == {} and not getattr(what, "claim", None)
    )


def _with(facts: Json, event: Event) -> Json:
    """The facts with those that the event set aside, which it may itself have brought."""
    for path, value in event.aftermath.set_aside.items():
        facts = with_value(facts, path.split("."), value)
    return facts


def _full_patch(old: Json, new: Json) -> Json:
    """A merge patch that also repeats unchanged values, since the step's lap might remove them."""
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    kept = {name: _full_patch(old.get(name), value) for name, value in without_none(new).items()}
    return {name: None for name in old if name not in new} | kept
