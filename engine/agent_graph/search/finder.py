"""The search itself: a goal goes in, and a state, a proof that there is none, or neither."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from weakref import WeakKeyDictionary

from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import StateSet
from agent_graph.records.explanation import Remedy
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.remedies import Edits, nearest_state
from agent_graph.search.solver import MOST_FORMULAS, Circuit, Solver
from agent_graph.search.unknowns import Unknowns, schedule_of
from agent_graph_rulesets.language import STUCK, Outcome


class SearchResult(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Search:
    """The result of a search. If a state was found, `remedy` has it and `seen` has its flows.

    `seen` has one flow for each program. A goal that a guess met is FOUND with neither.
    `edits` give the remedy of any other state that the Graph cannot tell from the given one.
    """

    answer: SearchResult
    remedy: Remedy | None = None
    seen: tuple[Scope, ...] = ()
    edits: Edits | None = None

    @property
    def state(self) -> State:
        return self.remedy.state if self.remedy else State()


class _Encoding:
    """The flow of some programs over one set of unknowns."""

    # A solver can be used only by the thread that made it, so each thread keeps its last one.
    _kept = threading.local()

    def __init__(self, unknowns: Unknowns, tops: list[Scope]) -> None:
        self.unknowns = unknowns
        self.tops = tops
        self._size = unknowns.circuit.size

    @contextmanager
    def solver(self, budget: Budget) -> Iterator[Solver]:
        circuit, solver = vars(self._kept).pop("last", (None, None))
        # A solver that holds many earlier goals is slower than a new one.
        if circuit is not self.unknowns.circuit or solver.size > 2 * self._size + 10_000:
            solver = Solver(budget)
        solver.budget = budget
        try:
            yield solver
        except BaseException:  # the solver may hold only a part of a formula
            solver.close()
            raise
        self._kept.last = self.unknowns.circuit, solver


class StateFinder:
    """The searches of one program, or of two versions. Threads and forked children may share it.

    A goal takes the top frame of each program. It may use the extra fact `checks`. `forged` are
    outcomes that a given state records for terminals. A search keeps or drops them, and adds none.
    """

    def __init__(
        self,
        *programs: AgentGraphProgram,
        checks: Iterable[CompiledCheck] = (),
        forged: Mapping[str, Outcome] = {},
    ) -> None:
        self._starts = [(program.compiled, program.entry) for program in programs]
        own = (check for program in programs for check in program.compiled.checks.values())
        self._paths = FactPath([*own, *checks])
        self._recordable: dict[str, Iterable[Outcome]] = {key: [forged[key]] for key in forged}
        self._recordable |= {key: Outcome for each in programs for key in each.outline.offerable}
        self._encoding: _Encoding | None = None
        self._is_too_big = False

    def find(
        self,
        goal: Callable[..., StateSet],
        budget: Budget,
        near: State | None = None,
        *,
        is_one_of_many: bool = False,
    ) -> Search:
        """A state that meets the goal, with a minimal set of changes from `near`."""
        near = near or State()
        try:
            encoding = self._encoded(budget)
            with encoding.solver(budget.half() if is_one_of_many else budget) as solver:
                wanted = goal(*encoding.tops)
                edits = nearest_state(solver, wanted, encoding.unknowns, near)
        except OutOfBudgetError:
            return Search(SearchResult.UNKNOWN)
        if edits is None:
            return Search(SearchResult.IMPOSSIBLE)
        remedy = edits.made_in(near)
        reader = SingleState(remedy.state)
        seen = tuple(Scope.of(Flow(compiled, reader), entry) for compiled, entry in self._starts)
        if not goal(*seen):  # a state counts only once an evaluation has confirmed it
            return Search(SearchResult.UNKNOWN)
        return Search(SearchResult.FOUND, remedy, seen, edits)

    def _encoded(self, budget: Budget) -> _Encoding:
        if budget.is_spent or self._is_too_big:
            raise OutOfBudgetError
        self._encoding = self._encoding or self._encode(budget)
        return self._encoding

    def _encode(self, budget: Budget) -> _Encoding:
        circuit = Circuit(hash_consing=len(self._starts) > 1)
        unknowns, schedule = Unknowns(self._paths, self._recordable, circuit), cache(schedule_of)
        try:
            with circuit.limited_by(budget):
                flows = ((Flow(each, unknowns, schedule), entry) for each, entry in self._starts)
                return _Encoding(unknowns, [Scope.of(flow, entry) for flow, entry in flows])
        finally:
            self._is_too_big = circuit.size > MOST_FORMULAS


_finders: WeakKeyDictionary[AgentGraphProgram, StateFinder] = WeakKeyDictionary()


def finder_of(program: AgentGraphProgram) -> StateFinder:
    """The StateFinder that all of a program's searches share."""
    if program not in _finders:
        _finders[program] = StateFinder(program)
    return _finders[program]


def has_nowhere_to_end(program: AgentGraphProgram, state: State) -> bool:
    """Whether the work is finished, but no edge from this entry leads to a terminal."""
    if program.outline.leads_to_a_terminal:
        return False
    ends = program.trace(state)[1].dead_ends
    return bool(ends) and all(end.outcome is Outcome.COMPLETED for end in ends)


def remedy_for(program: AgentGraphProgram, state: State, key: str | None, budget: Budget) -> Search:
    """Changes after which the node is offered or, with no key, the Graph is not stuck."""
    if key is None and has_nowhere_to_end(program, state):
        return Search(SearchResult.IMPOSSIBLE)  # to undo the work would only move it backwards
    stuck, nodes = goals.status_is(*STUCK), program.outline.nodes
    recorded = (each for each in state.outcomes if each in nodes)
    forged = {each: state.outcomes[each] for each in recorded if nodes[each].role == "end"}
    finder = StateFinder(program, forged=forged) if forged else finder_of(program)
    return finder.find(goals.offered(key) if key else goals.negated(stuck), budget, state)
