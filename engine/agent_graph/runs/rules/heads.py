"""What the rules ask of some Runs' heads, and what follows from the flow over them."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.reader import StateReader
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import (
    NONE,
    Partition,
    StateSet,
    every_if,
    grouped,
    intersection,
    union,
    where,
)
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.nodes import RunNode, downstream_of
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.retries import Retries

ByNode = Mapping[RunNode, StateSet]
ByPath = Mapping[str, StateSet]


class Prospects:
    """What is offered in some states, and how they have ended. A cancelled Run offers nothing."""

    def __init__(self, graph: RunGraph, top: Scope, is_cancelled: bool = False) -> None:
        self._top = top
        self.status = top.frame.result.status
        self.cancelled = every_if(is_cancelled)
        self.offers = [] if is_cancelled else graph.decisions.offers(top)
        self.offered = grouped((candidate.key, states) for candidate, states in self.offers)
        self.endings = {end: states for end, states in top.frame.result.outcome.items() if end}
        self.finished = union(self.endings.values()) | self.cancelled
        self._rearming: dict[RunNode, ByNode] = {}

    @cached_property
    def reached(self) -> Mapping[str, StateSet]:
        return self._top.reached_by_key()

    def askers(self, node: RunNode) -> ByNode:
        """The other nodes whose repeat edges re-armed this one."""
        rearming = self.rearming(node)
        return rearming and {
            asker: states for asker, states in rearming.items() if asker is not node
        }

    def rearming(self, node: RunNode) -> ByNode:
        """The nodes whose repeat edges re-armed this one, which may itself be among them."""
        if node.repeats_in and node not in self._rearming:
            self._rearming[node] = self._rearming_in_flow(node)
        return self._rearming.get(node, {})

    def detach(self, graph: RunGraph) -> int:
        """Work out every answer now, and let go of the flow. It gives the count of answers."""
        count = len(self.reached) + sum(len(self.rearming(node)) for node in graph.rearmable)
        del self._top
        return count + len(self.offers) + len(self._rearming)

    def _rearming_in_flow(self, node: RunNode) -> ByNode:
        if not (found := self._top.locate(node.key)):
            return {}
        frame = found[0].frame
        entered = found[0].entered
        edges = ((source, frame.graph.edges[edge.index]) for edge, source in node.repeats_in)
        return grouped((source, entered & frame.rearming(edge)) for source, edge in edges)


class FactReader(Protocol):
    def passing(self, check: CompiledCheck) -> StateSet: ...


class Result(FactReader, Protocol):
    """Some Runs, just after a change. It is asked only where a guarantee is at stake."""

    def offered(self, node: RunNode) -> StateSet: ...
    def ended_as(self, outcome: Outcome) -> StateSet: ...


class Heads(StateReader, Protocol):
    """Some Runs, before a change."""

    @property
    def graph(self) -> RunGraph: ...
    @property
    def prospects(self) -> Prospects: ...

    def spent(self, node: RunNode) -> StateSet:
        """Where the node has no attempts left."""

    def held(self, node: RunNode) -> StateSet:
        """Where a lease on the node stands."""

    def retries(self, node: RunNode) -> Partition[Retries]: ...

    def remembers(self, path: str) -> StateSet:
        """Where the Run knows a last value of this watched path."""


def offered(heads: Heads, node: RunNode) -> StateSet:
    return heads.prospects.offered.get(node.key, NONE)


def satisfied(facts: FactReader, node: RunNode) -> StateSet:
    """Where the node has a `satisfiedBy`, and it holds."""
    if len(node.checks) == 1:
        return facts.passing(node.checks[0])
    return intersection(map(facts.passing, node.checks)) if node.checks else NONE


def retries_at(node: RunNode, count: int) -> Retries:
    """How a node stands that has been retried so many times in a row."""
    if not node.policy.retries:
        return Retries.NOT_ALLOWED
    if count >= node.policy.retries:
        return Retries.USED_UP
    return Retries.SOME_LEFT if count else Retries.UNUSED


def has_outcome(heads: Heads, node: RunNode) -> StateSet:
    return where(heads.recorded(node.key), lambda each: each not in (None, Outcome.PENDING))


def by_node(paths: ByPath, nodes_by_path: Mapping[str, Sequence[RunNode]]) -> ByNode:
    """Each node of these paths, with the states of any of its own."""
    nodes: dict[RunNode, StateSet] = {}
    for path, states in paths.items():
        for node in nodes_by_path.get(path, ()) if states else ():
            nodes[node] = nodes.get(node, NONE) | states
    return nodes


def below(graph: RunGraph, sources: ByNode) -> ByNode:
    """Each node that is downstream of a source, with the states in which it is.

    The sets are passed along the edges once, however many sources there are.
    """
    if not sources:
        return {}
    leaving = grouped((each, s) for node, s in sources.items() for each in node.with_callers())
    arriving = grouped((after, s) for node, s in leaving.items() for after in node.successors)
    for node in sorted(downstream_of(sources), key=graph.work_order.__getitem__):
        for after in (*node.successors, *node.inside):
            arriving[after] = arriving.get(after, NONE) | arriving[node]
    return arriving
