"""A cache of Decisions for single states, under the answers that led to them.

The flow is deterministic, so a state that answers its questions as an earlier one did gets the same
Decision.
"""

from collections.abc import Hashable
from typing import Any

from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program.decision import Decision
from agent_graph.records.state import State

_CAPACITY = 30_000  # questions and candidates, about 15 MB


class DecisionTrie:
    """A branch is a question and its answers' subtrees. A race only ever causes a miss."""

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._capacity = capacity
        self._roots: dict[Hashable, Any] = {}
        self._size = 0

    def find(self, state: State) -> Decision | None:
        node = self._roots.get(not state.outcomes)
        while type(node) is tuple:
            question, subtrees = node
            node = subtrees.get(question(state))
        return node

    def add(self, reader: SingleState, decision: Decision) -> None:
        leaf_size = 1 + len(decision.candidates) + len(decision.diagnostics)
        if len(reader.answers) + leaf_size > self._capacity:
            return
        if self._size >= self._capacity:
            self._roots, self._size = {}, 0
        subtrees: dict[Hashable, Any] = self._roots
        branch: Hashable = not reader.state.outcomes
        for question, answer in reader.answers.items():
            if branch not in subtrees:
                subtrees[branch] = question, {}
                self._size += 1
            subtrees, branch = subtrees[branch][1], answer
        subtrees[branch] = decision
        self._size += leaf_size
