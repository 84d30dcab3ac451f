"""Sets of states as binary decision diagrams. This is the one module that talks to OxiDD."""

import gc
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator

from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, intersection

Result = TypeVar("Result")

_MOST_NODES = 1 << 24  # about 0.7 GB. OxiDD raises a MemoryError past it.
_MOST_BITS = 10_000
_STACK_BYTES = 64 << 20  # OxiDD recurses once for each bit, and the most take a few MiB
_GARBAGE_NODES = 1 << 20


NOW, NEXT, _BETWEEN = range(3)
"""The places of a bit and of its twins."""

_WORKER, _STARTING = threading.local(), threading.Lock()


def bounded(work: Callable[[], Result], budget: Budget) -> Result:
    """Run `work` on diagrams within the budget, or raise `OutOfBudgetError` or `MemoryError`.

    One operation can take minutes and cannot be interrupted. So the work has a thread of its own,
    which is abandoned at the deadline or on Ctrl-C, and ends once its current operation does. The
    thread is no daemon, since OxiDD would crash in an interpreter that is shutting down.
    """
    result = Future[Result]()
    is_abandoned = threading.Event()

    def run() -> None:
        _WORKER.is_abandoned = is_abandoned.is_set
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    budget.require_time()
    try:
        _start_with_a_deep_stack(run)
        while not wait([result], timeout=0.05).done:
            budget.require_time()
    finally:
        is_abandoned.set()
    return result.result()


def _start_with_a_deep_stack(run: Callable[[], None]) -> None:
    with _STARTING:  # the size is a setting of the whole process
        usual = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=run, name="agent-graph diagrams", daemon=False).start()
        finally:
            threading.stack_size(usual)


class Diagram:
    """A set of states as a diagram. The empty and the full set are `NONE` and `EVERY` instead."""

    __slots__ = ("function", "owner")

    def __init__(self, function: BCDDFunction, owner: "Diagrams") -> None:
        self.function = function
        self.owner = owner

    def __and__(self, other: Any) -> StateSet:
        if type(other) is int:
            return self if other else NONE
        return self.owner.wrap(self.function & other.function)

    def __or__(self, other: Any) -> StateSet:
        if type(other) is int:
            return EVERY if other else self
        return self.owner.wrap(self.function | other.function)

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> StateSet:
        return Diagram(~self.function, self.owner)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Diagram) and self.function == other.function

    def __hash__(self) -> int:
        return hash(self.function)


class Variable:
    """A variable with a few values, of which the first is its default. It is coded in binary.

    Each bit has two twins just below it: for its value after a move, and between two moves.
    """

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values
        self.width = (len(values) - 1).bit_length()
        self.levels = range(0)
        self.now: list[StateSet] = []
        self.next: list[StateSet] = []

    @classmethod
    def flag(cls) -> "Variable":
        return cls((False, True))

    def is_(self, value: Hashable) -> StateSet:
        return _coded(self.now, self.values.index(value))

    def becomes(self, value: Hashable) -> StateSet:
        return _coded(self.next, self.values.index(value))

    def stays(self) -> StateSet:
        return self.takes(self)

    def takes(self, other: "Variable") -> StateSet:
        """Its next value is the present one of another, which has the same values."""
        return intersection(map(iff, other.now, self.next))

    def equals(self, other: "Variable") -> StateSet:
        return intersection(map(iff, other.now, self.now))

    def by_cases(self, *cases: tuple[StateSet, Hashable]) -> StateSet:
        """It becomes the value of the first case that holds. If none does, it stays."""
        relation = self.stays()
        for condition, value in reversed(cases):
            relation = if_then_else(condition, self.becomes(value), relation)
        return relation

    def counts_up(self) -> StateSet:
        relation = EVERY
        carry = EVERY
        for now, after in zip(self.now, self.next, strict=True):
            relation &= iff(after, ~iff(now, carry))
            carry &= now
        return relation


Values = Mapping[Variable, Any]


class Diagrams:
    """The diagrams over some variables, the first of them on top. Use it only within `bounded`."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        bits = sum(each.width for each in variables)
        if bits > _MOST_BITS:
            raise MemoryError
        self.variables = variables
        gc.collect()  # an earlier manager holds over 1 GB of address space until it is collected
        # Clearing a large cache takes longer than all the work on a small Graph.
        self._manager = BCDDManager(_MOST_NODES, min(max(32 * bits**2, 1 << 14), 1 << 22), 1)
        self._true = self._manager.true()
        self._false = self._manager.false()
        self._collect_at = _GARBAGE_NODES
        for each in variables:
            each.levels = self._manager.add_vars(3 * each.width)[::3]
            each.now = [self.wrap(self._manager.var(level)) for level in each.levels]
            each.next = [self.wrap(self._manager.var(level + NEXT)) for level in each.levels]

    def wrap(self, function: BCDDFunction) -> StateSet:
        if _WORKER.is_abandoned():
            raise OutOfBudgetError
        if function == self._false:
            return NONE
        return EVERY if function == self._true else Diagram(function, self)

    def unwrap(self, states: StateSet) -> BCDDFunction:
        if isinstance(states, Diagram):
            return states.function
        return self._true if states else self._false

    def exists(self, bits: StateSet, states: StateSet, within: StateSet = EVERY) -> StateSet:
        """The intersection of two sets, with the cube `bits` existentially quantified."""
        if self._manager.approx_num_inner_nodes() > self._collect_at:
            self._manager.gc()  # left alone, OxiDD collects only once it is full
            self._collect_at = 2 * self._manager.num_inner_nodes() + _GARBAGE_NODES
        first = self.unwrap(states)
        second = self.unwrap(within)
        return self.wrap(first.apply_exists(BooleanOperator.AND, second, self.unwrap(bits)))

    def bits_of(self, variables: Iterable[Variable]) -> StateSet:
        """The cube of their present bits, for `exists`."""
        in_order = sorted(variables, key=lambda each: each.levels.start)
        return intersection(bit for each in in_order for bit in each.now)

    def renaming(
        self, variables: Collection[Variable], old: int = NOW, new: int = NEXT
    ) -> Callable[[StateSet], StateSet]:
        """A function that renames the variables' bits, by default to those after a move."""
        levels = [level for each in variables for level in each.levels]
        pairs = [(at + old, self._manager.var(at + new)) for at in levels]
        if not pairs:
            return lambda states: states
        substitution = BCDDFunction.make_substitution(pairs)
        return lambda states: self.wrap(self.unwrap(states).substitute(substitution))

    def having(self, values: Values) -> StateSet:
        """The states in which these variables have these values."""
        return intersection(each.is_(values[each]) for each in self.variables if each in values)

    def pick(self, states: StateSet, preferred: Values) -> Values:
        """One state of a set, with the preferred value or the default where there is a choice."""
        wanted = {each: preferred.get(each, each.values[0]) for each in self.variables}
        cube = self.unwrap(states).pick_cube_dd_set(self.unwrap(self.having(wanted))).pick_cube()
        assert cube is not None, "the set is empty"
        picked = {}
        for each, value in wanted.items():
            code = each.values.index(value)
            for place, level in enumerate(each.levels):
                if cube[level] is not None:
                    code = code & ~(1 << place) | bool(cube[level]) << place
            picked[each] = each.values[code]
        return picked


class Transition:
    """A relation between states and the next values of the `changed` variables. Others stay."""

    def __init__(self, diagrams: Diagrams, relation: StateSet, changed: Iterable[Variable]) -> None:
        self.relation = relation
        self.changed = sorted(changed, key=lambda each: each.levels.start)
        self._diagrams = diagrams
        self._now = diagrams.bits_of(self.changed)
        self._next = intersection(bit for each in self.changed for bit in each.next)
        self._to_next = diagrams.renaming(self.changed)
        self._to_now = diagrams.renaming(self.changed, NEXT, NOW)

    @classmethod
    def any_of(cls, diagrams: Diagrams, parts: Sequence["Transition"]) -> "Transition":
        """The union of the relations. Joining by halves keeps each frame condition small."""
        if len(parts) < 2:
            return parts[0] if parts else cls(diagrams, NONE, ())
        middle = len(parts) // 2
        one = cls.any_of(diagrams, parts[:middle])
        other = cls.any_of(diagrams, parts[middle:])
        relation = one._keeping(other.changed) | other._keeping(one.changed)
        return cls(diagrams, relation, {*one.changed, *other.changed})

    @classmethod
    def any_at_once(cls, diagrams: Diagrams, parts: Sequence["Transition"]) -> "Transition":
        """Any number of the parts together. None may change a variable that another reads."""
        each = (p.relation | intersection(v.stays() for v in p.changed) for p in parts)
        return cls(diagrams, intersection(each), {v for part in parts for v in part.changed})

    def followed_by(self, other: "Transition") -> "Transition":
        """The composition. The two must change the same variables."""
        diagrams = self._diagrams
        changed = self.changed
        now_between = diagrams.renaming(changed, NOW, _BETWEEN)
        first = diagrams.renaming(changed, NEXT, _BETWEEN)(self.relation)
        relation = diagrams.exists(now_between(self._now), first, now_between(other.relation))
        return Transition(diagrams, relation, changed)

    def _keeping(self, variables: Iterable[Variable]) -> StateSet:
        """The relation, with the frame condition for those variables that it does not change."""
        changed = set(self.changed)
        return self.relation & intersection(v.stays() for v in variables if v not in changed)

    def image(self, states: StateSet) -> StateSet:
        """The states that it leads to from these."""
        return self._to_now(self._diagrams.exists(self._now, states, self.relation))

    def preimage(self, states: StateSet, within: StateSet) -> StateSet:
        """The states of `within` from which it can lead to these."""
        return within & self._diagrams.exists(self._next, self._to_next(states), self.relation)


def if_then_else(condition: StateSet, then: StateSet, otherwise: StateSet) -> StateSet:
    return condition & then | ~condition & otherwise


def iff(one: StateSet, other: StateSet) -> StateSet:
    return one & other | ~one & ~other


def _coded(bits: list[StateSet], code: int) -> StateSet:
    return intersection(bit if code >> place & 1 else ~bit for place, bit in enumerate(bits))
