"""The conditions under which the nodes of one frame are reached, and its edges match.

Without repeats, an outcome never changes, and one pass in the order of the edges is exact. Timing
matters only to the nodes that a repeat edge can reset, to their successors, and to all that leads
to those. Only there are the rounds followed one by one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import WiredEdge, WiredGraph, WiredNode
from agent_graph.search.circuit import FALSE, TRUE, Circuit, Literal
from agent_graph_rulesets.words import Outcome

Outcomes = Collection[Outcome]
_Moment = tuple[Literal, Literal]  # a node has had its turn to settle; it has been re-armed


class Flow:
    def __init__(
        self,
        circuit: Circuit,
        graph: WiredGraph,
        start: WiredNode | None,
        settles_as: Callable[[WiredNode, frozenset[Outcome]], Literal],
        ready: Callable[[WiredNode], Literal],
    ) -> None:
        self._circuit = circuit
        self._graph = graph
        self._start = start
        self._settles_as = settles_as
        self._ready = ready
        self.reached = dict.fromkeys(graph.nodes.values(), FALSE)
        self.settled = dict(self.reached)  # it settled before any repeat edge re-armed it
        self._shown = dict(self.reached)
        self._rearmed = dict(self.reached)
        self._moments: dict[WiredEdge, list[_Moment]] = defaultdict(list)
        self._sources: dict[WiredNode, list[WiredNode]] = {node: [] for node in self.reached}
        self._dominated: dict[WiredEdge, bool] = {}
        for edge in graph.edges:
            self._sources[edge.target].append(edge.source)
        if start:
            self.reached[start] = TRUE
            self._pass_once(self._follow_rounds(start))

    def has(self, node: WiredNode, outcomes: Outcomes) -> Literal:
        """The node's outcome is one of these: at the end, or so far while rounds are followed."""
        return self._had(node, outcomes, (self._shown[node], self._rearmed[node]))

    def ever_matches(self, edge: WiredEdge, outcomes: Outcomes) -> Literal:
        moments = self._moments[edge]
        return self._circuit.any_of([self._had(edge.source, outcomes, each) for each in moments])

    def _had(self, node: WiredNode, outcomes: Outcomes, moment: _Moment) -> Literal:
        shown, rearmed = moment
        own = FALSE if shown == FALSE else self._settles_as(node, frozenset(outcomes))
        as_settled = self._circuit.all_of([shown, -rearmed, own])
        return self._circuit.any_of([as_settled, rearmed if Outcome.PENDING in outcomes else FALSE])

    def _follow_rounds(self, start: WiredNode) -> Collection[WiredNode]:
        """Give the nodes to which timing matters their conditions, and return them."""
        targets = {edge.target: None for edge in self._graph.edges if edge.edge.repeats}
        successors = [edge.target for target in targets for edge in target.outgoing]
        timed = reachable([*targets, *successors], self._sources.__getitem__)
        fresh: list[WiredNode] = [start] if start in timed else []
        due: set[int] = set()
        # Each round but the last reaches a node or re-arms one.
        for _ in range(len(timed) + len(targets) + 1):
            if not (fresh or due):
                break
            opened = [edge for node in fresh for edge in node.outgoing]
            for node in fresh:
                self._settle(node)
                due.update(repeat.edge.index for repeat in node.repeats)
            fresh = []
            due = self._repeat(due, opened, fresh)
            for edge in opened:
                self._note_moment(edge)
            joins = dict.fromkeys(edge.target for edge in opened if edge.target in timed)
            fresh += [node for node in joins if self._reach(node, self._joined(node))]
        return timed

    def _pass_once(self, timed: Collection[WiredNode]) -> None:
        rest = {node: sources for node, sources in self._sources.items() if node not in timed}
        for node in TopologicalSorter(rest).static_order():
            if node in rest:
                self._reach(node, self._joined(node))
                self._settle(node)
                for edge in node.outgoing:
                    self._note_moment(edge)

    def _settle(self, node: WiredNode) -> None:
        self._shown[node] = self.reached[node]
        now = self._circuit.all_of([self.reached[node], -self._rearmed[node]])
        self.settled[node] = self._circuit.any_of([self.settled[node], now])

    def _repeat(self, due: set[int], opened: list[WiredEdge], fresh: list[WiredNode]) -> set[int]:
        """Take the due repeat edges in order, and return those that are due in the next round."""
        queue, later = sorted(due), set[int]()
        while queue:
            repeat = self._graph.edges[index := heappop(queue)]
            self._note_moment(repeat)
            target, matches = repeat.target, self.has(repeat.source, repeat.edge.outcomes)
            if not self._leads_back(repeat) and self._reach(target, matches):
                fresh.append(target)
            before, rearms = self._rearmed[target], [matches, self._ready(target)]
            self._rearmed[target] = self._circuit.any_of([before, self._circuit.all_of(rearms)])
            if self._rearmed[target] == before:
                continue
            # Re-arming shuts edges, which reaches nothing. It opens only those on `pending`.
            opened += [edge for edge in target.outgoing if Outcome.PENDING in edge.edge.outcomes]
            for edge in (each.edge for each in target.repeats):
                if Outcome.PENDING in edge.outcomes and edge.index <= index:
                    later.add(edge.index)
                elif Outcome.PENDING in edge.outcomes and edge.index not in queue:
                    heappush(queue, edge.index)
        return later

    def _leads_back(self, repeat: WiredEdge) -> bool:
        """Every way to the edge's source passes its target, so the edge reaches nothing new."""
        if repeat not in self._dominated:
            around = reachable(
                [repeat.source], lambda node: () if node is repeat.target else self._sources[node]
            )
            self._dominated[repeat] = self._start is repeat.target or self._start not in around
        return self._dominated[repeat]

    def _joined(self, node: WiredNode) -> Literal:
        matches = [self.has(edge.source, edge.edge.outcomes) for edge in node.incoming]
        needs_all = matches and node.node.join == "all"
        return self._circuit.all_of(matches) if needs_all else self._circuit.any_of(matches)

    def _reach(self, node: WiredNode, condition: Literal) -> bool:
        """Whether this adds a way to reach the node."""
        before = self.reached[node]
        self.reached[node] = self._circuit.any_of([before, condition])
        return self.reached[node] != before

    def _note_moment(self, edge: WiredEdge) -> None:
        self._moments[edge].append((self._shown[edge.source], self._rearmed[edge.source]))
