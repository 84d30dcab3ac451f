"""Sets of states as Boolean formulas. They are never changed, so threads may share them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet

Connective = Literal["not", "and", "or"]

MOST_FORMULAS = 10_000_000


class Circuit:
    """Makes formulas and counts them.

    With `hash_consing`, formulas of equal structure are one object. So the parts in which two
    versions of a Graph are alike need no proof.
    """

    def __init__(self, *, hash_consing: bool) -> None:
        self.size = 0
        self._budget: Budget | None = None
        self._made: dict[tuple[str, int, int], Formula] | None = {} if hash_consing else None

    @contextmanager
    def limited_by(self, budget: Budget) -> Iterator[None]:
        self._budget = budget
        try:
            yield
        finally:
            self._budget = None

    def variable(self, implied: StateSet) -> "Formula":
        return Formula(self, "variable", implied, None)

    def combined(self, kind: Connective, left: "Formula", right: "Formula | None") -> "Formula":
        if self._made is None:
            return Formula(self, kind, left, right)
        key = kind, min(id(left), id(right)), max(id(left), id(right))
        if key not in self._made:
            self._made[key] = Formula(self, kind, left, right)
        return self._made[key]

    def require_room(self) -> None:
        if self._budget:
            self._budget.require_time()
            if self.size > MOST_FORMULAS:
                raise OutOfBudgetError


class Formula:
    """`left` and `right` are the operands. A variable's `left` is what holds whenever it does."""

    __slots__ = ("circuit", "kind", "left", "right")

    def __init__(
        self, circuit: Circuit, kind: Connective | Literal["variable"], left: Any, right: Any
    ) -> None:
        circuit.size += 1
        if not circuit.size % 256:
            circuit.require_room()
        self.circuit = circuit
        self.kind = kind
        self.left = left
        self.right = right

    def __invert__(self) -> StateSet:
        return self.left if self.kind == "not" else self.circuit.combined("not", self, None)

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
        return self.circuit.combined(kind, self, other)
