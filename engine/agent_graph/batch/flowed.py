"""The states of a chunk, decided together by an Agent Graph. A count is a mask's `bit_count`."""

from collections.abc import Callable, Iterable
from typing import Any

from agent_graph.batch.census import Census, Example
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.masks import FactPath, MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.sets import NONE
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.properties import CONDITION
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.checks import FactCheck
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.conditions import Conditions
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.words import Status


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
        reader, exists = self._reader, self._questions.exists
        return Census.of_sets(
            self._top,
            self._selection,
            self._counter(weights),
            lambda states: examples(reader.first(states)),
            {path: reader.passing(check) for path, check in exists.items()},
        )

    def first_dead_ends(self) -> list[DeadEnd | None]:
        rows = list(range(self._reader.count))
        first: list[DeadEnd | None] = [None] * len(rows)
        blocked = self._top.frame.result.status.get(Status.BLOCKED, NONE)
        for dead_end, states in reversed(dead_ends(self._top).items()):
            for row in self._reader.members(states & blocked, rows):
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
