"""Goals: what should happen in a state.

A goal picks a set of states out of the flow. So the same goal is a formula to solve when the flow
ran on unknowns, and a test when it ran on real states. Its state keys start at the given frame.
"""

from collections.abc import Callable

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck, CompiledNode
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, at_least, union, where
from agent_graph.providers.definitions.model import Edge
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.language import Outcome, Resolution, Rule, Status
from agent_graph_rulesets.offers import Offer

Goal = Callable[[Scope], StateSet]


def every(*goals: Goal) -> Goal:
    return lambda scope: at_least(len(goals), [goal(scope) for goal in goals])


def some(*goals: Goal) -> Goal:
    return lambda scope: union(goal(scope) for goal in goals)


def negated(goal: Goal) -> Goal:
    return lambda scope: ~goal(scope)


def several(*goals: Goal) -> Goal:
    return lambda scope: at_least(2, [goal(scope) for goal in goals])


def just_one(*goals: Goal) -> Goal:
    return every(some(*goals), negated(several(*goals)))


def reached(key: str) -> Goal:
    return _about(key, lambda scope, node: scope.frame.reached.get(node, NONE))


def ends_as(key: str, *outcomes: Outcome) -> Goal:
    """The node has one of these outcomes once nothing changes any more."""

    def has(scope: Scope, node: CompiledNode) -> StateSet:
        states, by_outcome = scope.frame.outcomes.get(node, (NONE, {}))
        return states & where(by_outcome, outcomes.__contains__)

    return _about(key, has)


def settled_by(key: str, rule_name: str) -> Goal:
    return _about(key, lambda scope, node: scope.frame.fired(node, lambda r: r.name == rule_name))


def offered(key: str, resolution: Resolution | None = None) -> Goal:
    """The node is a candidate of the whole Evaluation."""

    def is_wanted(rule: Rule[Offer]) -> bool:
        return bool(rule.then.availability) and resolution in (None, rule.then.resolution)

    def offers(scope: Scope, node: CompiledNode) -> StateSet:
        return scope.running & where(scope.frame.result.offers.get(node, {}), is_wanted)

    return _about(key, offers)


def immediate(key: str) -> Goal:
    """The node is a candidate that needs no user."""
    return every(offered(key), negated(offered(key, Resolution.USER)))


def status_is(*statuses: Status) -> Goal:
    return lambda scope: where(scope.frame.result.status, statuses.__contains__)


def matches(edge: Edge, *outcomes: Outcome) -> Goal:
    """An edge of the frame matches, on these outcomes or on any. A repeat must also re-arm."""
    passages = [Passage(outcome) for outcome in outcomes or edge.outcomes]

    def goal(scope: Scope) -> StateSet:
        frame, compiled = scope.frame, scope.frame.graph.edges[edge.index]
        rearms = frame.rearming(compiled) if edge.repeats else EVERY
        return frame.fired(compiled, lambda rule: rule.then in passages) & rearms

    return goal


def passing(check: CompiledCheck) -> Goal:
    return lambda scope: scope.frame.flow.states.passing(check)


def holding(authority: str) -> Goal:
    return lambda scope: scope.frame.flow.states.holding(authority)


def _about(key: str, of_node: Callable[[Scope, CompiledNode], StateSet]) -> Goal:
    def goal(scope: Scope) -> StateSet:
        found = scope.locate(key)
        return found[0].entered & of_node(*found) if found else NONE

    return goal
