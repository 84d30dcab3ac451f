"""All that can differ between the points of Runs, as variables. The rules read them as heads."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    grouped,
    intersection,
)
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.runs.deciding.steps import claim_state
from agent_graph.runs.deltas import value_at
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.milestones import Milestone, Tried
from agent_graph.runs.moves import Playing
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.heads import Prospects, retries_at
from agent_graph.search.conditions import Conditions
from agent_graph.search.runs.diagrams import Diagrams, Values, Variable
from agent_graph.search.runs.facts import Fact, facts_of
from agent_graph.search.runs.host import Host
from agent_graph.search.unknowns import schedule_of
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import UNDECIDED, Outcome
from agent_graph_rulesets.retries import Retries
from agent_graph_rulesets.steps import ClaimState

NO_LEASE = ClaimState.SUPERSEDED


class RunSpace:
    """The variables of every Run from the `start`, and of the conditions that will be `asked`."""

    def __init__(
        self,
        program: AgentGraphProgram,
        host: Host,
        asked: Sequence[Conditions],
        start: Playing | None = None,
    ) -> None:
        self.program = program
        self.graph = graph = RunGraph.of(program)
        self.host = host
        asked = [host.conditions, *asked]
        checks = [*program.compiled.checks.values(), *(c for each in asked for c in each.checks)]
        self.facts = facts_of(checks, graph)
        self.work = [node for node in graph.work_order if node.takes_steps]
        held = start.head.leases if start else {}
        claimable = [n for n in self.work if MoveKind.CLAIMS not in host.without or n.key in held]
        self.milestones = {each: Variable.flag() for c in asked for each in c.milestones}
        self.leases = {node: Variable(self._lease_states(node)) for node in claimable}
        # By node and judge: whether the node's claim remembers that the judge sent the work back.
        self.askers = {
            (node, judge): Variable.flag() for node in claimable for judge in node.judges
        }
        recorded = start.head.state.outcomes if start else {}
        self.outcomes = {
            n.key: Variable(self._recordable(n, recorded.get(n.key))) for n in self.work
        }
        self.attempts = {n: Variable(range((n.policy.attempts or 0) + 1)) for n in graph.limited}
        self.retry_counts = {
            node: Variable(range(node.policy.retries + 1))
            for node in self.work
            if node.policy.retries
        }
        self.given_up = {node: Variable.flag() for node in graph.limited}
        names = sorted(program.definitions.authorities)
        self.authorities = {name: Variable.flag() for name in names}
        # With the later work on top, each node only adds to the diagrams of those before it.
        self.diagrams = Diagrams(list(dict.fromkeys(self._variables()))[::-1])
        choices = {each for fact in self.facts.values() for each in fact.choices}
        self.variables = [each for each in self.diagrams.variables if each not in choices]
        self.top = Scope.of(Flow(program.compiled, self, schedule_of), program.entry)
        self.prospects = Prospects(graph, self.top)
        well_formed = (fact.is_well_formed(lambda f: f.variable.is_) for fact in self._free_facts())
        self.allowed = host.assume(self.top) & intersection(well_formed)

    def passing(self, check: CompiledCheck) -> StateSet:
        return self.facts[check.definition.path].where(check.holds)

    def recorded(self, key: str) -> Partition[Outcome | None]:
        if not (variable := self.outcomes.get(key)):
            return {None: EVERY}
        parts = {outcome: variable.is_(outcome) for outcome in variable.values[1:]}
        return {None: intersection(~part for part in parts.values()), **parts}

    def holding(self, authority: str) -> StateSet:
        return self.authorities[authority].is_(True)

    def has(self, milestone: Milestone) -> StateSet:
        return self.milestones[milestone].is_(True)

    def spent(self, node: RunNode) -> StateSet:
        return self.attempts[node].is_(node.policy.attempts) if node in self.attempts else NONE

    def held(self, node: RunNode) -> StateSet:
        return self.lease_is(node, ClaimState.OPEN)

    def lease_is(self, node: RunNode, state: ClaimState) -> StateSet:
        lease = self.leases.get(node)
        return lease.is_(state) if lease and state in lease.values else NONE

    def retries(self, node: RunNode) -> Partition[Retries]:
        if not (count := self.retry_counts.get(node)):
            return {Retries.NOT_ALLOWED: EVERY}
        return grouped((retries_at(node, each), count.is_(each)) for each in count.values)

    def remembers(self, path: str) -> StateSet:
        return (fact := self.facts[path]).exists(fact.last.is_)

    def outcomes_of(self, node: RunNode) -> list[Outcome]:
        """The outcomes that a step of this node may report."""
        careless = MoveKind.FAILURES not in self.host.without
        outcomes = (
            node.reportable_outcomes if careless or node.policy.retries else handled_outcomes(node)
        )
        return list(
            dict.fromkeys([*outcomes, *([node.policy.then] if node.policy.attempts else [])])
        )

    def beginnings(self) -> StateSet:
        """The points at which a Run may start: it has no outcome, no claim and no evidence."""
        free = self._free_facts()
        open_ = {*self.authorities.values(), *(v for fact in free for v in fact.variables)}
        blank = {each: each.values[0] for each in self.variables if each not in open_}
        remembered = (fact.last.equals(fact.variable) for fact in free if fact.is_digest)
        return self.diagrams.having(blank) & intersection(remembered) & self.allowed

    def point_of(self, playing: Playing, milestones: Collection[Milestone]) -> Values:
        """The variables' values for a real Run. Other milestones than these are not followed."""
        head = playing.head
        point: dict[Variable, Any] = {each: each.values[0] for each in self.variables}
        for path, fact in self.facts.items():
            point[fact.variable] = fact.kind_of(value := value_at(head.state.facts, path))
            if fact.is_digest:
                point[fact.last] = fact.kind_of(
                    playing.last_value(path) if value is ABSENT else value
                )
        for key, variable in self.outcomes.items():
            point[variable] = head.state.outcomes.get(key)
        for variables, counts in (self.attempts, head.attempts), (self.retry_counts, head.retries):
            for node, variable in variables.items():
                point[variable] = min(counts.get(node.key, 0), variable.values[-1])
        for node, variable in self.leases.items():
            state = claim_state(head.leases.get(node.key))
            point[variable] = state if state in variable.values else ClaimState.OPEN
        for (node, judge), variable in self.askers.items():
            lease = head.leases.get(node.key)
            point[variable] = bool(lease and judge.key in lease.claim.askers)
        for name, variable in self.authorities.items():
            point[variable] = name in head.state.authorities
        return point | {self.milestones[each]: bool(playing.has(each)) for each in milestones}

    def _free_facts(self) -> list[Fact]:
        """The facts that a Run may start with: all but evidence, unless `assume` asks for that."""
        assumed = (self.facts[check.definition.path] for check in self.host.conditions.checks)
        kept = {above for fact in assumed for above in fact.and_above()}
        return [
            fact
            for fact in self.facts.values()
            if not fact.is_runs
            if fact in kept or not fact.is_in_evidence
        ]

    def _lease_states(self, node: RunNode) -> list[ClaimState]:
        """For most nodes the end of a lease alters nothing: the holder may still step, late.

        Another worker may then take the node too, but so it may after a release.
        """
        is_counted = node.policy.attempts or node.policy.retries
        matters = node.is_external or is_counted or Tried(node.key) in self.milestones
        return [NO_LEASE, ClaimState.OPEN, *([ClaimState.EXPIRED] if matters else [])]

    def _recordable(self, node: RunNode, recorded: Outcome | None) -> list[Outcome | None]:
        in_doubt = Outcome.UNVERIFIED if node.leaves_doubt and node in self.leases else None
        crashed = Outcome.FAILED if node.policy.retries and node in self.leases else None
        timed_out = node.policy.then if node.policy.deadline else None
        unreported = in_doubt, crashed, timed_out, recorded
        return list(dict.fromkeys([None, *self.outcomes_of(node), *unreported]))

    def _variables(self) -> Iterator[Variable]:
        """Every variable, beside the node that first needs it, since that keeps diagrams small."""
        beside: dict[str, list[Variable]] = {key: [] for key in self.graph.nodes}
        outcomes = {node: self.outcomes[node.key] for node in self.work}
        for by_node in outcomes, self.leases, self.attempts, self.retry_counts, self.given_up:
            for node, variable in by_node.items():
                # All of a loop depends on the node that it goes back to, so that goes above it all.
                last = max([node, *node.judges], key=self.graph.work_order.__getitem__)
                beside[last.key].append(variable)
        for (_, judge), variable in self.askers.items():
            beside[judge.key].append(variable)
        for milestone, variable in self.milestones.items():
            beside[milestone.key].append(variable)
        for node in self.graph.work_order:
            for check in (*node.definition.requires, *node.definition.satisfied_by):
                yield from (
                    v for fact in self.facts[check.path].and_above() for v in fact.variables
                )
            if node.definition.gate and node.definition.gate.authority:
                yield self.authorities[node.definition.gate.authority]
            yield from beside[node.key]
        yield from (each for fact in self.facts.values() for each in fact.variables)
        yield from self.authorities.values()


def handled_outcomes(node: RunNode) -> list[Outcome]:
    """The outcomes with which a step of this node leads somewhere."""
    listed = (each for each in node.listed_outcomes if each not in UNDECIDED)
    return list(dict.fromkeys([Outcome.COMPLETED, *listed]))
