"""All that can differ between the points of Runs, as variables. The flow reads them as states."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, intersection, union
from agent_graph.runs.deltas import prefixes, value_at
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph.runs.log import RunLog, memory_of, state_of
from agent_graph.runs.moves import Done, RunState
from agent_graph.runs.rules import Prospects
from agent_graph.search.conditions import Conditions
from agent_graph.search.runs.diagrams import Diagrams, Variable
from agent_graph.search.runs.host import Host
from agent_graph.search.unknowns import schedule_of
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import UNDECIDED, Outcome

MISSING, OTHER = 0, 1
"""The positions, among a fact's samples, of absence and of a value that no check compares with."""


@dataclass(eq=False)
class Fact:
    """A checked fact. Its variable says which of the `samples` the checks cannot tell it from.

    The `parent` is the nearest checked path above it. Unless the host is free to change the fact,
    only steps and laps do.
    """

    path: str
    checks: list[CompiledCheck]
    is_hosts: bool
    parent: "Fact | None" = None
    children: list["Fact"] = field(default_factory=list)
    samples: list[Json] = field(init=False)
    variable: Variable = field(init=False)

    def declare(self) -> None:
        examples = (value for check in self.checks for value in check.predicate.examples)
        self.samples = [ABSENT, {}, *examples]
        kinds = {self.kind_of(sample): None for sample in self.samples}
        self.variable = Variable(list(kinds))

    def kind_of(self, value: Json) -> int:
        """The position of the first sample that the checks cannot tell from this value."""

        def is_like(sample: Json) -> bool:
            return all(check.holds(sample) == check.holds(value) for check in self.checks)

        if self.children and value is not ABSENT and is_like({}):
            return OTHER  # only a fact of this kind can have facts below it
        return next(position for position, sample in enumerate(self.samples) if is_like(sample))

    def where(self, holds: Callable[[Json], bool], *, after: bool = False) -> StateSet:
        """The states in which its value passes a test: now, or after a move."""
        coded = self.variable.becomes if after else self.variable.is_
        return union(coded(kind) for kind in self.variable.values if holds(self.samples[kind]))

    def exists(self, *, after: bool = False) -> StateSet:
        return self.where(lambda value: value is not ABSENT, after=after)

    def is_well_formed(self, *, after: bool = False) -> StateSet:
        """The states in which its bits code a real value, and it exists only inside a map."""
        is_map = self.parent.where(lambda value: value == {}, after=after) if self.parent else EVERY
        return self.where(lambda _: True, after=after) & (is_map | ~self.exists(after=after))

    def and_above(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: filter(None, [fact.parent]))

    def and_below(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: fact.children)


def facts_of(checks: Iterable[CompiledCheck], host: Host) -> dict[str, Fact]:
    """The checked facts by path, with parents before their children."""
    by_path: dict[str, list[CompiledCheck]] = {}
    for check in checks:
        by_path.setdefault(check.definition.path, []).append(check)
    facts: dict[str, Fact] = {}
    for path in sorted(by_path, key=len):
        fact = facts[path] = Fact(path, by_path[path], host.changes(path))
        if parent := next((facts[each] for each in prefixes(path)[1:] if each in facts), None):
            fact.parent = parent
            parent.children.append(fact)
    for fact in facts.values():
        fact.declare()
    return facts


def well_formed(facts: Iterable[Fact], *, after: bool = False) -> StateSet:
    return intersection(fact.is_well_formed(after=after) for fact in facts)


_NO_YES = False, True


class RunSpace:
    """The variables of every Run from the `start`, and of the conditions that will be `asked`."""

    def __init__(
        self,
        program: AgentGraphProgram,
        host: Host,
        asked: Sequence[Conditions],
        start: RunLog | None = None,
    ) -> None:
        self.program, self.graph = program, RunGraph.of(program)
        asked = [host.conditions, *asked]
        checks = [*program.compiled.checks.values(), *(c for each in asked for c in each.checks)]
        self.facts = facts_of(checks, host)
        self.work = [node for node in _in_order_of_work(self.graph) if node.takes_steps]
        recorded = state_of(start).outcomes if start else {}
        self.outcomes = {
            node.key: Variable(_recordable(node, recorded.get(node.key))) for node in self.work
        }
        limited = self.graph.limited
        self.attempts = {node: Variable(range((node.policy.attempts or 0) + 1)) for node in limited}
        self.given_up = {node: Variable(_NO_YES) for node in limited}
        self.monitors = {done: Variable(_NO_YES) for each in asked for done in each.done}
        names = sorted(program.definitions.authorities)
        self.authorities = {name: Variable(_NO_YES) for name in names}
        # With the later work on top, each node only adds to the diagrams of those before it.
        self.diagrams = Diagrams(list(dict.fromkeys(self._variables()))[::-1])
        self.top = Scope.of(Flow(program.compiled, self, schedule_of), program.entry)
        self.prospects = Prospects(program, self.top)
        self.allowed = host.assume(self.top) & well_formed(self.facts.values())
        hosts_facts = (fact.variable for fact in self.facts.values() if fact.is_hosts)
        self.hosts = {*hosts_facts, *self.authorities.values()}
        self.start = self.point_of(start) if start else self._first_point()

    def passing(self, check: CompiledCheck) -> StateSet:
        return self.facts[check.definition.path].where(check.holds)

    def recorded(self, key: str) -> Partition[Outcome | None]:
        if not (variable := self.outcomes.get(key)):
            return {None: EVERY}
        parts = {outcome: variable.is_(outcome) for outcome in variable.values[1:]}
        return {None: intersection(~part for part in parts.values()), **parts}

    def holding(self, authority: str) -> StateSet:
        return self.authorities[authority].is_(True)

    def has_done(self, done: Done) -> StateSet:
        return self.monitors[done].is_(True)

    def spent(self, node: RunNode) -> StateSet:
        return self.attempts[node].is_(node.policy.attempts) if node in self.attempts else NONE

    def point_of(self, run: RunLog) -> dict[Variable, Any]:
        """The variables' values for a real Run, except those that the host may change."""
        state, counts = RunState(run), memory_of(run).attempts
        point: dict[Variable, Any] = {}
        for path, fact in self.facts.items():
            if not fact.is_hosts:
                point[fact.variable] = fact.kind_of(value_at(run.facts, path))
        for key, variable in self.outcomes.items():
            point[variable] = state.state.outcomes.get(key)
        for node, variable in self.attempts.items():
            point[variable] = min(counts.get(node.key, 0), variable.values[-1])
        return point | {each: bool(state.has_done(done)) for done, each in self.monitors.items()}

    def _first_point(self) -> dict[Variable, Any]:
        """The start has no outcome and no evidence. A fact that must be absent is not evidence."""
        evidence = (self.facts[path] for node in self.work for path in node.evidence)
        blank = [*self.outcomes.values(), *self.attempts.values(), *self.monitors.values()]
        absent = {fact.variable: MISSING for fact in evidence if not fact.is_hosts}
        return {variable: variable.values[0] for variable in blank} | absent

    def _variables(self) -> Iterator[Variable]:
        """Every variable, beside the node that first needs it, since that keeps diagrams small."""
        monitors: dict[str, list[Variable]] = {}
        for done, variable in self.monitors.items():
            monitors.setdefault(done.key, []).append(variable)
        for node in _in_order_of_work(self.graph):
            for check in (*node.definition.requires, *node.definition.satisfied_by):
                yield from (fact.variable for fact in self.facts[check.path].and_above())
            if node.definition.gate and node.definition.gate.authority:
                yield self.authorities[node.definition.gate.authority]
            if node.takes_steps:
                yield from (self.outcomes[node.key], *monitors.get(node.key, ()))
            if node in self.attempts:
                yield from (self.attempts[node], self.given_up[node])
        yield from (fact.variable for fact in self.facts.values())
        yield from self.authorities.values()


def step_outcomes(node: RunNode) -> list[Outcome]:
    """The outcomes that a proof lets a step of this node report."""
    listed = (each for each in node.listed_outcomes if each not in UNDECIDED)
    return list(dict.fromkeys([Outcome.COMPLETED, *listed]))


def _recordable(node: RunNode, recorded: Outcome | None) -> list[Outcome | None]:
    given_up = node.policy.then if node.policy.attempts else None
    return list(dict.fromkeys([None, *step_outcomes(node), given_up, recorded]))


def _in_order_of_work(graph: RunGraph) -> Iterator[RunNode]:
    """A topological order that follows each branch as far as it can before it starts the next."""
    waiting = Counter(target for node in graph.nodes.values() for target in node.successors)
    ready = [node for node in graph.nodes.values() if not (node.caller or waiting[node])][::-1]
    while ready:
        yield (node := ready.pop())
        waiting.subtract(node.successors)
        after = dict.fromkeys([*node.inside, *node.successors])
        ready += [each for each in reversed(after) if not waiting[each]]
