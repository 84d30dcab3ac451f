"""What `diff` compares, for one state and for sets of states."""

from dataclasses import fields
from functools import cache
from itertools import groupby
from typing import Any

from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.session.sets import NONE, StateSet, grouped, union
from agent_graph.providers.definitions.model import Action
from agent_graph.records.diff import Behaviour, Invocation, Leader


class Observer:
    """Reads the behaviour of one version."""

    def __init__(self, program: AgentGraphProgram) -> None:
        self.program = program
        self._leader = cache(self._new_leader)

    def behaviour(self, decision: Decision) -> Behaviour:
        leaders = sorted(decision.leaders, key=lambda candidate: candidate.key)
        candidates = tuple(sorted(candidate.key for candidate in decision.candidates))
        return Behaviour(
            decision.status, decision.outcome, candidates, tuple(map(self._leader, leaders))
        )

    def offers(self, top: Scope) -> dict[tuple[str, Leader | None], StateSet]:
        """By key, the states in which a node is a candidate, and those in which it may lead."""
        parts: list[tuple[tuple[str, Leader | None], StateSet]] = []
        better = NONE
        for _, group in groupby(self.program.decisions.offers(top), lambda each: each[0].standing):
            for candidate, states in (equals := list(group)):
                parts.append(((candidate.key, None), states))
                parts.append(((candidate.key, self._leader(candidate)), states & ~better))
            better |= union(states for _, states in equals)
        return grouped(parts)

    def scripts_and_skills(self) -> dict[str, str]:
        """The digest of each such file that the Graph brings in."""
        definitions = self.program.definitions
        used = definitions.files_of(definitions.graph(self.program.graph))
        return {
            path: definitions.digests[path]
            for action in definitions.actions.values()
            if action.path in used
            for path in action.files - {action.path, action.input_schema, action.output_schema}
        }

    def _new_leader(self, candidate: Candidate) -> Leader:
        work = self.program.node(candidate.key).work_for(candidate.resolution)
        paths: dict[Any, str | None] = {
            "action": work.action,
            "inspection": work.inspection,
            "resolution": work.resolution,
        }
        actions = {role: self.program.definitions.actions[at] for role, at in paths.items() if at}
        does = tuple(map(_in_short, actions.values()))
        runs = tuple(_invocation(role, action) for role, action in actions.items())
        return Leader(candidate.key, candidate.reason_code, candidate.availability, does, runs)


def _invocation(role: Any, action: Action) -> Invocation:
    return Invocation(role, *(getattr(action, field.name) for field in fields(Invocation)[1:]))


def _in_short(action: Action) -> str:
    words = [action.command or action.handler or action.entry or action.skill or "", *action.args]
    return f"{action.id} ({action.effect}): {' '.join(words)}"
