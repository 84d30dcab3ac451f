"""The states of a chunk, decided together by an Agent Graph. A count is a mask's `bit_count`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agent_graph.batch.census import Census, DeadEnd, Example
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck, CompiledEdge
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.agent_graphs.masks import FactPath, MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.sets import NONE, StateSet, grouped, union
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.properties import CONDITION
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.checks import FactCheck
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.conditions import Conditions
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.words import Outcome, Status


class Questions:
    """What a batch asks of each state besides the Graph's own checks."""

    def __init__(self, program: AgentGraphProgram, where: Document | None) -> None:
        self.program, self.selects = program, goals.every()
        checks = list(program.compiled.checks.values())
        self.exists = {c.definition.path: _check(c, Operator.EXISTS, True) for c in checks}
        fooled = (c for c in checks if c.definition == self.exists[c.definition.path].definition)
        self.is_null = {c.definition.path: _check(c, Operator.EQUALS, None) for c in fooled}
        if where:
            check_schema(where, CONDITION)
            self.selects = (conditions := Conditions(program, where)).goal(where.value, ())
            checks += conditions.checks
        self.paths = FactPath([*checks, *self.exists.values(), *self.is_null.values()])


def _check(other: CompiledCheck, operator: Operator, expected: Json) -> CompiledCheck:
    return CompiledCheck(FactCheck(other.definition.path, operator, expected))


class Flowed:
    def __init__(self, questions: Questions, states: Iterable[State]) -> None:
        self._questions, self._program = questions, questions.program
        self._reader = reader = MaskReader(questions.paths, states)
        self._top = self._program.run(reader)
        self._selection = questions.selects(self._top)
        self.decisions = self._program.decisions.of(self._top, reader.count, reader.members)
        self.selected: Iterable[bool] = reader.flags(self._selection)

    def census(self, weights: list[int], examples: Callable[[int], Example]) -> Census:
        reader, census, exists = self._reader, Census(), self._questions.exists
        count = self._counter(weights)
        for scope in self._top.walk():
            frame = scope.frame
            for node, (states, by_outcome) in frame.outcomes.items():
                key, reached = frame.prefix + node.definition.id, states & scope.entered
                for outcome, part in by_outcome.items():
                    census.outcomes[key, outcome] = count(reached & part)
                for edge in node.outgoing + node.repeats:
                    census.taken[key, edge.definition.index] = count(
                        reached & _matched(frame, edge)
                    )
        for candidate, states in self._program.decisions.offers(self._top):
            census.offered[candidate.key] += count(states)
        for dead_end, states in self._dead_ends:
            census.stuck[dead_end] = count(states)
            census.examples[dead_end] = examples(reader.first(states))
            if dead_end.check:
                census.lacking[dead_end] = count(
                    states & ~reader.passing(exists[dead_end.check.path])
                )
        census.paths_seen = {
            path for path in exists if self._selection & reader.passing(exists[path])
        }
        return census

    def first_dead_ends(self) -> list[DeadEnd | None]:
        rows = list(range(self._reader.count))
        first: list[DeadEnd | None] = [None] * len(rows)
        for dead_end, states in reversed(self._dead_ends):
            for row in self._reader.members(states, rows):
                first[row] = dead_end
        return first

    def first_null(self) -> tuple[int, str] | None:
        nulls = (
            (self._reader.passing(check), path) for path, check in self._questions.is_null.items()
        )
        return min(
            ((self._reader.first(states), path) for states, path in nulls if states), default=None
        )

    def _counter(self, weights: list[int]) -> Callable[[Any], int]:
        """It counts a set's selected states, with a mask for each binary digit of the weights."""
        digits = range(max(weights).bit_length())
        having = ([row for row, weight in enumerate(weights) if weight >> at & 1] for at in digits)
        planes = [
            self._reader.unsigned(self._reader.mask([rows]) & self._selection) for rows in having
        ]
        return lambda states: (
            states and sum((states & p).bit_count() << at for at, p in enumerate(planes))
        )

    @cached_property
    def _dead_ends(self) -> list[tuple[DeadEnd, StateSet]]:
        """Those of the blocked states, in the order written."""
        blocked = self._selection & goals.status_is(Status.BLOCKED)(self._top)
        found = list(_dead_ends(self._top.frame, blocked))
        with_none = blocked & ~union(states for end, states in found if end.outcome)
        kept = grouped(
            (end, states if end.outcome else states & with_none) for end, states in found
        )
        return list(kept.items())


def _dead_ends(frame: Frame, states: StateSet) -> Iterator[tuple[DeadEnd, StateSet]]:
    """Reached nodes from which nothing follows, and joins that only some of their edges reach."""
    for node in frame.graph.nodes.values() if states else ():
        key, (reached, by_outcome) = (
            frame.prefix + node.definition.id,
            frame.outcomes.get(node, (NONE, {})),
        )
        arriving = union(_matched(frame, edge) for edge in node.incoming)
        yield DeadEnd(key, None), states & arriving & ~reached
        stopped = (
            states & reached & ~union(_matched(frame, e) for e in node.outgoing + node.repeats)
        )
        for outcome, part in by_outcome.items():
            if outcome is not Outcome.PENDING and (rest := stopped & part):
                checks = {Outcome.BLOCKED: node.requires, Outcome.UNVERIFIED: node.satisfied_by}
                for check in checks.get(outcome, ()):
                    yield DeadEnd(key, outcome, check.definition), rest & ~frame.passing([check])
                    rest &= frame.passing([check])
                yield DeadEnd(key, outcome), rest
        if child := frame.children.get(node):
            yield from _dead_ends(child, states & frame.calling(node) & child.result.unfinished)


def _matched(frame: Frame, edge: CompiledEdge) -> StateSet:
    return frame.fired(edge, lambda rule: isinstance(rule.then, Passage) and rule.then.outcome)
