"""What a change does besides patching the facts and recording an outcome."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    every_if,
    grouped,
    union,
    union_by_key,
)
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.heads import (
    ByNode,
    ByPath,
    FactReader,
    Heads,
    below,
    by_node,
    has_outcome,
    satisfied,
)
from agent_graph.runs.rules.tables import split, where_true
from agent_graph_rulesets.evidence import ContraryEvidenceTable, EarlyEvidenceTable
from agent_graph_rulesets.language import Outcome, Rule
from agent_graph_rulesets.laps import EvidenceTable, Lap, LapTable, StalenessTable
from agent_graph_rulesets.progress import DoneTable, WorkTable
from agent_graph_rulesets.retries import Count, RetryCountTable
from agent_graph_rulesets.steps import REPORTS, AttemptTable, Cause

_ANY_LAP = Lap.REDONE, Lap.NEW_EVIDENCE


class Edit(NamedTuple):
    """What a patch does to the paths that some `satisfiedBy` names, before any lap."""

    facts: FactReader  # reads the patched facts
    given: Mapping[str, StateSet] = {}  # it has a value that it did not have just before
    withdrawn: Mapping[str, StateSet] = {}
    unlike_last: Mapping[str, StateSet] = {}  # it is watched, and differs from its last value
    repeated: Callable[[], ByPath] = dict  # the patch of its own node's step mentions it


class Act(NamedTuple):
    """The part of a change that is about one node: a step, the end of a lease, or giving up.

    `askers` are the nodes that sent its work back. With no `outcome`, none is recorded.
    """

    node: RunNode
    outcome: Outcome | None
    cause: Cause
    askers: Mapping[RunNode, StateSet] = {}
    is_retried: bool = False

    @property
    def is_report(self) -> bool:
        return self.cause in REPORTS


class Effects:
    """What the rules decide of an edit, with or without an act."""

    def __init__(self, before: Heads, edit: Edit, act: Act | None = None) -> None:
        self.before = before
        self.graph = before.graph
        self.edit = edit
        self.act = act
        # Contrary evidence never counts as having arrived.
        self.contrary = self._contrary_evidence()
        self.given = _less(edit.given, self.contrary)
        self.unlike_last = _less(edit.unlike_last, self.contrary)
        # Most changes start no lap, so each `and` below skips work on sets that are empty.
        self.laps = self._laps()
        self.lapping = self._where_laps(_ANY_LAP)
        self.lapping_on_evidence = self.lapping and self._where_laps([Lap.NEW_EVIDENCE])
        self.stale = self.lapping and self.made_stale_by(self.lapping)
        self.first_values = grouped(self._first_values())
        self.early = self.first_values and grouped(self._with_early_evidence())
        self.forgotten: ByPath = {}
        if self.stale or self.early:
            renewed = union_by_key(self.given, edit.repeated())
            discounted = union_by_key(self.stale, self.early)
            self.forgotten = evidence_to_set_aside(self.graph, discounted, renewed)
        self.set_aside = union_by_key(self.forgotten, self.contrary)

    def attempts(self) -> ByNode:
        attempts = {}
        for node in self.laps:
            on_evidence = self.lapping_on_evidence.get(node, NONE)
            if states := where_true(AttemptTable, *self._cause_and_retry(node), on_evidence):
                attempts[node] = states
        return attempts

    def retry_counts(self) -> Mapping[RunNode, Partition[Count]]:
        """For the nodes that have retries, and that the change touches."""
        touched = *self.laps, *self.stale
        return {node: self._retry_count(node) for node in touched if node.policy.retries}

    def made_stale_by(self, lapping: Collection[RunNode]) -> ByNode:
        """The nodes that the laps of these nodes make stale, with the states in which they do."""
        downstream = below(self.graph, {node: self.lapping[node] for node in lapping})
        on_evidence = self.lapping_on_evidence
        judged = _within((j, on_evidence.get(node, NONE)) for node in lapping for j in node.judges)
        asked: ByNode = {}
        unfinished: ByNode = {}
        if self.act and self.act.node in lapping:
            asked = _within(self.act.askers.items())
            if self.act.outcome is not Outcome.COMPLETED:
                unfinished = {self.act.node: union(self.act.askers.values())}

        def is_stale(node: RunNode) -> StateSet:
            terms = (each.get(node, NONE) for each in (asked, judged, unfinished, downstream))
            return where_true(StalenessTable, *terms, every_if(node.policy.keep))

        candidates = {**unfinished, **downstream, **judged, **asked}
        return grouped((node, is_stale(node)) for node in candidates)

    def done(self, node: RunNode, after: FactReader) -> StateSet:
        """Where the change counts as the node's being done."""
        act = self._act_of(node)
        completed = every_if(act and act.is_report and act.outcome is Outcome.COMPLETED)
        return where_true(DoneTable, completed, self.proved(node, after))

    def works(self, node: RunNode, after: FactReader) -> StateSet:
        """Where the change counts as work of the node."""
        act = self._act_of(node)
        stepped = every_if(act and act.is_report)
        redone = self.lapping_on_evidence.get(node, NONE) | stepped & self.lapping.get(node, NONE)
        had_value = union(map(self.before.remembers, node.digests))
        first_value = self.first_values.get(node, NONE)
        proved = self.proved(node, after)
        return where_true(WorkTable, redone, first_value, had_value, stepped, proved)

    def proved(self, node: RunNode, after: FactReader) -> StateSet:
        """Where its `satisfiedBy` comes to hold, or holds by new evidence in place of old."""
        discounted = self.stale.get(node, NONE) | self.early.get(node, NONE)
        replaced = discounted & union(self.given.get(path, NONE) for path in node.evidence)
        return satisfied(after, node) & (~satisfied(self.before, node) | replaced)

    def _act_of(self, node: RunNode) -> Act | None:
        return self.act if self.act and self.act.node is node else None

    def _cause_and_retry(self, node: RunNode) -> tuple[Partition[Cause | None], StateSet]:
        act = self._act_of(node)
        return {act.cause if act else None: EVERY}, every_if(act and act.is_retried)

    def _retry_count(self, node: RunNode) -> Partition[Count]:
        recorded = every_if((act := self._act_of(node)) and act.outcome)
        in_lap = self.lapping.get(node, NONE) | self.stale.get(node, NONE)
        rules = split(RetryCountTable, *self._cause_and_retry(node), recorded, in_lap)
        return grouped((rule.then, states) for rule, states in rules.items())

    def _contrary_evidence(self) -> ByPath:
        act = self.act
        if not act or act.outcome in (None, Outcome.COMPLETED) or not act.is_report:
            return {}
        overruled = satisfied(self.edit.facts, act.node)
        given = {path: self.edit.given.get(path, NONE) for path in act.node.evidence}

        def is_contrary(path: str) -> StateSet:
            shared = every_if(len(self.graph.nodes_by_named_path[path]) > 1)
            terms = given[path], union(given.values()), shared
            return where_true(ContraryEvidenceTable, *terms, within=overruled)

        return grouped((path, is_contrary(path)) for path in given)

    def _laps(self) -> dict[RunNode, Partition[Rule[Lap]]]:
        changed = by_node(self.unlike_last, self.graph.nodes_by_watched_path)
        laps = {}
        for node in {**changed, self.act.node: NONE} if self.act else changed:
            redone = union(act.askers.values()) if (act := self._act_of(node)) else NONE
            may_change = every_if(node.policy.evidence_may_change)
            laps[node] = split(LapTable, redone, changed.get(node, NONE), may_change)
        return laps

    def _where_laps(self, kinds: Collection[Lap]) -> ByNode:
        lapping: dict[RunNode, StateSet] = {}
        for node, rules in self.laps.items():
            for rule, states in rules.items():
                if rule.then in kinds and states:
                    lapping[node] = lapping.get(node, NONE) | states
        return lapping

    def _first_values(self) -> Iterator[tuple[RunNode, StateSet]]:
        for path, states in self.given.items():
            for node in self.graph.nodes_by_digest_path.get(path, ()):
                yield node, states & ~self.before.remembers(path)

    def _with_early_evidence(self) -> Iterator[tuple[RunNode, StateSet]]:
        for node, states in below(self.graph, self.first_values).items():
            if node.evidence:
                reached = self.before.prospects.reached.get(node.key, NONE)
                terms = reached, has_outcome(self.before, node), every_if(node.is_external)
                yield node, where_true(EarlyEvidenceTable, *terms, within=states)


def evidence_to_set_aside(graph: RunGraph, stale: ByNode, renewed: ByPath) -> ByPath:
    def is_set_aside(path: str, of_stale: StateSet) -> StateSet:
        of_fresh = union(~stale.get(node, NONE) for node in graph.nodes_by_named_path[path])
        return where_true(EvidenceTable, of_fresh, renewed.get(path, NONE), within=of_stale)

    paths = grouped((path, states) for node, states in stale.items() for path in node.evidence)
    return grouped((path, is_set_aside(path, states)) for path, states in paths.items())


def _less(paths: ByPath, others: ByPath) -> ByPath:
    if not others:
        return paths
    return grouped((path, states & ~others.get(path, NONE)) for path, states in paths.items())


def _within(nodes: Iterable[tuple[RunNode, StateSet]]) -> ByNode:
    """The same sets, with each Subgraph call standing for all inside it."""
    return grouped((inner, states) for node, states in nodes if states for inner in node.within())
