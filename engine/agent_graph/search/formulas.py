"""Sets of states as Boolean formulas. They are never changed, so threads may share them."""

from dataclasses import dataclass
from typing import Any, Literal

from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet


class OutOfBudgetError(Exception):
    """The search gave up, which proves nothing."""


@dataclass(slots=True)
class Budget:
    """How many more formulas may be built."""

    left: float


class Formula:
    """`left` and `right` are the operands. A variable's `left` is what holds whenever it does."""

    __slots__ = ("budget", "kind", "left", "right")

    def __init__(
        self, budget: Budget, kind: Literal["variable", "not", "and", "or"], left: Any, right: Any
    ) -> None:
        budget.left -= 1
        if budget.left < 0:
            raise OutOfBudgetError
        self.budget = budget
        self.kind = kind
        self.left = left
        self.right = right

    def __invert__(self) -> StateSet:
        return self.left if self.kind == "not" else Formula(self.budget, "not", self, None)

    def __and__(self, other: StateSet) -> StateSet:
        return self._combined("and", other, NONE)

    def __or__(self, other: StateSet) -> StateSet:
        return self._combined("or", other, EVERY)

    __rand__ = __and__
    __ror__ = __or__

    def _combined(self, kind: Literal["and", "or"], other: Any, absorbing: StateSet) -> StateSet:
        if not isinstance(other, Formula):
            return absorbing if other == absorbing else self
        if other is self:
            return self
        for one, another in ((self, other), (other, self)):
            if one.kind == "not" and one.left is another:
                return absorbing
            if one.kind == kind and (one.left is another or one.right is another):
                return one
        return Formula(self.budget, kind, self, other)
