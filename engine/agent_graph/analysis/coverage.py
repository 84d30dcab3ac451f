"""Coverage: the goals that tests should meet, which are met, and states that meet the others."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent_graph.core import limits
from agent_graph.core.keys import frame_prefix
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.compiler import CompiledGraph, CompiledNode
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import StateSet
from agent_graph.evaluator.session.trace import Place
from agent_graph.providers.definitions.model import Definitions, GraphEntry, Node
from agent_graph.records.state import State
from agent_graph.records.testing import Coverage, CoverageGoal, GoalKind
from agent_graph.search import goals
from agent_graph.search.finder import Search, SearchResult
from agent_graph.search.guesses import Nudge
from agent_graph.search.starts import Start, starts_of, survey_all
from agent_graph.search.strands import CandidateCount, Tally
from agent_graph.search.survey import Question
from agent_graph_rulesets.language import Outcome, Resolution, Status
from agent_graph_rulesets.settling import (
    PROVEN_BY_FACTS,
    REQUIRED_FACTS_MISSING,
    SUBGRAPH_COMPLETE,
    UNPROVEN_CLAIM,
)


@dataclass(frozen=True, eq=False)
class Target:
    """A goal of coverage, and what the search is asked for it. The empty state needs no search."""

    goal: CoverageGoal
    question: Question | None


def coverage_targets(start: Start) -> list[Target]:
    return list(_Goals(start).all())


_CANDIDATES = Tally(lambda availability, priority: None)  # all of one rank


def _several_offered(scope: Scope) -> StateSet:
    return _CANDIDATES.of(scope.frame).get(None, CandidateCount()).several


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
            if node.is_offerable:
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
            opens = (goals.ends_as(self._prefix + e.source, *e.outcomes) for e in incoming)
            one_shut = goals.just_one(*map(goals.negated, opens))
            held_back = goals.every(goals.negated(goals.reached(key)), one_shut)
            undone = self._recording(self._prefix + incoming[0].source, None)
            yield "join", "is held back by just one edge", Question(held_back, undone)
        elif len(incoming) > 1:
            alone = goals.just_one(*map(goals.matches, incoming))
            yield "join", "is reached by just one edge", Question(alone)
        if node.calls:
            goes_on = goals.some(*(goals.matches(edge.definition) for edge in compiled.leaving))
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


class CoveringState(NamedTuple):
    """A state that was found for `goal`, and all the missing targets that it meets."""

    goal: CoverageGoal
    state: State
    meets: list[Target]


class CoverageMeter:
    def __init__(self, definitions: Definitions, budget: Budget) -> None:
        starts = starts_of(definitions, definitions.selected(None))
        self.starts = {(start.graph.definition.id, start.entry): start for start in starts}
        self._budget = budget
        self._targets = {name: coverage_targets(each) for name, each in self.starts.items()}
        self._covered: set[Target] = set()
        self._answers: dict[Target, SearchResult] = {}

    def add(self, selection: GraphEntry, states: list[State]) -> None:
        if not states:
            return
        program = self.starts[selection].program
        if State() in states:
            self._covered.update(self._met(program.run(SingleState(State())), is_empty=True))
        top = program.run(MaskReader(program.fact_paths, states))
        self._covered.update(self._met(top, is_empty=False))

    def witnesses(self) -> list[CoveringState]:
        """Few states that, together, meet every missing goal for which one can be found."""
        self._survey()
        found: list[CoveringState] = []
        met = set(self._covered)
        for selection, targets in self._targets.items():
            for target in targets:
                answer = self._answers.get(target, SearchResult.FOUND)
                if target in met or answer is not SearchResult.FOUND:
                    continue
                search = self._search(self.starts[selection], target)
                self._answers[target] = search.answer
                for top in search.seen:
                    meets = self._met(top, is_empty=search.state == State())
                    found.append(CoveringState(target.goal, search.state, meets))
                    met.update(meets)
        return _without_redundant(found)

    def report(self) -> Coverage:
        self._survey()
        targets = (target for each in self._targets.values() for target in each)
        unmet = [(t.goal, self._answers.get(t)) for t in targets if t not in self._covered]
        missing = tuple(goal for goal, answer in unmet if answer is not SearchResult.IMPOSSIBLE)
        never = (goal for goal, answer in unmet if answer is SearchResult.IMPOSSIBLE)
        unknown = tuple(goal for goal, answer in unmet if answer is SearchResult.UNKNOWN)
        covered, total = len(self._covered), len(self._covered) + len(missing)
        percent = 1000 * covered // total / 10  # rounded down, so that 100 means all
        return Coverage(covered, total, percent, missing, self._of_every_entry(never), unknown)

    def _of_every_entry(self, impossible: Iterable[CoverageGoal]) -> tuple[CoverageGoal, ...]:
        """Keeps only the goals that are impossible from every entry of their Graph."""
        alike: dict[CoverageGoal, list[CoverageGoal]] = {}
        for goal in impossible:
            source = "" if goal.goal == "ranking" else goal.source  # its source is the entry's line
            alike.setdefault(replace(goal, entry="", source=source), []).append(goal)
        entries = Counter(graph for graph, _ in self.starts)
        return tuple(
            goals[0]
            for goals in alike.values()
            if len({each.entry for each in goals}) == entries[goals[0].graph]
        )

    def _survey(self) -> None:
        """Find out which of the missing goals are possible."""
        asked = {
            target: (self.starts[selection], target.question)
            for selection, targets in self._targets.items()
            for target in targets
            if target.question and target not in self._covered and target not in self._answers
        }
        searches = survey_all(list(asked.values()), self._budget)
        self._answers.update(zip(asked, (search.answer for search in searches), strict=True))

    def _search(self, start: Start, target: Target) -> Search:
        if not target.question:
            return Search(SearchResult.FOUND, seen=(start.program.run(SingleState(State())),))
        return start.find(target.question.goal, self._budget)

    def _met(self, top: Scope, *, is_empty: bool) -> list[Target]:
        """The uncovered targets that a flow meets. A call's frame counts for the called Graph."""
        met = (
            target
            for scope in top.walk()
            for target in self._targets[scope.frame.graph.definition.id, scope.frame.entry]
            if target not in self._covered
            and (scope.entered & target.question.goal(scope) if target.question else is_empty)
        )
        return list(dict.fromkeys(met))


def _without_redundant(witnesses: list[CoveringState]) -> list[CoveringState]:
    counts = Counter(goal for witness in witnesses for goal in witness.meets)
    needed = []
    for witness in witnesses:
        if all(counts[goal] > 1 for goal in witness.meets):
            counts.subtract(witness.meets)
        else:
            needed.append(witness)
    return needed
