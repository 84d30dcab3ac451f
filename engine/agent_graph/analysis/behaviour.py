"""What `diff` compares, for one state and for sets of states."""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from functools import cache
from itertools import groupby
from typing import Any

from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, grouped, union
from agent_graph.providers.definitions.model import Action, Definitions, Work
from agent_graph.records.diff import Behaviour, Invocation, Leader
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.settling import Settled

Aspects = Mapping[Any, StateSet]
"""Things that can be said of a state, each with the states of which it is true."""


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

    def behaviour_in(self, top: Scope) -> Behaviour:
        """Of the one state that flowed."""
        return self.behaviour(self.program.decisions.of(top, 1, lambda _, decisions: decisions)[0])

    def offers(self, top: Scope) -> Aspects:
        """Which nodes are candidates and which may lead, supposing that the Graph has not ended."""
        parts: list[tuple[Hashable, StateSet]] = []
        offers, better = self.program.decisions.offers(Scope(top.frame, EVERY, EVERY)), NONE
        for _, group in groupby(offers, lambda each: each[0].standing):
            for candidate, states in (equals := list(group)):
                parts += [(candidate.key, states), (self._leader(candidate), states & ~better)]
            better |= union(states for _, states in equals)
        return grouped(parts)

    def treatment(self, scope: Scope, name: str) -> Aspects:
        """The `course` of one of the frame's nodes, its final outcome, and how it is offered."""
        if not (node := scope.frame.graph.nodes.get(name)):
            return {}
        reached, outcomes = scope.frame.outcomes.get(node, (NONE, {}))
        parts: list[tuple[Hashable, StateSet]] = list(course(scope, name).items())
        parts += ((("ends", outcome), reached & part) for outcome, part in outcomes.items())
        for rule, states in scope.frame.result.offers.get(node, {}).items():
            if (offer := rule.then).availability:
                written = node.definition
                runs = invocations(self.program.definitions, written.work_for(offer.resolution))
                parts.append(((offer, written.priority, written.reason_code, runs), states))
        return grouped(parts)

    def _new_leader(self, candidate: Candidate) -> Leader:
        definitions = self.program.definitions
        node = definitions.graphs[candidate.graph].nodes[candidate.node]
        work = node.work_for(candidate.resolution)
        does = tuple(_in_short(definitions.actions[path]) for path in work.actions)
        runs = invocations(definitions, work)
        return Leader(candidate.key, candidate.reason_code, candidate.availability, does, runs)


def course(scope: Scope, name: str) -> Aspects:
    """Whether one of the frame's nodes is reached, and how it settles before any repeat."""
    frame = scope.frame
    if (node := frame.graph.nodes.get(name)) not in frame.reached:
        return {}

    def settling_as(outcome: Outcome) -> StateSet:
        return frame.fired(
            node, lambda r: isinstance(r.then, Settled) and r.then.outcome is outcome
        )

    return {"reached": frame.reached[node], **{each: settling_as(each) for each in Outcome}}


def unlike(one: Aspects, other: Aspects) -> StateSet:
    """The states of which something is true in only one of the two."""
    pairs = ((one.get(each, NONE), other.get(each, NONE)) for each in {**one, **other})
    return union(first & ~second | second & ~first for first, second in pairs)


def invocations(definitions: Definitions, work: Work) -> tuple[Invocation, ...]:
    paths = {"action": work.action, "inspection": work.inspection, "resolution": work.resolution}
    return tuple(_invocation(role, definitions.actions[at]) for role, at in paths.items() if at)


def _invocation(role: Any, action: Action) -> Invocation:
    return Invocation(role, *(getattr(action, field.name) for field in fields(Invocation)[1:]))


def _in_short(action: Action) -> str:
    words = [action.command or action.handler or action.entry or action.skill or "", *action.args]
    return f"{action.id} ({action.effect}): {' '.join(words)}"
