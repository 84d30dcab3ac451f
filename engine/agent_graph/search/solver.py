"""Putting formulas to a SAT solver: CaDiCaL, through pindakaas.

The solver is given only the formulas that a question depends on. pindakaas lets no thread but the
one that made a solver use it, or even free it.
"""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice
from typing import Any, NamedTuple

from pindakaas import Lit
from pindakaas.solver import CaDiCaL, Status

from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet
from agent_graph.search.formulas import Formula

_MOST_VARIABLES = 1_500_000
_MOST_BACKBONE_ROUNDS = 4
# The solver holds the GIL, so it runs in slices. Signals, other threads and the budget get a turn
# between them. The slices grow, so that one is long enough for a large formula.
_FIRST_SLICE, _LONGEST_SLICE = timedelta(seconds=0.1), timedelta(seconds=1)
# Small states are wanted, so variables start false. The questions are many and mostly easy, so the
# work that CaDiCaL would do before and during each one does not pay.
_OPTIONS = {"phase": 0, "lucky": 0, "inprocessing": 0, "stabilize": 0}


class _Answer(NamedTuple):
    """`literals` are those of `in_model` that are false, or the first of `in_core` that failed."""

    is_satisfiable: bool
    literals: list[int]


class Solver:
    """A literal is the number of a formula, or its negative for the negation."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.numbers: dict[StateSet, int] = {EVERY: 1, NONE: -1}
        self.size = 1  # the number of its variables
        # The public `solve` turns a KeyboardInterrupt into a RuntimeError as it cleans up.
        self._cadical = CaDiCaL()._inner
        for option, value in _OPTIONS.items():
            self._cadical._set_option(option, value)
        self._cadical.add_clause(iter(self._cadical.new_var_range(1)))

    def close(self) -> None:
        """Free it now, since a traceback may carry this object to another thread."""
        del self._cadical

    def literal(self, formula: StateSet) -> int:
        """Adds the Tseitin encoding of the parts that are new to the solver."""
        if formula in self.numbers:
            return self.numbers[formula]
        # `number` must not hold `self`: it is in a reference cycle, which any thread may collect.
        numbers, size, new = self.numbers, self.size, list[Formula]()

        def number(part: Any) -> int:
            if part not in numbers:
                if part.kind == "not":
                    return -number(part.left)
                new.append(part)
                numbers[part] = size + len(new)
            return numbers[part]

        literal, lit, allocated = number(formula), Lit.from_raw, 0
        for count, part in enumerate(new):
            if not count % 4096 and (count > _MOST_VARIABLES or self.budget.is_spent):
                raise OutOfBudgetError
            whole, left = numbers[part], number(part.left)
            right = 1 if part.right is None else number(part.right)
            if len(new) > allocated:
                self._cadical.new_var_range(len(new) - allocated)
                allocated = len(new)
            # One formula costs pindakaas a third of what its clauses would, added one by one.
            if part.kind == "and":
                meaning = lit(whole) == (lit(left) & lit(right))
            elif part.kind == "or":
                meaning = lit(whole) == (lit(left) | lit(right))
            else:
                meaning = lit(-whole) | lit(left)
            self._cadical.add_encoding(meaning, None, None, {})
        self.size += len(new)
        return literal

    def is_satisfiable(self, assumed: list[int]) -> bool:
        return self._solve(assumed).is_satisfiable

    def maximal_subset(self, preferred: list[int], assumed: list[int]) -> list[int]:
        """Each literal of `preferred` that is satisfiable with `assumed` and those kept before it.

        Only one subset fits that description, so it does not depend on what the solver has learnt.
        """
        rest, kept, end, dropped = preferred, list[int](), len(preferred), 0
        while rest:
            answer = self._solve([*assumed, *kept, *rest[:end]], in_core=reversed(rest[:end]))
            if not answer.is_satisfiable:
                end = rest.index(answer.literals[0])
                continue
            kept, rest = kept + rest[:end], rest[end + 1 :]  # the last core rules out rest[end]
            dropped += 1
            # To drop literals one by one is quadratic, so now and then try to drop many at once.
            if rest and dropped.bit_count() == 1:
                forced = set(self._ruled_out(rest, [*assumed, *kept]))
                rest = [literal for literal in rest if literal not in forced]
            end = len(rest)
        return kept

    def _ruled_out(self, literals: list[int], assumed: list[int]) -> list[int]:
        """The literals that hold in no model (the backbone), or none if they are slow to find."""
        false = self._solve(assumed, in_model=literals).literals
        for _ in range(_MOST_BACKBONE_ROUNDS):
            if not false:
                break
            self._cadical.new_var_range(1)  # it switches the next clause on
            self.size += 1
            self._cadical.add_clause(map(Lit.from_raw, [-self.size, *false]))
            answer = self._solve([*assumed, self.size], in_model=false)
            self._cadical.add_clause(map(Lit.from_raw, [-self.size]))
            if not answer.is_satisfiable:
                return false
            false = answer.literals
        return []

    def _solve(
        self, assumed: list[int], *, in_model: Iterable[int] = (), in_core: Iterable[int] = ()
    ) -> _Answer:
        lit, time_slice = Lit.from_raw, _FIRST_SLICE
        while True:
            self.budget.require_time()
            self._cadical.set_time_limit(time_slice)
            with self._cadical.solve_assuming(list(map(lit, assumed))) as result:
                if result.status == Status.SATISFIED:
                    return _Answer(True, [each for each in in_model if not result.value(lit(each))])
                if result.status == Status.UNSATISFIABLE:
                    failed = (each for each in in_core if result.failed(lit(each)))
                    return _Answer(False, list(islice(failed, 1)))
            time_slice = min(2 * time_slice, _LONGEST_SLICE)
