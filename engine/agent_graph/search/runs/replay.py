"""Making a path that was found on a real Run, which confirms it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.records.definitions import FactCheck
from agent_graph.records.explanation import ANOTHER_VALUE, ANY_VALUE
from agent_graph.records.state import State
from agent_graph.runs.deltas import value_at, with_value, without
from agent_graph.runs.log import RunLog, new_run, state_of
from agent_graph.runs.moves import Move, facts_move, with_move
from agent_graph.search.runs.diagrams import Values
from agent_graph.search.runs.explorer import Explorer, RunPath, Stride
from agent_graph.search.runs.space import OTHER, Fact
from agent_graph_rulesets.checks import ABSENT, Operator
from agent_graph_rulesets.language import Outcome

_FILLERS = ANY_VALUE, ANOTHER_VALUE, 1, True, False


class UnconfirmedError(Exception):
    """A real Run does not take the path, which needs what no patch can give, such as a null."""


class ReplayedRun(NamedTuple):
    moves: list[Move]
    run: RunLog


def replayed(explorer: Explorer, path: RunPath) -> ReplayedRun:
    replayer = _Replayer(explorer)
    try:
        for stride in path.strides:
            replayer.arrive(stride.before)
            replayer.step(stride)
        replayer.arrive(path.end)
    except AgentGraphError as error:
        raise UnconfirmedError from error
    return ReplayedRun(replayer.moves, replayer.run)


def with_any_facts(program: AgentGraphProgram) -> AgentGraphProgram:
    """A proof ranges over all facts, whether or not they fit the policy's schema."""
    if not (policy := program.definitions.policy).facts:
        return program
    definitions = replace(program.definitions, policy=replace(policy, facts=None))
    return AgentGraphProgram(definitions, program.graph, program.entry)


class _Replayer:
    def __init__(self, explorer: Explorer) -> None:
        self._space, self._ignored = explorer.space, explorer.ignored
        self._schema = self._space.program.definitions.policy.facts
        self._program = with_any_facts(self._space.program)
        self.run = new_run(RunLog, self._program, State())
        self.moves: list[Move] = []

    def arrive(self, point: Values) -> None:
        """Make the host's moves, and check that the Run is then at the point."""
        space, facts = self._space, self.run.facts
        for path, fact in space.facts.items():
            is_free = fact.is_hosts or not self.moves
            if is_free and fact.kind_of(value_at(facts, path)) != point[fact.variable]:
                facts = self._written(facts, [fact], point)
        if facts is not self.run.facts:
            self._make(facts_move(self.run.facts, facts))
        held = [name for name, variable in space.authorities.items() if point[variable]]
        if set(held) != set(self.run.authorities):
            self._make({"authorities": held})
        real = space.point_of(self.run)
        if any(point[each] != value for each, value in real.items() if each not in self._ignored):
            raise UnconfirmedError

    def step(self, stride: Stride) -> None:
        node, outcome, _ = stride.move
        move: dict[str, Json] = {"step": node.key, "outcome": outcome.value}
        patch: Json = {}
        for check in node.checks if outcome is Outcome.COMPLETED else ():
            facts, fact = self.run.facts, self._space.facts[check.definition.path]
            on_its_path = (each for each in node.checks if each.segments == check.segments)
            if not all(each.holds_in(state_of(self.run)) for each in on_its_path):
                facts = self._written(facts, fact.and_below(), stride.after)
            value = value_at(facts, fact.path)
            patch = with_value(patch, check.segments, None if value is ABSENT else value)
        self._make(move | ({"patch": patch} if patch else {}))

    def _make(self, move: Move) -> None:
        self.run = with_move(self.run, self._program, move)
        self.moves.append(move)

    def _written(self, facts: Json, changed: Iterable[Fact], point: Values) -> Json:
        for fact in changed:
            kind, segments = point[fact.variable], fact.path.split(".")
            if (value := fact.samples[kind]) is ABSENT:
                facts = without(facts, segments, null_is_a_gap=False)
            else:
                if kind == OTHER and not fact.children:
                    value = next(self._fillers(fact))
                facts = with_value(facts, segments, value)
        return facts

    def _fillers(self, fact: Fact) -> Iterator[Json]:
        """Values that no check compares with: first those that the schema of the facts allows."""
        others = [value for value in _FILLERS if fact.kind_of(value) == OTHER]
        for value in others:
            check = FactCheck(fact.path, Operator.EQUALS, value)
            if not (self._schema and self._schema.objection(check)):
                yield value
        yield from (*others, {})
