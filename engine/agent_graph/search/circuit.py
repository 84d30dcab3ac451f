"""Conditions as a shared network of and-gates, and the SAT solver that they are put to."""

from collections.abc import Iterable

import pysolvers
from pysat.solvers import Minisat22

Literal = int
"""A variable or a gate. Its negative is its negation."""

TRUE: Literal = 1
FALSE: Literal = -1

_MOST_GATES = 1_500_000
_MOST_CONFLICTS = 200_000


class OutOfBudgetError(Exception):
    """The search gave up, which proves nothing."""


class Circuit:
    def __init__(self) -> None:
        self._count = TRUE
        self._gates: dict[frozenset[Literal], Literal] = {}
        self._unloaded: dict[Literal, frozenset[Literal]] = {}
        self._solver = Minisat22(bootstrap_with=[[TRUE]])

    def variable(self) -> Literal:
        self._count += 1
        if self._count > _MOST_GATES:
            raise OutOfBudgetError
        return self._count

    def all_of(self, literals: Iterable[Literal]) -> Literal:
        inputs = frozenset(literals) - {TRUE}
        if FALSE in inputs or any(-literal in inputs for literal in inputs):
            return FALSE
        if len(inputs) < 2:
            return next(iter(inputs), TRUE)
        if inputs not in self._gates:
            gate = self._gates[inputs] = self.variable()
            self._unloaded[gate] = inputs
        return self._gates[inputs]

    def any_of(self, literals: Iterable[Literal]) -> Literal:
        return -self.all_of([-literal for literal in literals])

    def several_of(self, literals: Iterable[Literal]) -> Literal:
        """Two or more."""
        some = several = FALSE
        for literal in literals:
            several = self.any_of([several, self.all_of([some, literal])])
            some = self.any_of([some, literal])
        return several

    def require(self, *clause: Literal) -> None:
        """From now on, one of these must hold."""
        self.load(*clause)
        self._solver.add_clause(clause)

    def load(self, *literals: Literal) -> None:
        """Tell the solver of these gates and of those behind them, and of no others."""
        for literal in (queue := list(literals)):
            if inputs := self._unloaded.pop(gate := abs(literal), None):
                for each in inputs:
                    self._solver.add_clause([-gate, each])
                self._solver.add_clause([gate, *(-each for each in inputs)])
                queue += inputs

    def conflict(self, assumed: list[Literal]) -> list[Literal] | None:
        """Some of the assumed literals that cannot hold together, or None if they all can."""
        self._solver.conf_budget(_MOST_CONFLICTS)
        try:
            satisfiable = self._solver.solve_limited(assumed)
        except pysolvers.error as error:  # how the solver reports Ctrl-C
            raise KeyboardInterrupt from error
        if satisfiable is None:
            raise OutOfBudgetError
        return None if satisfiable else list(self._solver.get_core() or ())

    def consequences(self, assumed: list[Literal]) -> set[Literal]:
        """Literals that plainly follow from the assumed ones."""
        return set(self._solver.propagate(assumed)[1])
