"""What the flow asks of states, how one state answers, and a cache of Decisions by the answers."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet
from agent_graph.records.state import State
from agent_graph_rulesets.language import Outcome


class StateReader(Protocol):
    """Answers the flow's questions, each with a set of states or a partition."""

    def passing(self, check: CompiledCheck) -> StateSet: ...
    def recorded(self, key: str) -> Partition[Outcome | None]: ...
    def holding(self, authority: str) -> StateSet: ...


Leaf = TypeVar("Leaf")
StateQuery = Callable[[State], Hashable]


class SingleState:
    """Reads one state. It keeps its answers in the order asked, for the decision trie."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.answers: dict[StateQuery, Hashable] = {}

    def passing(self, check: CompiledCheck) -> StateSet:
        return EVERY if self._ask(check.holds_in) else NONE

    def recorded(self, key: str) -> Partition[Any]:
        # A state with no outcomes has its own root in the trie, so it is not asked about each node.
        return {self._ask(_OutcomeQuery(key)) if self.state.outcomes else None: EVERY}

    def holding(self, authority: str) -> StateSet:
        return EVERY if self._ask(_AuthorityQuery(authority)) else NONE

    def _ask(self, query: StateQuery) -> Hashable:
        answer = self.answers[query] = query(self.state)
        return answer


@dataclass(frozen=True, slots=True)
class _OutcomeQuery:
    key: str

    def __call__(self, state: State) -> Outcome | None:
        return state.outcomes.get(self.key)


@dataclass(frozen=True, slots=True)
class _AuthorityQuery:
    authority: str

    def __call__(self, state: State) -> bool:
        return self.authority in state.authorities


_CAPACITY = 30_000  # questions and candidates, about 15 MB


class DecisionTrie(Generic[Leaf]):
    """A cache of what the flow concluded, such as a Decision, under the answers that led to it.

    The flow is deterministic, so a state that answers as an earlier one did gets the same leaf.
    A branch is a query, and a subtree for each answer. Racing threads can only cause a miss.
    """

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._capacity = capacity
        self._roots: dict[Hashable, Any] = {}
        self._size = 0

    def find(self, state: State) -> Leaf | None:
        node = self._roots.get(not state.outcomes)
        while type(node) is tuple:
            query, subtrees = node
            node = subtrees.get(query(state))
        return node

    def add(self, reader: SingleState, leaf: Leaf, leaf_size: int) -> None:
        if len(reader.answers) + leaf_size > self._capacity:
            return
        if self._size >= self._capacity:
            self._roots, self._size = {}, 0
        subtrees: dict[Hashable, Any] = self._roots
        branch: Hashable = not reader.state.outcomes
        for query, answer in reader.answers.items():
            if branch not in subtrees:
                subtrees[branch] = query, {}
                self._size += 1
            subtrees, branch = subtrees[branch][1], answer
        subtrees[branch] = leaf
        self._size += leaf_size
