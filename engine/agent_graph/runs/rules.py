"""A step, put to the rules for a set of states.

A real Run asks about a set of one state, and a proof about every state that a Run can be in. Both
then carry out the same `Effects`, so what is proved is what happens.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import StateReader
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.decider import Conclusion, Decider
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    every_if,
    flag,
    grouped,
    intersection,
    union,
    where,
)
from agent_graph.runs.graph import RunGraph, RunNode
from agent_graph_rulesets.language import DecisionTable, Outcome, Rule
from agent_graph_rulesets.laps import EvidenceTable, Lap, LapTable, StalenessTable
from agent_graph_rulesets.steps import (
    Admission,
    AdmissionTable,
    AttemptTable,
    Cause,
    GivingUpTable,
    Hold,
    ReportTable,
)


def _decider(table: DecisionTable[Conclusion]) -> Decider[Conclusion]:
    """These tables are the same for every Graph, so they are in no Graph's session."""
    return Decider(Session(Ruleset([table])), table)


_ADMISSION, REPORT = _decider(AdmissionTable()), _decider(ReportTable())
_ATTEMPT, _GIVING_UP = _decider(AttemptTable()), _decider(GivingUpTable())
_LAP, _STALENESS = _decider(LapTable()), _decider(StalenessTable())
_EVIDENCE = _decider(EvidenceTable())

ByNode = Mapping[RunNode, StateSet]


class Prospects:
    """What is offered in some states, and so which steps they allow."""

    def __init__(self, program: AgentGraphProgram, top: Scope) -> None:
        self.top = top
        self.offers = program.decisions.offers(top)
        self.offered = grouped((candidate.key, states) for candidate, states in self.offers)

    def askers(self, node: RunNode) -> ByNode:
        """The other nodes whose repeat edges re-armed this one."""
        if not (found := self.top.locate(node.key)):
            return {}
        frame = found[0].frame
        return grouped(
            (source, frame.rearming(frame.graph.edges[edge.index]))
            for edge, source in node.repeats_in
        )

    def admission(
        self,
        node: RunNode,
        outcome: Outcome | None,
        spent: StateSet,
        hold: Hold = Hold.NONE,
        needs_absent_user: bool = False,
    ) -> Partition[Rule[Admission]]:
        """Whether a step is taken or, given no outcome, whether a claim is granted."""
        offered, concedes = self.offered.get(node.key, NONE), outcome == node.policy.then
        terms = flag(offered), {needs_absent_user: EVERY}, flag(spent), {concedes: EVERY}
        return _ADMISSION.split(EVERY, {hold: EVERY}, *terms)

    def gives_up(self, node: RunNode, spent: StateSet, given_up: StateSet) -> StateSet:
        return _where_true(_GIVING_UP, self.offered.get(node.key, NONE), spent, given_up)


class TakenStep(NamedTuple):
    """A step that is taken. `askers` are the nodes that sent its work back."""

    node: RunNode
    outcome: Outcome
    cause: Cause
    askers: ByNode


@dataclass
class Effects:
    """What a change does besides patching the facts and recording its outcome."""

    laps: dict[RunNode, Partition[Rule[Lap]]] = field(default_factory=dict)
    stale_by_lap: dict[RunNode, ByNode] = field(default_factory=dict)
    stale: ByNode = field(default_factory=dict)
    set_aside: Mapping[str, StateSet] = field(default_factory=dict)  # by path
    attempts: ByNode = field(default_factory=dict)

    def lap_of(self, node: RunNode, kind: Lap) -> StateSet:
        return where(self.laps.get(node, {}), lambda rule: rule.then is kind)

    @property
    def refused(self) -> StateSet:
        return union(self.lap_of(node, Lap.REFUSED) for node in self.laps)


def effects_of(
    graph: RunGraph,
    before: StateReader,
    step: TakenStep | None,
    changed: Mapping[str, StateSet],
    renewed: Callable[[str], StateSet],
) -> Effects:
    """What the rules decide of a change, with or without a step.

    `changed` has, for each watched path, the states in which it gets a value other than its last.
    `renewed` gives the states in which the change puts a new value at a path.
    """
    changes = grouped((node, changed[path]) for path in changed for node in graph.watching[path])
    effects, attempts = Effects(), []
    for node in {**changes, **({step.node: NONE} if step else {})}:
        own = step if step and step.node is node else None
        redone, has_changed = union(own.askers.values() if own else ()), changes.get(node, NONE)
        waiting = union(each for _, _, each in recoveries(node, before)) if has_changed else NONE
        may_change = {node.policy.evidence_may_change: EVERY}
        terms = flag(redone), flag(has_changed), may_change, flag(waiting)
        effects.laps[node] = _LAP.split(EVERY, *terms)
        on_evidence = effects.lap_of(node, Lap.NEW_EVIDENCE)
        if lapping := on_evidence | effects.lap_of(node, Lap.REDONE):
            effects.stale_by_lap[node] = grouped(_made_stale_by(node, own, lapping, on_evidence))
        counting = _ATTEMPT.split(EVERY, {own.cause if own else None: EVERY}, flag(on_evidence))
        attempts.append((node, where(counting, lambda rule: rule.then)))
    effects.attempts = grouped(attempts)
    effects.stale = grouped(each for by in effects.stale_by_lap.values() for each in by.items())
    effects.set_aside = evidence_to_set_aside(graph, effects.stale, renewed)
    return effects


def evidence_to_set_aside(
    graph: RunGraph, stale: ByNode, renewed: Callable[[str], StateSet] = lambda path: NONE
) -> dict[str, StateSet]:
    def set_aside(path: str, of_stale: StateSet) -> StateSet:
        of_fresh = union(~stale.get(node, NONE) for node in graph.naming[path])
        return _where_true(_EVIDENCE, of_stale, of_fresh, renewed(path))

    paths = grouped((path, states) for node, states in stale.items() for path in node.evidence)
    return grouped((path, set_aside(path, states)) for path, states in paths.items())


def recoveries(node: RunNode, states: StateReader) -> Iterator[tuple[RunNode, RunNode, StateSet]]:
    """Each rollback downstream: the failed node, its external Action, and where it is due."""

    def undecided_by_facts(each: RunNode) -> StateSet:
        holding = list(map(states.passing, each.checks))
        return ~intersection(holding) if holding else EVERY

    for source in node.downstream():
        for edge, target in source.edges:
            if target.is_external and not edge.repeats and Outcome.FAILED in edge.outcomes:
                failed = states.recorded(source.key).get(Outcome.FAILED, NONE)
                due = where(states.recorded(target.key), lambda o: o in (None, Outcome.PENDING))
                if due := failed & due & undecided_by_facts(source) & undecided_by_facts(target):
                    yield source, target, due


def _made_stale_by(
    node: RunNode, own: TakenStep | None, lapping: StateSet, on_evidence: StateSet
) -> Iterator[tuple[RunNode, StateSet]]:
    """Each node that a lap of `node` may make stale, with the states in which it does."""
    askers = own.askers if own else {}
    asked = grouped((inner, states) for each, states in askers.items() for inner in each.within())
    judges = {inner: on_evidence for _, each in node.repeats_in for inner in each.within()}
    unfinished = union(askers.values()) if own and own.outcome != Outcome.COMPLETED else NONE
    downstream = node.downstream()
    for each in dict.fromkeys([node, *downstream, *judges]):
        retried = unfinished if each is node else NONE
        reasons = asked.get(each, NONE), judges.get(each, NONE), retried
        place = every_if(each in downstream), every_if(each.policy.keep)
        yield each, lapping & _where_true(_STALENESS, *reasons, *place)


def _where_true(decider: Decider[bool], *terms: StateSet) -> StateSet:
    """The states for which a table that concludes True or False concludes True."""
    return where(decider.split(EVERY, *map(flag, terms)), lambda rule: rule.then)
