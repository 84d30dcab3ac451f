"""What the flow asks of states: fact checks, recorded outcomes and authorities."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Protocol

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet
from agent_graph.records.state import State
from agent_graph_rulesets.words import Outcome


class StateReader(Protocol):
    """The states that flow, split by what they say."""

    def passing(self, check: CompiledCheck) -> StateSet: ...
    def recorded(self, key: str) -> Partition[Outcome | None]: ...
    def holding(self, authority: str) -> StateSet: ...


Question = Callable[[State], Hashable]


class SingleState:
    """A set of one. It keeps the answers in the order of the questions, for the decision trie."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.answers: dict[Question, Hashable] = {}

    def passing(self, check: CompiledCheck) -> StateSet:
        return EVERY if self._ask(check.holds_in) else NONE

    def recorded(self, key: str) -> Partition[Any]:
        # The trie keeps states with no outcomes apart, which spares them all these questions.
        return {self._ask(_Recorded(key)) if self.state.outcomes else None: EVERY}

    def holding(self, authority: str) -> StateSet:
        return EVERY if self._ask(_Held(authority)) else NONE

    def _ask(self, question: Question) -> Hashable:
        answer = self.answers[question] = question(self.state)
        return answer


@dataclass(frozen=True, slots=True)
class _Recorded:
    key: str

    def __call__(self, state: State) -> Outcome | None:
        return state.outcomes.get(self.key)


@dataclass(frozen=True, slots=True)
class _Held:
    authority: str

    def __call__(self, state: State) -> bool:
        return self.authority in state.authorities
