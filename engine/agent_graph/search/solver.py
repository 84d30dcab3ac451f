"""Putting formulas to a SAT solver. It is given only those that a question depends on."""

from typing import Any

from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet
from agent_graph.search.budget import Budget, OutOfBudgetError
from agent_graph.search.formulas import Formula

try:
    import pysolvers
    from pysat.solvers import Minisat22
except ImportError:  # the single file leaves python-sat out
    IS_INSTALLED = False
else:
    IS_INSTALLED = True

_MOST_VARIABLES = 1_500_000
# The solver is run in slices of this much work, between which signals and the budget are heeded.
_CONFLICTS, _PROPAGATIONS = 5_000, 3_000_000


class Solver:
    """A literal is the number of a formula, or its negative for the negation."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.numbers: dict[StateSet, int] = {EVERY: 1, NONE: -1}
        self._minisat = Minisat22(bootstrap_with=[[1]])

    def literal(self, formula: StateSet) -> int:
        """Adds the Tseitin encoding of the parts that are new to the solver."""
        if formula in self.numbers:
            return self.numbers[formula]
        new: list[Formula] = []

        def number(part: Any) -> int:
            if part not in self.numbers:
                if part.kind == "not":
                    return -number(part.left)
                self.numbers[part] = len(self.numbers)
                new.append(part)
            return self.numbers[part]

        literal, add = number(formula), self._minisat.add_clause
        for count, part in enumerate(new):
            if not count % 4096 and (count > _MOST_VARIABLES or self.budget.is_spent):
                raise OutOfBudgetError
            if part.kind == "variable":
                add([-number(part), number(part.left)])
                continue
            sign = 1 if part.kind == "and" else -1  # by De Morgan's laws
            both, left, right = (
                sign * number(part),
                sign * number(part.left),
                sign * number(part.right),
            )
            add([-both, left])
            add([-both, right])
            add([both, -left, -right])
        return literal

    def unsat_core(self, assumed: list[int]) -> list[int] | None:
        """Some of the assumed literals that cannot hold together, or None if they all can."""
        satisfiable = None
        while satisfiable is None:
            self.budget.require_time()
            self._minisat.conf_budget(_CONFLICTS)
            self._minisat.prop_budget(_PROPAGATIONS)
            try:
                satisfiable = self._minisat.solve_limited(assumed)
            except pysolvers.error as error:  # how the solver reports Ctrl-C
                raise KeyboardInterrupt from error
        return None if satisfiable else list(self._minisat.get_core() or ())

    def maximal_subset(self, preferred: list[int], assumed: list[int]) -> list[int]:
        """Each literal of `preferred` that is satisfiable with `assumed` and those kept before it.

        Only one subset fits that description, so it does not depend on what the solver has learnt.
        """
        forced = set(self._minisat.propagate(assumed)[1])
        rest = [literal for literal in preferred if -literal not in forced]
        kept, end = list[int](), len(rest)
        while rest:
            if (core := self.unsat_core([*assumed, *kept, *rest[:end]])) is None:
                kept, rest = kept + rest[:end], rest[end + 1 :]  # the last core rules out rest[end]
                end = len(rest)
            else:
                involved = set(core)
                end = next(at for at in reversed(range(end)) if rest[at] in involved)
        return kept
