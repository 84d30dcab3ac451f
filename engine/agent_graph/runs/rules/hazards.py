"""Where a change would break a Run's guarantees."""

from collections.abc import Iterator, Mapping

from agent_graph.evaluator.session.sets import (
    NONE,
    StateSet,
    every_if,
    grouped,
    union,
    union_by_key,
)
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Effects
from agent_graph.runs.rules.heads import (
    ByNode,
    Heads,
    Result,
    below,
    by_node,
    has_outcome,
    offered,
    satisfied,
)
from agent_graph.runs.rules.tables import Verdicts, split, where_true
from agent_graph_rulesets.guarantees import GuaranteeTable, RollbackTable, UnderminingTable
from agent_graph_rulesets.language import Outcome

Rollback = tuple[RunNode, RunNode]
"""A node that can fail, and the external Action that then undoes its work."""


class Hazards:
    """What is at stake in a change. Each map has the states in which its key is harmed."""

    def __init__(self, effects: Effects, after: Result) -> None:
        self._effects = effects
        self._before = before = effects.before
        self._after = after
        self._stepped = effects.act.node if effects.act else None
        # A step is taken only while the Run is under way, so it cannot reopen an ending.
        self.reopens = NONE if effects.act else reopens(before, after)
        self.undermining: ByNode = {}
        self.claimed: ByNode = {}
        self.done: ByNode = {}
        self.unproved: ByNode = {}
        self.cancelled: Mapping[Rollback, StateSet] = {}
        self.undone: Mapping[Rollback, StateSet] = {}
        if before.graph.has_external:
            self._find_harm_to_external_actions()

    @property
    def verdicts(self) -> Verdicts:
        harms = self.claimed, self.cancelled, self.done, self.unproved, self.undone
        terms = [union(each.values()) if each else NONE for each in harms]
        return split(GuaranteeTable, self.reopens, *terms)

    def _find_harm_to_external_actions(self) -> None:
        effects = self._effects
        before = self._before
        paths = union_by_key(effects.edit.given, effects.edit.withdrawn, effects.contrary)
        self._altered = by_node(paths, before.graph.nodes_by_evidence_path)
        self._withdrawn = grouped(self._with_evidence_withdrawn())
        if effects.lapping or self._withdrawn:
            self.undermining = grouped(self._undermining())
            undermined = self._undermined().items()
            self.claimed = grouped((node, s & before.held(node)) for node, s in undermined)
            self.done = grouped((node, s & self._is_committed(node)) for node, s in undermined)
            self.unproved = grouped(self._unproved())
        if before.graph.rollbacks:
            self.cancelled = grouped(self._cancelled_rollbacks())
            self.undone = grouped(self._completed_though_undone())

    def _asked_for(self, node: RunNode) -> StateSet:
        return union(self._before.prospects.rearming(node).values())

    def _with_evidence_withdrawn(self) -> Iterator[tuple[RunNode, StateSet]]:
        """Where the patch, and no lap, takes away evidence that completed a node."""
        for node, altered in self._altered.items():
            at_stake = altered & ~self._effects.stale.get(node, NONE)
            if at_stake := at_stake and at_stake & satisfied(self._before, node):
                yield node, at_stake & ~satisfied(self._after, node)

    def _undermining(self) -> Iterator[tuple[RunNode, StateSet]]:
        lapping = self._effects.lapping
        for node in {**lapping, **self._withdrawn}:
            terms = lapping.get(node, NONE), self._withdrawn.get(node, NONE)
            yield node, where_true(UnderminingTable, self._asked_for(node), *terms)

    def _undermined(self) -> ByNode:
        """The external Actions downstream, and any others that an unasked lap makes stale."""
        stale = self._effects.stale
        judges = (
            (inner, states & stale.get(inner, NONE))
            for node, states in self.undermining.items()
            for judge in node.judges
            for inner in judge.within()
        )
        nodes = [*below(self._before.graph, self.undermining).items(), *judges]
        return grouped((n, s) for n, s in nodes if n.is_external and n is not self._stepped)

    def _is_committed(self, node: RunNode) -> StateSet:
        proved = satisfied(self._before, node) if node.evidence else NONE
        done = has_outcome(self._before, node) | proved
        return done and done & every_if(node.is_one_off)

    def _unproved(self) -> Iterator[tuple[RunNode, StateSet]]:
        for node, withdrawn in self._withdrawn.items():
            if node is not self._stepped and node.is_one_off:
                yield node, withdrawn & ~has_outcome(self._before, node) & ~self._asked_for(node)

    def _cancelled_rollbacks(self) -> Iterator[tuple[Rollback, StateSet]]:
        before = self._before
        after = self._after
        if not (by_evidence := union(self._altered.values())):
            return
        laps_above = below(before.graph, self._effects.lapping_on_evidence)
        for (source, rollback), due in due_rollbacks(before).items():
            settled = every_if(self._stepped in (source, rollback)) | satisfied(after, rollback)
            hidden = offered(before, rollback) & ~after.offered(rollback)
            displaced = hidden | satisfied(after, source)
            terms = laps_above.get(source, NONE), settled, by_evidence, displaced
            yield (source, rollback), where_true(RollbackTable, *terms, within=due)

    def _completed_though_undone(self) -> Iterator[tuple[Rollback, StateSet]]:
        act = self._effects.act
        before = self._before
        for source, rollback in before.graph.rollbacks:
            if source is self._stepped:
                completes = every_if(act and act.outcome is Outcome.COMPLETED)
            else:
                altered = self._altered.get(source, NONE) & ~self._effects.stale.get(source, NONE)
                completes = altered and altered & satisfied(self._after, source)
            if not completes:
                continue
            undone = _stands_as(before, source, Outcome.FAILED)
            if rollback in source.rollbacks(Outcome.UNVERIFIED):  # a doubt is rolled back as well
                undone |= _stands_as(before, source, Outcome.UNVERIFIED)
            begun = has_outcome(before, rollback) | before.held(rollback)
            begun |= satisfied(before, rollback) if rollback.evidence else NONE
            yield (source, rollback), completes & undone & begun & ~self._asked_for(source)


def due_rollbacks(heads: Heads) -> Mapping[Rollback, StateSet]:
    return grouped(
        ((source, rollback), failed & ~has_outcome(heads, rollback) & ~satisfied(heads, rollback))
        for source, rollback in heads.graph.rollbacks
        if (failed := _stands_as(heads, source, Outcome.FAILED))
    )


def _stands_as(heads: Heads, node: RunNode, outcome: Outcome) -> StateSet:
    """Where this outcome is recorded for the node, and facts do not overrule it."""
    recorded = heads.recorded(node.key).get(outcome, NONE)
    return recorded and recorded & ~satisfied(heads, node)


def reopens(before: Heads, after: Result) -> StateSet:
    """Where a complete Run would have another status or outcome."""
    endings = before.prospects.endings.items()
    return union(states & ~after.ended_as(outcome) for outcome, states in endings)
