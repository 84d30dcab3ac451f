"""The search itself: a goal goes in, and a state, a proof that there is none, or neither."""

import math
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from weakref import WeakKeyDictionary

from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.records.remedy import Remedy
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.changes import nearest_state
from agent_graph.search.formulas import Budget, OutOfBudgetError
from agent_graph.search.goals import Goal
from agent_graph.search.schedule import schedule_of
from agent_graph.search.solver import Solver
from agent_graph.search.unknowns import Unknowns
from agent_graph_rulesets.words import Status

_MOST_FORMULAS = 10_000_000


class Answer(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Search:
    """If a state is found, `remedy` has it, and `seen` is its evaluation."""

    answer: Answer
    remedy: Remedy | None = None
    seen: Scope | None = None

    @property
    def state(self) -> State:
        return self.remedy.state if self.remedy else State()


class StateFinder:
    """The searches of one program. Threads may share it, and so may a forked child."""

    def __init__(self, program: AgentGraphProgram) -> None:
        self._compiled, self._entry = program.compiled, program.entry
        self._unknowns = Unknowns(program.fact_paths, budget := Budget(_MOST_FORMULAS))
        self._idle: list[Solver] = []
        self._top: Scope | None = None
        with suppress(OutOfBudgetError):
            flow = Flow(self._compiled, self._unknowns, cache(schedule_of))
            self._top = Scope.of(flow, self._entry)
        budget.left = math.inf  # a goal adds only a few formulas

    def find(self, goal: Goal, near: State) -> Search:
        if self._top is None:
            return Search(Answer.UNKNOWN)
        try:
            solver = self._idle.pop()
        except IndexError:
            solver = Solver()
        try:
            remedy = nearest_state(solver, goal(self._top), self._unknowns, near)
        except OutOfBudgetError:
            return Search(Answer.UNKNOWN)
        self._idle.append(solver)  # only if it was not interrupted
        if remedy is None:
            return Search(Answer.IMPOSSIBLE)
        seen = Scope.of(Flow(self._compiled, SingleState(remedy.state)), self._entry)
        return Search(Answer.FOUND, remedy, seen) if goal(seen) else Search(Answer.UNKNOWN)


_finders: WeakKeyDictionary[AgentGraphProgram, StateFinder] = WeakKeyDictionary()


def find_state(program: AgentGraphProgram, goal: Goal, near: State | None = None) -> Search:
    """A state that meets the goal, with a minimal set of changes from `near` or the empty state."""
    if program not in _finders:
        _finders[program] = StateFinder(program)
    return _finders[program].find(goal, near or State())


def remedy_for(program: AgentGraphProgram, state: State, key: str | None) -> Remedy | None:
    """Changes after which the node is offered or, with no key, the Graph is not stuck."""
    stuck = goals.status_is(Status.BLOCKED, Status.ERROR)
    return find_state(program, goals.offered(key) if key else goals.negated(stuck), state).remedy
