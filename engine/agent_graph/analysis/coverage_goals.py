"""The goals of coverage: what the tests of a Graph should make happen, from one entry."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agent_graph.core.serialisation import INTERNAL, Record
from agent_graph.evaluator.agent_graphs.keys import key_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.trace import Place
from agent_graph.providers.definitions.model import Edge, Node
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph_rulesets.settling import (
    PROVEN_BY_FACTS,
    REQUIRED_FACTS_MISSING,
    SUBGRAPH_COMPLETE,
    UNPROVEN_CLAIM,
)
from agent_graph_rulesets.words import Resolution, Status


@dataclass(frozen=True, eq=False)
class CoverageGoal(Record):
    """`goal` is its kind, such as `route` or `edge`. `node` is a state key."""

    goal: str
    graph: str
    entry: str
    node: str | None
    description: str
    source: str
    sought: Goal | None = field(metadata=INTERNAL, repr=False)  # None for the empty state


def coverage_goals(program: AgentGraphProgram) -> list[CoverageGoal]:
    return list(_Goals(program).all())


class _Goals:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program = program
        self._graph = program.compiled.top
        self._prefix = key_prefix((), program.graph)

    def all(self) -> Iterator[CoverageGoal]:
        document, entry = self._graph.definition.document, self._program.entry
        start = Place(document, ("entrypoints", entry))
        yield self._goal("initial", None, "the state is empty", start, None)
        offerable = [n for n in self._program.outline.nodes.values() if n.role in ("work", "gate")]
        for node in offerable:
            description = f"{node.key.removeprefix(self._prefix)} is offered"
            yield self._goal("route", node.key, description, node.place, goals.offered(node.key))
        for wired in self._graph.nodes.values():
            key, place = self._prefix + wired.node.id, Place(document, wired.node.pointer)
            incoming = [edge.edge for edge in wired.incoming]
            outgoing = [edge.edge for edge in wired.outgoing + wired.repeats]
            for kind, event, sought in self._of_node(wired.node, key, incoming, outgoing):
                yield self._goal(kind, key, f"{wired.node.id} {event}", place, sought)
        for edge in self._graph.definition.edges:
            key, place = self._prefix + edge.source, Place(document, edge.pointer)
            for outcome in edge.outcomes:
                effect = "repeats" if edge.repeats else "opens the edge to"
                description = f"{edge.source} is {outcome}, which {effect} {edge.target}"
                yield self._goal("edge", key, description, place, goals.matches(key, edge, outcome))
        at_once = goals.several(*(goals.offered(node.key) for node in offerable))
        yield self._goal("ranking", None, "several Routes are offered at once", start, at_once)

    def _of_node(
        self, node: Node, key: str, incoming: list[Edge], outgoing: list[Edge]
    ) -> Iterator[tuple[str, str, Goal]]:
        if node.gate:
            yield "gate-user", "waits for a user", goals.offered(key, Resolution.USER)
        if node.gate and node.gate.delegatable:
            delegated = goals.offered(key, Resolution.SESSION_AUTHORITY)
            yield "gate-delegated", "is decided by authority", delegated
        if node.requires:
            missing = goals.settled_by(key, REQUIRED_FACTS_MISSING.name)
            yield "facts-missing", "lacks a fact that it requires", missing
        if node.satisfied_by:
            yield "fact-backed", "is proven by facts", goals.settled_by(key, PROVEN_BY_FACTS.name)
            unproven = goals.settled_by(key, UNPROVEN_CLAIM.name)
            yield "unverified", "is claimed without proof", unproven
        if len(incoming) > 1 and node.join == "all":
            shut = (
                goals.negated(goals.ends_as(self._prefix + e.source, *e.outcomes)) for e in incoming
            )
            held_back = goals.every(goals.negated(goals.reached(key)), goals.just_one(*shut))
            yield "join", "is held back by just one edge", held_back
        elif len(incoming) > 1:
            alone = goals.just_one(*map(self._taken, incoming))
            yield "join", "is reached by just one edge", alone
        if node.calls:
            goes_on = goals.some(*map(self._taken, outgoing))
            completes = goals.every(goals.settled_by(key, SUBGRAPH_COMPLETE), goes_on)
            yield "subgraph", "completes its Subgraph, and the work goes on", completes
        if node.terminal_outcome:
            ends = goals.every(goals.reached(key), goals.status_is(Status.COMPLETE))
            yield "terminal", "ends the Graph", ends

    def _taken(self, edge: Edge) -> Goal:
        return goals.matches(self._prefix + edge.source, edge, *edge.outcomes)

    def _goal(
        self, kind: str, key: str | None, description: str, place: Place, sought: Goal | None
    ) -> CoverageGoal:
        graph, entry = self._program.graph, self._program.entry
        return CoverageGoal(kind, graph, entry, key, description, str(place), sought)
