"""The goals of coverage: what the tests of a Graph should make happen, from one entry."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_graph.core import limits
from agent_graph.evaluator.agent_graphs.compiler import CompiledGraph, CompiledNode
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import StateSet
from agent_graph.evaluator.session.trace import Place
from agent_graph.providers.definitions.model import Node
from agent_graph.records.testing import CoverageGoal, GoalKind
from agent_graph.search import goals
from agent_graph.search.guesses import Nudge
from agent_graph.search.starts import Start
from agent_graph.search.strands import Count, Tally
from agent_graph.search.survey import Question
from agent_graph_rulesets.settling import (
    PROVEN_BY_FACTS,
    REQUIRED_FACTS_MISSING,
    SUBGRAPH_COMPLETE,
    UNPROVEN_CLAIM,
)
from agent_graph_rulesets.words import Outcome, Resolution, Status


@dataclass(frozen=True, eq=False)
class Target:
    """A goal of coverage, and what the search is asked for it. The empty state needs no search."""

    goal: CoverageGoal
    question: Question | None


def coverage_targets(start: Start) -> list[Target]:
    return list(_Goals(start).all())


_CANDIDATES = Tally(lambda availability, priority: None)  # all of one rank


def _several_offered(scope: Scope) -> StateSet:
    return _CANDIDATES.of(scope.frame).get(None, Count()).several


class _Goals:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._graph = start.graph
        self._prefix = start.key("")

    def all(self) -> Iterator[Target]:
        document = self._graph.definition.document
        entry = Place(document, ("entrypoints", self._start.entry))
        yield self._target("initial", None, "the state is empty", entry, None)
        # A called Graph has route goals only one call deep. The deeper nodes are goals of its
        # outermost caller, and to repeat them at every level would be quadratic in the depth.
        depth = 1 if self._start.call else limits.CALL_DEPTH.most
        for key, node, place in self._offerable(self._graph, self._prefix, depth):
            description = f"{key.removeprefix(self._prefix)} is offered"
            offered = Question(goals.offered(key), Nudge.recording(key, node, None))
            yield self._target("route", key, description, place, offered)
        for name, compiled in self._graph.nodes.items():
            key, place = self._prefix + name, Place(document, compiled.definition.pointer)
            for kind, event, question in (*self._of_work(key), *self._of_flow(compiled, key)):
                yield self._target(kind, key, f"{name} {event}", place, question)
        for edge in self._graph.definition.edges:
            key, place = self._prefix + edge.source, Place(document, edge.pointer)
            for outcome in edge.outcomes:
                effect = "repeats" if edge.repeats else "opens the edge to"
                description = f"{edge.source} is {outcome}, which {effect} {edge.target}"
                matches = Question(goals.matches(edge, outcome), self._recording(key, outcome))
                yield self._target("edge", key, description, place, matches)
        at_once = Question(_several_offered)
        yield self._target("ranking", None, "several Routes are offered at once", entry, at_once)

    def _offerable(
        self, graph: CompiledGraph, prefix: str, depth: int
    ) -> Iterator[tuple[str, Node, Place]]:
        for name, node in graph.definition.nodes.items():
            if node.kind in ("action", "gate"):
                yield prefix + name, node, Place(graph.definition.document, node.pointer)
            elif node.calls and depth:
                called = self._start.outer.compiled.graphs[node.calls[0]]
                inner = frame_prefix(prefix + name, node.calls[0])
                yield from self._offerable(called, inner, depth - 1)

    def _of_work(self, key: str) -> Iterator[tuple[GoalKind, str, Question]]:
        node, undone = self._start.node(key)[1].definition, self._recording(key, None)
        if node.gate:
            waits = goals.offered(key, Resolution.USER)
            yield "gate-user", "waits for a user", Question(waits, undone)
        if node.gate and node.gate.delegatable:
            delegated = goals.offered(key, Resolution.SESSION_AUTHORITY)
            granted = undone._replace(with_authority=node.gate.authority)
            yield "gate-delegated", "is decided by authority", Question(delegated, granted)
        if node.requires:
            missing = goals.settled_by(key, REQUIRED_FACTS_MISSING.name)
            lacking = Nudge(without_fact=node.requires[0].path)
            yield "facts-missing", "lacks a fact that it requires", Question(missing, lacking)
        if node.satisfied_by:
            proven = goals.settled_by(key, PROVEN_BY_FACTS.name)
            yield "fact-backed", "is proven by facts", Question(proven)
            unproven = goals.settled_by(key, UNPROVEN_CLAIM.name)
            claimed = self._recording(key, Outcome.COMPLETED)
            yield "unverified", "is claimed without proof", Question(unproven, claimed)

    def _of_flow(
        self, compiled: CompiledNode, key: str
    ) -> Iterator[tuple[GoalKind, str, Question]]:
        node, incoming = compiled.definition, [edge.definition for edge in compiled.incoming]
        if len(incoming) > 1 and compiled.quorum > 1:
            shut = (
                goals.negated(goals.ends_as(self._prefix + e.source, *e.outcomes)) for e in incoming
            )
            held_back = goals.every(goals.negated(goals.reached(key)), goals.just_one(*shut))
            undone = self._recording(self._prefix + incoming[0].source, None)
            yield "join", "is held back by just one edge", Question(held_back, undone)
        elif len(incoming) > 1:
            alone = goals.just_one(*map(goals.matches, incoming))
            yield "join", "is reached by just one edge", Question(alone)
        if node.calls:
            goes_on = goals.some(
                *(goals.matches(e.definition) for e in compiled.outgoing + compiled.repeats)
            )
            completes = goals.every(goals.settled_by(key, SUBGRAPH_COMPLETE), goes_on)
            yield "subgraph", "completes its Subgraph, and the work goes on", Question(completes)
        if node.terminal_outcome:
            ends = goals.every(goals.reached(key), goals.status_is(Status.COMPLETE))
            yield "terminal", "ends the Graph", Question(ends)

    def _recording(self, key: str, outcome: Outcome | None) -> Nudge:
        return Nudge.recording(key, self._start.node(key)[1].definition, outcome)

    def _target(
        self,
        kind: GoalKind,
        key: str | None,
        description: str,
        place: Place,
        question: Question | None,
    ) -> Target:
        graph, entry = self._graph.definition.id, self._start.entry
        question = question and question._replace(node=key)
        return Target(CoverageGoal(kind, graph, entry, key, description, str(place)), question)
