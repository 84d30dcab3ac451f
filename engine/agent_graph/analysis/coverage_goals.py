"""The goals of coverage: what the tests of a Graph should make happen, from one entry."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.trace import Place
from agent_graph.records.testing import CoverageGoal, GoalKind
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
class Target:
    """A goal of coverage, and what the search seeks to meet it. None seeks the empty state."""

    goal: CoverageGoal
    sought: Goal | None


def coverage_targets(program: AgentGraphProgram) -> list[Target]:
    return list(_Goals(program).all())


class _Goals:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program = program
        self._graph = program.compiled.top
        self._prefix = frame_prefix(None, program.graph)

    def all(self) -> Iterator[Target]:
        document, entry = self._graph.definition.document, self._program.entry
        start = Place(document, ("entrypoints", entry))
        yield self._goal("initial", None, "the state is empty", start, None)
        offerable = [n for n in self._program.outline.nodes.values() if n.role in ("work", "gate")]
        for node in offerable:
            description = f"{node.key.removeprefix(self._prefix)} is offered"
            yield self._goal("route", node.key, description, node.place, goals.offered(node.key))
        for compiled in self._graph.nodes.values():
            key, place = (
                self._prefix + compiled.definition.id,
                Place(document, compiled.definition.pointer),
            )
            for kind, event, sought in self._of_node(compiled, key):
                yield self._goal(kind, key, f"{compiled.definition.id} {event}", place, sought)
        for edge in self._graph.definition.edges:
            key, place = self._prefix + edge.source, Place(document, edge.pointer)
            for outcome in edge.outcomes:
                effect = "repeats" if edge.repeats else "opens the edge to"
                description = f"{edge.source} is {outcome}, which {effect} {edge.target}"
                yield self._goal("edge", key, description, place, goals.matches(edge, outcome))
        at_once = goals.several(*(goals.offered(node.key) for node in offerable))
        yield self._goal("ranking", None, "several Routes are offered at once", start, at_once)

    def _of_node(self, compiled: CompiledNode, key: str) -> Iterator[tuple[GoalKind, str, Goal]]:
        node, incoming = compiled.definition, [edge.definition for edge in compiled.incoming]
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
        if len(incoming) > 1 and compiled.quorum > 1:
            shut = (
                goals.negated(goals.ends_as(self._prefix + e.source, *e.outcomes)) for e in incoming
            )
            held_back = goals.every(goals.negated(goals.reached(key)), goals.just_one(*shut))
            yield "join", "is held back by just one edge", held_back
        elif len(incoming) > 1:
            alone = goals.just_one(*map(goals.matches, incoming))
            yield "join", "is reached by just one edge", alone
        if node.calls:
            goes_on = goals.some(
                *(goals.matches(e.definition) for e in compiled.outgoing + compiled.repeats)
            )
            completes = goals.every(goals.settled_by(key, SUBGRAPH_COMPLETE), goes_on)
            yield "subgraph", "completes its Subgraph, and the work goes on", completes
        if node.terminal_outcome:
            ends = goals.every(goals.reached(key), goals.status_is(Status.COMPLETE))
            yield "terminal", "ends the Graph", ends

    def _goal(
        self, kind: GoalKind, key: str | None, description: str, place: Place, sought: Goal | None
    ) -> Target:
        graph, entry = self._program.graph, self._program.entry
        return Target(CoverageGoal(kind, graph, entry, key, description, str(place)), sought)
