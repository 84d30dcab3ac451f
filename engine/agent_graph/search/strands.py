"""Whether several nodes are offered at once, which a SAT solver is slow to deny on a long chain.

In a *strand* of a frame, each node is reached only once the one before it is finished for good. So
only nodes of different strands need to be counted.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import product
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import Compiled, CompiledGraph, CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.session.sets import NONE, StateSet, at_least, grouped, union
from agent_graph_rulesets.language import UNDECIDED, Availability

Rank = TypeVar("Rank", bound=Hashable)


class CandidateCount(NamedTuple):
    """The states with `some` candidate, and the states with `several`."""

    some: StateSet = NONE
    several: StateSet = NONE


class Tally(Generic[Rank]):
    """Counts candidates by their `rank`, which is a function of availability and priority."""

    def __init__(self, rank: Callable[[Availability, int], Rank]) -> None:
        self._rank = rank
        self._counts: WeakKeyDictionary[Frame, dict[Rank, CandidateCount]] = WeakKeyDictionary()

    def of(self, frame: Frame) -> dict[Rank, CandidateCount]:
        """The counts for a frame and the frames that it calls. Each frame is counted only once."""
        if frame not in self._counts:
            strands, running = strands_of(frame.graph, frame.entry), frame.result.keeps_candidates
            by_rank: dict[Rank, list[tuple[CompiledNode, CandidateCount]]] = {}
            for rank, node, count in self._parts(frame):
                by_rank.setdefault(rank, []).append((strands[node], count))
            self._counts[frame] = {rank: _sum(each, running) for rank, each in by_rank.items()}
        return self._counts[frame]

    def _parts(self, frame: Frame) -> Iterator[tuple[Rank, CompiledNode, CandidateCount]]:
        for node, fired in frame.result.offers.items():
            for rule, states in fired.items():
                if availability := rule.then.availability:
                    rank = self._rank(availability, node.definition.priority)
                    yield rank, node, CandidateCount(states)
        for node, child in frame.children.items():
            calling = frame.calling(node)
            for rank, (some, several) in self.of(child).items():
                yield rank, node, CandidateCount(calling & some, calling & several)


def _sum(counts: list[tuple[CompiledNode, CandidateCount]], running: StateSet) -> CandidateCount:
    by_strand = grouped((strand, count.some) for strand, count in counts).values()
    several = at_least(2, by_strand) | union(count.several for _, count in counts)
    return CandidateCount(running & union(by_strand), running & several)


def is_sequential(compiled: Compiled, entry: str) -> bool:
    """Whether all the work, in every frame, is in one strand."""

    def called(start: tuple[str, str]) -> Iterator[tuple[str, str]]:
        nodes = compiled.graphs[start[0]].definition.nodes.values()
        return (node.calls for node in nodes if node.calls)

    for graph, start in reachable([(compiled.top.definition.id, entry)], called):
        strands = strands_of(compiled.graphs[graph], start)
        if len({strands[node] for node in strands if node.definition.kind != "terminal"}) > 1:
            return False
    return True


def strands_of(graph: CompiledGraph, entry: str) -> dict[CompiledNode, CompiledNode]:
    """For each node, the first node of its strand."""
    following: dict[CompiledNode, CompiledNode] = {}
    for name, node in graph.nodes.items():
        if name != graph.definition.entrypoints.get(entry) and node not in graph.repeat_targets:
            free = (each for each in _finished_before(graph, node) if each not in following)
            if earlier := next(free, None):
                following[earlier] = node
    strands = {}
    for first in set(graph.nodes.values()).difference(following.values()):
        member: CompiledNode | None = first
        while member:
            strands[member], member = first, following.get(member)
    return strands


def _finished_before(graph: CompiledGraph, node: CompiledNode) -> Iterator[CompiledNode]:
    """The nodes whose edges this node needs, if they offer nothing once those edges are open."""
    for edge in node.incoming if node.quorum == len(node.incoming) else ():
        source, outcomes = edge.source, edge.definition.outcomes
        if offer := source.offer:
            readings = product(outcomes, (False, True))
            may_offer = any(offer.decide(*each).then.availability for each in readings)
        else:
            may_offer = any(each in UNDECIDED for each in outcomes)  # a call that has not ended
        if not (may_offer or source in graph.repeat_targets):
            yield source
