"""Moves, as scenarios and counterexamples write them, and what a Run's steps have done."""

from collections.abc import Mapping
from typing import NamedTuple

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import require_key
from agent_graph.evaluator.session.sets import StateSet, every_if
from agent_graph.records.state import LAPS, State
from agent_graph.runs.changes import with_authorities, with_facts, with_record, with_reset
from agent_graph.runs.deltas import fingerprint, merge_patched, patch_between
from agent_graph.runs.log import RunLog, memory_of, state_of
from agent_graph.runs.memory import FACTS_REPLACED, FACTS_UPDATED, STEPPED
from agent_graph.runs.steps import StepReport, with_claim, with_step
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

Move = Mapping[str, Json]


def with_move(run: RunLog, program: AgentGraphProgram, move: Move) -> RunLog:
    """The Run after a move. A step of a node that an earlier move claimed brings that claim."""
    outcome, patch = Outcome(move.get("outcome", Outcome.COMPLETED)), move.get("patch", {})
    match move:
        case {"step": key}:
            lease = memory_of(run).leases.get(key)
            claim = lease.numbers[0] if lease else None
            return with_step(run, program, StepReport(key, outcome, patch, claim=claim))
        case {"claim": key}:
            return with_claim(run, program, key, "the scenario", seconds=600)
        case {"record": key}:
            return with_record(run, require_key(program, key), outcome, ABSENT, None)
        case {"reset": key}:
            return with_reset(run, program, key, move.get("downstream", False), None)
        case {"authorities": held}:
            return with_authorities(run, State(authorities=held).authorities, None)
        case {"facts": facts}:
            return with_facts(run, facts, {"type": FACTS_REPLACED}, None)
    return with_facts(run, merge_patched(run.facts, patch), {"type": FACTS_UPDATED}, None)


def facts_move(old: Mapping[str, Json], new: Mapping[str, Json]) -> Move:
    """The move from `old` facts to `new`: a patch or, if a fact must become null, all the facts."""
    patch = patch_between(old, new)
    if fingerprint(merge_patched(old, patch)) == fingerprint(new):
        return {"patch": patch}
    return {"facts": {name: value for name, value in new.items() if name != LAPS}}


class Done(NamedTuple):
    """A condition: `key` was stepped `completed`, and `since` has taken no step after that."""

    key: str
    since: str | None = None

    def after_step(self, key: str, outcome: str) -> bool | None:
        """Whether it holds after this step, or None if the step makes no difference."""
        if key == self.key and outcome == Outcome.COMPLETED:
            return True
        return False if key == self.since else None


class RunState(SingleState):
    """A Run's state, for a flow whose conditions may also ask what its steps have done."""

    def __init__(self, run: RunLog) -> None:
        super().__init__(state_of(run))
        self._events = run.events

    def has_done(self, done: Done) -> StateSet:
        steps = (event for event in reversed(self._events) if event["type"] == STEPPED)
        answers = (done.after_step(event["node"], event["outcome"]) for event in steps)
        return every_if(next((each for each in answers if each is not None), False))
