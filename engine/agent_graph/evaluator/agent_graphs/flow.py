"""The flow: sets of states go through a Graph in rounds of settling, repeating and joining.

Nothing is decided here. A frame splits the states by what they say and by what the rules concluded
before, asks the rules about each part, and passes the parts on. Only what changed is asked again.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from heapq import heappop, heappush
from typing import Any, NamedTuple

from agent_graph.core.keys import frame_prefix
from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.agent_graphs.compiler import (
    Compiled,
    CompiledCheck,
    CompiledEdge,
    CompiledGraph,
    CompiledNode,
)
from agent_graph.evaluator.agent_graphs.reader import StateReader
from agent_graph.evaluator.agent_graphs.result import FrameResult, NodeOutcomes
from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    at_least,
    flag,
    grouped,
    union,
    where,
)
from agent_graph_rulesets.edges import Passage, Repeated
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.language import Rule
from agent_graph_rulesets.settling import Settled


class Schedule(NamedTuple):
    """Work that a frame can skip with no change to its result. Formulas need it to stay small."""

    untimed: Collection[CompiledNode] = ()  # nodes that no repeat affects, in topological order
    back_edges: Collection[CompiledEdge] = ()  # repeat edges whose target is always reached first


class Flow(NamedTuple):
    """What all the frames of one evaluation share."""

    compiled: Compiled
    states: StateReader
    schedule: Callable[[CompiledGraph, CompiledNode], Schedule] = lambda graph, start: Schedule()


Fired = tuple[CompiledNode | CompiledEdge, StateSet, Partition[Rule[Any]]]
"""A node or an edge, the states for which the rules were asked about it, and what fired."""

_NO_OUTCOMES: NodeOutcomes = NONE, {}


class Frame:
    """The flow through one Graph, from one entry, under one call path.

    It is computed for every state. `Scope` says which states really enter it.
    """

    def __init__(self, flow: Flow, graph: CompiledGraph, entry: str, prefix: str) -> None:
        self.flow = flow
        self.graph = graph
        self.entry = entry
        self.prefix = prefix  # what its nodes' state keys start with
        self.firings: list[Fired] = []
        self.reached: dict[CompiledNode, StateSet] = {}
        self.children: dict[CompiledNode, Frame] = {}
        self.calls: list[tuple[Frame, StateSet]] = []  # in the order in which they are made
        self.faults: list[tuple[CompiledNode, str, StateSet]] = []  # with a diagnostic's code
        self._settling: dict[CompiledNode, Partition[Rule[Settled]]] = {}
        self._settled: dict[CompiledNode, NodeOutcomes] = {}
        self._rearmed: dict[CompiledNode, NodeOutcomes] = {}
        self._open: dict[CompiledNode, dict[CompiledEdge, StateSet]] = {}  # by target
        # The agenda: nodes to settle, and changes of outcome that edges have yet to see. A change
        # is True if the source settled, and False if it was only re-armed.
        self._arrivals: list[tuple[CompiledNode, StateSet]] = []
        self._changed: dict[CompiledNode, bool] = {}
        self._due_repeats: dict[int, bool] = {}  # by the edge's position
        if start := graph.nodes.get(graph.definition.entrypoints.get(entry, "")):
            self._schedule = flow.schedule(graph, start)
            self._run(start)
        self.outcomes = {node: self._final_outcomes(node) for node in self.reached}
        calls = [(self.calling(node), child.result) for node, child in self.children.items()]
        faulty = union(states for _, _, states in self.faults)
        self.result: FrameResult = FrameResult(
            flow.compiled.verdict, flow.states, self.outcomes, calls, faulty
        )

    def key(self, node: CompiledNode) -> str:
        return self.prefix + node.definition.id

    def passing(self, checks: list[CompiledCheck]) -> StateSet:
        """The states in which all the checks hold."""
        states = EVERY
        for check in checks:
            if not (states := states & self.flow.states.passing(check)):
                break
        return states

    def calling(self, node: CompiledNode) -> StateSet:
        """The states in which a subgraph node enters its child frame."""
        return self.reached[node] & self.passing(node.requires)

    def settling(self, node: CompiledNode) -> Partition[Rule[Settled]]:
        """All states, by the rule that settles the node if they reach it. Empty if none settles."""
        return self._settling.get(node, {})

    def fired(
        self, subject: CompiledNode | CompiledEdge, wanted: Callable[[Rule[Any]], object]
    ) -> StateSet:
        """The states in which a wanted rule fired for a node or an edge, in any round."""
        firings = self._firings_by_subject.get(subject, ())
        return union(states & where(fired, wanted) for _, states, fired in firings)

    def taking(self, edge: CompiledEdge) -> StateSet:
        """The states in which an edge let the work through, in any round."""
        return self.fired(edge, lambda rule: isinstance(rule.then, Passage) and rule.then.outcome)

    def rearming(self, edge: CompiledEdge) -> StateSet:
        """The states in which a repeat edge replaced its target's outcome."""
        return self.fired(edge, lambda rule: isinstance(rule.then, Repeated) and rule.then.outcome)

    @cached_property
    def _firings_by_subject(self) -> dict[CompiledNode | CompiledEdge, list[Fired]]:
        firings = defaultdict(list)
        for each in self.firings:
            firings[each[0]].append(each)
        return firings

    def _run(self, start: CompiledNode) -> None:
        self._reach(start, EVERY)
        # A formula cannot tell that a round changed nothing. But every round except the last
        # reaches a node or re-arms one, so this many are enough (bounded unrolling).
        timed = len(self.graph.nodes) - len(self._schedule.untimed)
        for _ in range(timed + len(self.graph.repeat_targets) + 1):
            self._round()
            if not (self._arrivals or self._due_repeats):
                break
        self._arrivals, self._due_repeats = [], {}
        for node in self._schedule.untimed:
            if node in self._open:
                self._join(node, EVERY)
                self._round()

    def _round(self) -> None:
        arrivals, self._arrivals = self._arrivals, []
        for node, states in arrivals:
            if states := states & ~self._rearmed.get(node, _NO_OUTCOMES)[0]:
                self._settle(node, states)
        if self._due_repeats:
            self._repeat()
        opened = self._match_ordinary_edges()
        for target in sorted(opened, key=_position_as_written) if len(opened) > 1 else opened:
            if target not in self._schedule.untimed:
                self._join(target, opened[target])

    def _reach(self, node: CompiledNode, states: StateSet) -> None:
        before = self.reached.get(node, NONE)
        if arriving := states & ~before:
            self.reached[node] = before | states
            self._arrivals.append((node, arriving))

    def _settle(self, node: CompiledNode, states: StateSet) -> None:
        # How a node settles does not depend on the round, so the rules are asked once.
        if node not in self._settling:
            self._settling[node] = node.settle.split(EVERY, *self._settling_terms(node))
        fired = self._settling[node]
        _, outcomes = self._settled.get(node, _NO_OUTCOMES)
        outcomes = outcomes or grouped([(rule.then.outcome, part) for rule, part in fired.items()])
        self._settled[node] = self.reached[node], outcomes
        self.firings.append((node, states, fired))
        self._change(node, settled=True)
        if node in self.children:
            self.calls.append((self.children[node], states & self.passing(node.requires)))
        for rule, part in fired.items():
            if rule.then.diagnostic:
                self.faults.append((node, rule.then.diagnostic, states & part))

    def _settling_terms(self, node: CompiledNode) -> tuple[Partition[Any], ...]:
        """The states by each term of the node's settling table. For a call, this runs its frame."""
        ready, key = self.passing(node.requires), self.key(node)
        if not node.definition.calls:
            satisfied = self.passing(node.satisfied_by) if node.satisfied_by else NONE
            return flag(ready), flag(satisfied), self.flow.states.recorded(key)
        if not ready:
            return flag(ready), {None: EVERY}, {None: EVERY}
        graph, entry = node.definition.calls
        child = Frame(self.flow, self.flow.compiled.graphs[graph], entry, frame_prefix(key, graph))
        self.children[node] = child
        return flag(ready), child.result.status, child.result.outcome

    def _change(self, node: CompiledNode, *, settled: bool) -> None:
        self._changed[node] = settled or self._changed.get(node, False)
        for edge in node.repeats:
            index = edge.definition.index
            self._due_repeats[index] = settled or self._due_repeats.get(index, False)

    def _repeat(self) -> None:
        """Fire the due repeat edges in the order written.

        An edge that becomes due fires in this round if it is written later, and else in the next.
        """
        queue, due = sorted(self._due_repeats), self._due_repeats
        while queue:
            edge = self.graph.edges[index := heappop(queue)]
            if opened := self._match(edge, due.pop(index))[1]:
                onward = (each.definition.index for each in edge.target.repeats)
                idle = [later for later in onward if later > index and later not in due]
                self._rearm(edge, opened)
                for later in filter(due.__contains__, idle):
                    heappush(queue, later)

    def _rearm(self, edge: CompiledEdge, states: StateSet) -> None:
        target = edge.target
        fired = self.flow.compiled.repeat.split(states, flag(self.passing(target.requires)))
        self.firings.append((edge, states, fired))
        if edge not in self._schedule.back_edges:
            self._reach(target, states)
        for rule, part in fired.items():
            if outcome := rule.then.outcome:
                before, _ = self._rearmed.get(target, _NO_OUTCOMES)
                settled, outcomes = self._settled.get(target, _NO_OUTCOMES)
                self._rearmed[target] = before | part, {outcome: EVERY}
                if part & ~before & ~(settled & outcomes.get(outcome, NONE)):
                    self._change(target, settled=False)

    def _match_ordinary_edges(self) -> dict[CompiledNode, StateSet]:
        """The targets of the edges whose source changed, and the states in which one opened."""
        opened: dict[CompiledNode, StateSet] = {}
        changed, self._changed = self._changed, {}
        for source, settled in changed.items():
            for edge in source.outgoing:
                edges = self._open.setdefault(edge.target, {})
                edges[edge], newly = self._match(edge, settled)
                if not edges[edge]:
                    del edges[edge]
                opened[edge.target] = opened.get(edge.target, NONE) | newly
        return opened

    def _match(self, edge: CompiledEdge, source_settled: bool) -> tuple[StateSet, StateSet]:
        """Two sets of states: where the edge is open, and where it may just have opened."""
        is_open = [NONE, NONE]
        for layer, (states, outcomes) in enumerate(self._outcome_layers(edge.source)):
            if states:
                self.firings.append((edge, states, fired := edge.match.split(states, outcomes)))
                for rule, part in fired.items():
                    if rule.then.outcome:
                        is_open[layer] |= part
        either = is_open[0] | is_open[1]
        return either, either if source_settled else is_open[1]

    def _join(self, node: CompiledNode, opened: StateSet) -> None:
        if waiting := ~self.reached.get(node, NONE):
            # Edges are counted only if one has just opened, or a wide join would be quadratic.
            enough = at_least(node.quorum, self._open[node].values()) if opened & waiting else NONE
            self.firings.append((node, waiting, fired := node.join.split(EVERY, flag(enough))))
            for rule, part in fired.items():
                if rule.then is Arrival.REACHED:
                    self._reach(node, part)

    def _outcome_layers(self, node: CompiledNode) -> list[NodeOutcomes]:
        """A node's outcomes so far: first those that it settled on, and then those set by a repeat.

        A repeat's outcome permanently overrides the settled one.
        """
        if node not in self._rearmed:
            return [self._settled[node]]
        (settled, outcomes), rearmed = self._settled.get(node, _NO_OUTCOMES), self._rearmed[node]
        return [(settled & ~rearmed[0], outcomes), rearmed]

    def _final_outcomes(self, node: CompiledNode) -> NodeOutcomes:
        if node not in self._rearmed:
            return self._settled.get(node, _NO_OUTCOMES)
        layers = self._outcome_layers(node)
        parts = [(each, states & part) for states, by in layers for each, part in by.items()]
        return self.reached.get(node, NONE), grouped(parts)


def _position_as_written(node: CompiledNode) -> int:
    return node.definition.index
