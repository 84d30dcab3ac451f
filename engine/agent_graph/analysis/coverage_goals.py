"""The goals of coverage: what the tests of a Graph should make happen, from one entry."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.trace import Place
from agent_graph.records.testing import CoverageGoal, GoalKind
from agent_graph.search import goals
from agent_graph.search.strands import several_offered, strands_of
from agent_graph.search.survey import Nudge, Question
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


def coverage_targets(program: AgentGraphProgram) -> list[Target]:
    return list(_Goals(program).all())


class _Goals:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program = program
        self._graph = program.compiled.top
        self._prefix = frame_prefix(None, program.graph)

    def all(self) -> Iterator[Target]:
        document, outline = self._graph.definition.document, self._program.outline
        start = Place(document, ("entrypoints", self._program.entry))
        yield self._target("initial", None, "the state is empty", start, None)
        for key in outline.offerable:
            description = f"{key.removeprefix(self._prefix)} is offered"
            offered = Question(goals.offered(key), self._recording(key, None))
            yield self._target("route", key, description, outline.nodes[key].place, offered)
        for name, compiled in self._graph.nodes.items():
            key = self._prefix + name
            for kind, event, question in (*self._of_work(key), *self._of_flow(compiled, key)):
                yield self._target(kind, key, f"{name} {event}", outline.nodes[key].place, question)
        for edge in self._graph.definition.edges:
            key, place = self._prefix + edge.source, Place(document, edge.pointer)
            for outcome in edge.outcomes:
                effect = "repeats" if edge.repeats else "opens the edge to"
                description = f"{edge.source} is {outcome}, which {effect} {edge.target}"
                matches = Question(goals.matches(edge, outcome), self._recording(key, outcome))
                yield self._target("edge", key, description, place, matches)
        at_once = Question(
            several_offered(
                {key: goals.offered(key) for key in outline.offerable}, strands_of(self._program)
            )
        )
        yield self._target("ranking", None, "several Routes are offered at once", start, at_once)

    def _of_work(self, key: str) -> Iterator[tuple[GoalKind, str, Question]]:
        node, undone = self._program.node(key), self._recording(key, None)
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
            yield "join", "is held back by just one edge", Question(held_back)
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
        return Nudge.recording(key, self._program.node(key), outcome)

    def _target(
        self,
        kind: GoalKind,
        key: str | None,
        description: str,
        place: Place,
        question: Question | None,
    ) -> Target:
        graph, entry = self._program.graph, self._program.entry
        return Target(CoverageGoal(kind, graph, entry, key, description, str(place)), question)
