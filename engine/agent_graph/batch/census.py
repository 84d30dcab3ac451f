"""Counts of where states are, which add up over the chunks of a batch."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends, taken
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Decision
from agent_graph.evaluator.session.sets import NONE, StateSet, union
from agent_graph.evaluator.session.trace import EdgeKey, Trace
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.language import Status

Key = TypeVar("Key")


class Example(NamedTuple):
    """A state, as the input has it."""

    line: int
    file: str | None
    text: bytes


class Group(NamedTuple):
    """The states that wait at one place. In `lacking` of them, the fact checked there is absent."""

    states: int
    first: Example
    lacking: int = 0


@dataclass
class Census:
    """`gate_reasons` say why each Gate in `waiting` needs a user."""

    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    offered: Counter[str] = field(default_factory=Counter)
    taken: Counter[EdgeKey] = field(default_factory=Counter)
    stuck: dict[DeadEnd, Group] = field(default_factory=dict)
    stalled: dict[DeadEnd, Group] = field(default_factory=dict)
    waiting: dict[str, Group] = field(default_factory=dict)
    gate_reasons: dict[str, str] = field(default_factory=dict)
    stalled_states: int = 0
    paths_seen: set[str] = field(default_factory=set)

    @classmethod
    def of_sets(
        cls,
        top: Scope,
        selected: StateSet,
        count: Callable[[StateSet], int],
        example: Callable[[StateSet], Example],
        having: Mapping[str, StateSet],
    ) -> "Census":
        """Count the `selected` states of one flow.

        `example` gives the first state of a set. `having` gives the states that have each fact.
        """
        census, status = cls(), top.frame.result.status
        waiting = selected & status.get(Status.WAITING_USER, NONE)
        for scope in top.walk():
            frame = scope.frame
            for node, (states, by_outcome) in frame.outcomes.items():
                key, reached = frame.prefix + node.definition.id, states & scope.entered & selected
                for outcome, part in by_outcome.items():
                    census.outcomes[key, outcome] = count(reached & part)
                for edge in node.outgoing + node.repeats:
                    census.taken[key, edge.definition.index] = count(reached & taken(frame, edge))
                for rule, part in frame.result.offers.get(node, {}).items():
                    offered = reached & part & scope.running if rule.then.availability else NONE
                    census.offered[key] += count(offered)
                    if (at_gate := offered & waiting) and (gate := node.definition.gate):
                        _add(census.waiting, key, Group(count(at_gate), example(at_gate)))
                        census.gate_reasons[key] = rule.because.format(authority=gate.delegated_by)
        blocked = status.get(Status.BLOCKED, NONE)
        ends = dead_ends(top)
        census.stalled_states = count(union(ends.values()) & ~blocked & selected)
        for end, states in ends.items():
            for groups, within in ((census.stuck, blocked), (census.stalled, ~blocked)):
                if here := states & within & selected:
                    lacking = count(here & ~having[end.fact]) if end.fact else 0
                    groups[end] = Group(count(here), example(here), lacking)
        census.paths_seen = {path for path, states in having.items() if states & selected}
        return census

    def add_trace(self, decision: Decision, trace: Trace, example: Example) -> None:
        """Count one state of an execution graph, which has no dead ends."""
        self.outcomes.update((key, str(trace.outcome(key))) for key in trace.outcomes)
        self.taken.update(trace.taken)
        for key in (candidate.key for candidate in decision.candidates):
            self.offered[key] += 1
            if decision.status is Status.WAITING_USER:
                _add(self.waiting, key, Group(1, example))
                self.gate_reasons.setdefault(key, trace.firings[trace.offers[key]].because)

    def add(self, later: "Census") -> None:
        for name in ("outcomes", "offered", "taken", "paths_seen"):
            getattr(self, name).update(getattr(later, name))
        for name in ("stuck", "stalled", "waiting"):
            for place, group in getattr(later, name).items():
                _add(getattr(self, name), place, group)
        self.stalled_states += later.stalled_states
        self.gate_reasons = later.gate_reasons | self.gate_reasons


def _add(groups: dict[Key, Group], place: Key, group: Group) -> None:
    groups[place] = merged([groups[place], group]) if place in groups else group


def merged(groups: list[Group]) -> Group:
    first = min((group.first for group in groups), key=lambda example: example.line)
    return Group(sum(g.states for g in groups), first, sum(g.lacking for g in groups))
