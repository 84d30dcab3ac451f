"""One change of every Run at once: what the rules decide of it, as a relation on variables."""

from collections.abc import Callable, Collection, Iterator, Mapping

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    StateSet,
    at_least,
    every_if,
    grouped,
    intersection,
)
from agent_graph.records.state import LAPS
from agent_graph.runs.milestones import Milestone, Tried
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Act, Effects
from agent_graph.runs.rules.heads import offered
from agent_graph.search.runs.diagrams import Variable, if_then_else
from agent_graph.search.runs.facts import MISSING, Fact
from agent_graph.search.runs.patches import Patch
from agent_graph.search.runs.space import NO_LEASE, RunSpace
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.retries import Count
from agent_graph_rulesets.steps import Cause, ClaimState

Updates = Mapping[Variable, StateSet]
"""For each variable that a change may alter, the relation that gives its next value."""


class Change:
    """A patch and an act, with `more` updates. The rules also read it as their `Result`."""

    def __init__(
        self, space: RunSpace, patch: Patch, act: Act | None = None, more: Updates | None = None
    ) -> None:
        self._space = space
        self.patch = patch
        self.act = act
        self.effects = Effects(space, patch.edit, act)
        parts = *self._of_facts(), *self._of_nodes(), *self._of_leases(), *self._of_lap_count()
        self.updates = {**dict(parts), **(more or {})}

    def passing(self, check: CompiledCheck) -> StateSet:
        fact = self._space.facts[check.definition.path]
        return fact.where(
            check.holds, fact.variable.becomes if fact.variable in self.updates else None
        )

    def offered(self, node: RunNode) -> StateSet:
        return self._afterwards(offered(self._space, node))

    def ended_as(self, outcome: Outcome) -> StateSet:
        return self._afterwards(self._space.prospects.endings.get(outcome, NONE))

    def of_milestones(self, milestones: Collection[Milestone], *, releases: bool) -> Updates:
        """The updates of those milestones that it can alter."""
        updates = {}
        for milestone in milestones:
            node = self._space.graph.nodes[milestone.key]
            lost = NONE
            if isinstance(milestone, Tried):
                gained = NONE if releases else self._tries(node)
            else:
                gained = self.effects.done(node, self)
                if milestone.since:
                    lost = self.effects.works(self._space.graph.nodes[milestone.since], self)
            if gained or lost:
                variable = self._space.milestones[milestone]
                updates[variable] = variable.by_cases((gained, True), (lost, False))
        return updates

    @cached_property
    def _afterwards(self) -> Callable[[StateSet], StateSet]:
        return self._space.diagrams.renaming(self.updates)

    def _tries(self, node: RunNode) -> StateSet:
        if self.act and self.act.node is node and self.act.is_report:
            return EVERY
        if (lease := self._space.leases.get(node)) not in self.updates:
            return NONE
        return self._space.held(node) & ~lease.becomes(ClaimState.OPEN)

    def _of_facts(self) -> Iterator[tuple[Variable, StateSet]]:
        set_aside = grouped(
            (fact, states)
            for path, states in self.effects.set_aside.items()
            for fact in self._space.facts[path].and_below()
        )
        for fact in {**self.patch.facts, **set_aside}:
            if fact.is_hosts:
                yield fact.variable, EVERY
                continue
            source = fact.patched if fact in self.patch.facts else fact.variable
            is_gone = fact.variable.becomes(MISSING)
            kept = fact.variable.takes(source)
            yield fact.variable, if_then_else(set_aside.get(fact, NONE), is_gone, kept)
            if fact.is_digest:
                yield fact.last, self._of_last_value(fact, source, set_aside.get(fact, NONE))

    def _of_last_value(self, digest: Fact, source: Variable, set_aside: StateSet) -> StateSet:
        is_there = digest.exists(source.is_) & ~set_aside
        otherwise = digest.last.by_cases((self.effects.forgotten.get(digest.path, NONE), MISSING))
        return if_then_else(is_there, digest.last.takes(source), otherwise)

    def _of_nodes(self) -> Iterator[tuple[Variable, StateSet]]:
        space = self._space
        act = self.act
        for node, stale in self.effects.stale.items():
            if outcome := space.outcomes.get(node.key):
                yield outcome, outcome.by_cases((stale, None))
        if act and act.outcome:
            yield (outcome := space.outcomes[act.node.key]), outcome.becomes(act.outcome)
        for node, counted in self.effects.attempts().items():
            if count := space.attempts.get(node):  # the count stops at the limit
                goes_up = counted & ~space.spent(node)
                yield count, if_then_else(goes_up, count.counts_up(), count.stays())
        for node, changes in self.effects.retry_counts().items():
            if count := space.retry_counts.get(node):
                otherwise = count.by_cases((changes.get(Count.CLEARED, NONE), 0))
                goes_up = changes.get(Count.GOES_UP, NONE)
                yield count, if_then_else(goes_up, count.counts_up(), otherwise)

    def _of_leases(self) -> Iterator[tuple[Variable, StateSet]]:
        space = self._space
        act = self.act
        effects = self.effects
        for node in filter(space.leases.__contains__, self._nodes_touched()):
            lease = space.leases[node]
            ends = effects.stale.get(node, NONE)
            forgets = ends | effects.lapping.get(node, NONE)
            if act and act.node is node:
                expires = act.cause is Cause.EXPIRY
                yield lease, lease.becomes(ClaimState.EXPIRED if expires else NO_LEASE)
                forgets = every_if(act.outcome or not expires)
            elif ends:
                yield lease, lease.by_cases((ends, NO_LEASE))
            for judge in node.judges if forgets else ():
                yield (asker := space.askers[node, judge]), asker.by_cases((forgets, False))

    def _nodes_touched(self) -> Collection[RunNode]:
        return {**self.effects.stale, **self.effects.laps}

    def _of_lap_count(self) -> Iterator[tuple[Variable, StateSet]]:
        if not ((fact := self._space.facts.get(LAPS)) and (laps := self.effects.lapping.values())):
            return
        count = fact.variable
        top = fact.variable.values[-1]
        counts = range(min(len(laps), top), 0, -1)
        cases = ((at_least(by, laps), by) for by in counts)
        sums = ((s & count.is_(now), min(now + by, top)) for s, by in cases for now in count.values)
        yield count, count.by_cases(*sums)


def relation_of(updates: Updates, guard: StateSet) -> StateSet:
    in_order = sorted(updates, key=lambda variable: variable.levels.start)
    return intersection([*map(updates.__getitem__, in_order), guard])
