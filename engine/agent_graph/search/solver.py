"""Sets of states as Boolean formulas, and putting those to a SAT solver: CaDiCaL, via pindakaas.

Formulas are never changed, so threads may share them. A solver is given only the formulas that a
question depends on. pindakaas lets no thread but the one that made a solver use it, or free it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Any, Literal, NamedTuple

from pindakaas import Lit
from pindakaas.solver import CaDiCaL, Status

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
    """A set of states. `left` and `right` are operands; a variable's `left` is what it implies."""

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


_MOST_VARIABLES = 1_500_000
_MOST_BACKBONE_ROUNDS = 4
# The solver holds the GIL, so it runs in slices. Signals, other threads and the budget get a turn
# between them. The slices grow, so that one is long enough for a large formula.
_FIRST_SLICE, _LONGEST_SLICE = timedelta(seconds=0.1), timedelta(seconds=1)
# Small states are wanted, so variables start false. The questions are many and mostly easy, so the
# work that CaDiCaL would do before and during each one does not pay.
_OPTIONS = {"phase": 0, "lucky": 0, "inprocessing": 0, "stabilize": 0}


class _Solution(NamedTuple):
    """`literals` are those of `in_model` that are false or, with no model, one of `in_core`."""

    is_satisfiable: bool
    literals: list[int]


class Solver:
    """One CaDiCaL instance. A literal is a formula's number, or its negative for the negation."""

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
        """Free the solver now, since a traceback may carry this object to another thread."""
        del self._cadical

    def literal(self, formula: StateSet) -> int:
        """The formula's literal. Parts that are new to the solver get a Tseitin encoding."""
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

        Only one subset fits that description, so the result does not depend on what the solver has
        learnt.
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
            self._cadical.new_var_range(1)  # a selector variable for the next clause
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
    ) -> _Solution:
        lit, time_slice = Lit.from_raw, _FIRST_SLICE
        while True:
            self.budget.require_time()
            self._cadical.set_time_limit(time_slice)
            with self._cadical.solve_assuming(list(map(lit, assumed))) as result:
                if result.status == Status.SATISFIED:
                    false = [each for each in in_model if not result.value(lit(each))]
                    return _Solution(True, false)
                if result.status == Status.UNSATISFIABLE:
                    failed = (each for each in in_core if result.failed(lit(each)))
                    return _Solution(False, list(islice(failed, 1)))
            time_slice = min(2 * time_slice, _LONGEST_SLICE)
