"""The search itself: a goal goes in, and a state, a proof that there is none, or neither."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.session.trace import Trace
from agent_graph.records.remedy import Remedy
from agent_graph.records.state import State
from agent_graph.search.changes import apply, present_literals
from agent_graph.search.circuit import Circuit, Literal, OutOfBudgetError
from agent_graph.search.conditions import Conditions
from agent_graph.search.goals import Goal, Observation


class Answer(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Search:
    """If a state is found, `remedy` has it, and `seen` is its evaluation."""

    answer: Answer
    remedy: Remedy | None = None
    seen: Observation | None = None

    @property
    def state(self) -> State | None:
        return self.remedy.state if self.remedy else None


class StateFinder:
    def __init__(
        self, compiled: Compiled, entry: str, trace: Callable[[State], tuple[Decision, Trace]]
    ) -> None:
        self._trace = trace
        self._lock = threading.Lock()
        self._conditions: Conditions | None
        try:
            self._conditions = Conditions(compiled, entry)
        except OutOfBudgetError:
            self._conditions = None

    def find(self, goal: Goal, near: State | None = None) -> Search:
        """A state that meets the goal, and differs from `near` in nothing that it need not."""
        if self._conditions is None:
            return Search(Answer.UNKNOWN)
        try:
            with self._lock:
                remedy = _solve(self._conditions, goal, near or State())
        except OutOfBudgetError:
            return Search(Answer.UNKNOWN)
        if remedy is None:
            return Search(Answer.IMPOSSIBLE)
        seen = Observation(*self._trace(remedy.state))
        return Search(Answer.FOUND, remedy, seen) if goal.met(seen) else Search(Answer.UNKNOWN)


def _solve(conditions: Conditions, goal: Goal, near: State) -> Remedy | None:
    circuit, wanted = conditions.circuit, goal.condition(conditions)
    circuit.load(wanted)
    if circuit.conflict([wanted]) is not None:
        return None
    groups = present_literals(conditions.unknowns, near)
    assumed = [wanted]
    for group in filter(None, groups):
        assumed += _most_of(circuit, assumed, group)
    kept = set(assumed[1:])
    flipped = {-literal for group in groups for literal in group if literal not in kept}
    return apply(conditions.unknowns, near, kept, flipped)


def _most_of(circuit: Circuit, assumed: list[Literal], wishes: list[Literal]) -> list[Literal]:
    """Wishes that can hold together with what is assumed, and to which no other can be added."""
    forced = circuit.consequences(assumed)
    kept = {literal: rank for rank, literal in enumerate(wishes) if -literal not in forced}
    doubtful = []
    while (conflict := circuit.conflict([*assumed, *kept])) is not None:
        involved = [literal for literal in conflict if literal in kept]
        # Unknowns are made in the order of the work, and a later change undoes less of it.
        del kept[dropped := max(involved, key=kept.__getitem__)]
        if len(involved) > 1:
            doubtful.append(dropped)
    for literal in reversed(doubtful):
        if circuit.conflict([*assumed, *kept, literal]) is None:
            kept[literal] = 0
    return list(kept)
