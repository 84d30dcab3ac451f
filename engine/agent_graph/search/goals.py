"""Goals. Each says one thing twice: as a condition to solve, and as a test of real firings."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.compiler import WiredEdge
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.session.trace import Trace
from agent_graph.providers.definitions.model import Edge
from agent_graph.search.circuit import Literal
from agent_graph.search.conditions import Conditions, any_offer
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.repeats import Repeated
from agent_graph_rulesets.words import Outcome, Resolution, Status


class Observation:
    """A traced evaluation, seen from its top frame or, through `within`, from a called one."""

    def __init__(self, decision: Decision, trace: Trace) -> None:
        self.decision = decision
        self.trace = trace
        self._caller: str | None = None
        self.candidates = {candidate.key: candidate for candidate in decision.candidates}
        self.fired = {(firing.node, firing.rule.name) for firing in trace.firings}
        held_back = {
            firing.causes[0]
            for firing in trace.firings
            if isinstance(firing.rule.then, Repeated) and not firing.rule.then.outcome
        }
        # The source, position and outcome of each match. A repeat edge's counts if it re-armed.
        self.matches = {
            (firing.node, firing.place.pointer[-1], firing.rule.then.outcome)
            for position, firing in enumerate(trace.firings)
            if isinstance(firing.rule.then, Passage) and position not in held_back
        }

    def within(self, caller: str | None) -> "Observation":
        view = copy(self)
        view._caller = caller
        return view

    def key(self, key: str) -> str:
        """The whole state key of a node, from its key within this frame."""
        return f"{self._caller}>{key}" if self._caller else key

    @property
    def status(self) -> Status:
        return Status(str(self.trace.firings[self.trace.verdicts[self._caller]].rule.then))


class Goal(NamedTuple):
    condition: Callable[[Conditions], Literal]
    met: Callable[[Observation], bool]


def every(*goals: Goal) -> Goal:
    return Goal(
        lambda given: given.circuit.all_of([goal.condition(given) for goal in goals]),
        lambda seen: all(goal.met(seen) for goal in goals),
    )


def some(*goals: Goal) -> Goal:
    return negated(every(*map(negated, goals)))


def negated(goal: Goal) -> Goal:
    return Goal(lambda given: -goal.condition(given), lambda seen: not goal.met(seen))


def several(*goals: Goal) -> Goal:
    return Goal(
        lambda given: given.circuit.several_of([goal.condition(given) for goal in goals]),
        lambda seen: sum(goal.met(seen) for goal in goals) > 1,
    )


def just_one(*goals: Goal) -> Goal:
    return every(some(*goals), negated(several(*goals)))


def reached(key: str) -> Goal:
    return Goal(lambda given: given.reached(key), lambda seen: seen.key(key) in seen.trace.outcomes)


def ends_as(key: str, *outcomes: Outcome) -> Goal:
    """The node has one of these outcomes once nothing changes any more."""
    return Goal(
        lambda given: given.has(key, *outcomes),
        lambda seen: seen.trace.outcome(seen.key(key)) in outcomes,
    )


def settled_by(key: str, rule_name: str) -> Goal:
    return Goal(
        lambda given: given.settled_by(key, rule_name),
        lambda seen: (seen.key(key), rule_name) in seen.fired,
    )


def offered(key: str, resolution: Resolution | None = None) -> Goal:
    def condition(given: Conditions) -> Literal:
        return given.offered(
            key, (lambda o: o.resolution is resolution) if resolution else any_offer
        )

    def met(seen: Observation) -> bool:
        candidate = seen.candidates.get(seen.key(key))
        return candidate is not None and resolution in (None, candidate.resolution)

    return Goal(condition, met)


def status_is(*statuses: Status) -> Goal:
    return Goal(
        lambda given: given.circuit.any_of([given.top.statuses[each] for each in statuses]),
        lambda seen: seen.status in statuses,
    )


def not_stuck() -> Goal:
    return negated(status_is(Status.BLOCKED, Status.ERROR))


def matches(source_key: str, edge: Edge, *outcomes: Outcome) -> Goal:
    """An edge of the top frame matches on one of these outcomes and, if it repeats, re-arms."""

    def condition(given: Conditions) -> Literal:
        wired: WiredEdge = given.top.graph.edges[edge.index]
        rearms = [given.top.ready(wired.target)] if edge.repeats else []
        return given.circuit.all_of([given.top.flow.ever_matches(wired, outcomes), *rearms])

    def met(seen: Observation) -> bool:
        return any((seen.key(source_key), edge.index, each) in seen.matches for each in outcomes)

    return Goal(condition, met)


def nothing_recorded(key: str) -> Goal:
    """Only narrows a search that starts from the empty state, so there is nothing to confirm."""
    return Goal(lambda given: given.unknowns.recorded(key, frozenset([None])), lambda seen: True)
