"""What the Runs of a Graph can reach, and how long they can go on.

A *point* is a state between moves. After some moves a Run first gives up where that is due, and
only then comes to its next point.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import cycle, groupby
from typing import NamedTuple

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, intersection
from agent_graph.runs.milestones import Milestone
from agent_graph.runs.moves import Playing
from agent_graph.search.runs.diagrams import Transition
from agent_graph.search.runs.moves import Move, giving_up_in, moves_in
from agent_graph.search.runs.space import RunSpace


class _Bundle(NamedTuple):
    """Some moves as one relation, since each operation on a set takes about as long."""

    transition: Transition
    then_gives_up: bool


class RunModel:
    """A space and its moves, from a Run that is under way or else from every beginning."""

    def __init__(self, space: RunSpace, start: Playing | None = None) -> None:
        self.space = space
        self.start = start
        self.moves = moves_in(space)
        self.due, self.giving_up = giving_up_in(space)
        self._explorers: dict[tuple[frozenset[Milestone], bool], Explorer] = {}

    @cached_property
    def has_doubts(self) -> bool:
        return any(move.relation & move.change.patch.doubtful for move in self.moves)

    @property
    def longest_row_found(self) -> int:
        return max((each.longest_row_found for each in self._explorers.values()), default=0)

    def explorer(self, milestones: Collection[Milestone] = (), if_sure: bool = False) -> "Explorer":
        """It follows these milestones. `if_sure` leaves out moves that no real host may have."""
        if (key := (frozenset(milestones), if_sure and self.has_doubts)) not in self._explorers:
            self._explorers[key] = Explorer(self, list(dict.fromkeys(milestones)), key[1])
        return self._explorers[key]


class Explorer:
    def __init__(self, model: RunModel, milestones: Collection[Milestone], if_sure: bool) -> None:
        self.space = space = model.space
        self.milestones = milestones
        self.if_sure = if_sure
        self.moves = model.moves
        self.steps = [move for move in self.moves if move.is_step]
        self.within_a_row = [m for m in self.moves if not (m.is_step or m.observes_evidence)]
        self._diagrams = diagrams = space.diagrams
        self._due = model.due
        self._transitions = {move: self._transition(move) for move in model.moves}
        self._bundles: dict[tuple[Move, ...], _Bundle] = {}
        self._giving_up = self._all_the_way(list(map(self._transition, model.giving_up)))
        self._rows: list[StateSet] = []
        self.longest_row_found = 0  # how far `longest_row` has got
        if model.start:
            self.start = diagrams.having(space.point_of(model.start, milestones))
        else:
            self.start = space.beginnings()

    @cached_property
    def reachable(self) -> StateSet:
        return self.closure(self.start, self.moves)

    def after(self, move: Move, points: StateSet) -> StateSet:
        """The points to which the move leads from these."""
        return self._after(self._bundle_of((move,)), points)

    def before(self, moves: Sequence[Move], points: StateSet, within: StateSet) -> StateSet:
        """The points of `within` from which one of the moves can lead to these."""
        return self._before(self._bundle_of(tuple(moves)), points, within)

    def closure(self, points: StateSet, moves: Sequence[Move]) -> StateSet:
        """All that these moves can reach."""
        return _fixed_point(points, self._sweep(moves), self._after)

    def able_to_reach(self, target: StateSet, moves: Sequence[Move], within: StateSet) -> StateSet:
        """The points of `within` from which some of these moves lead to the `target`."""

        def sources(bundle: _Bundle, able: StateSet) -> StateSet:
            return NONE if able == within else self._before(bundle, able, within)

        return _fixed_point(within & target, self._sweep(moves)[::-1], sources)

    @cached_property
    def longest_row(self) -> int | None:
        """The most steps with no evidence from outside between them. None if there is no most."""
        # Layer n has the points that can come after n steps in a row, so the layers only shrink.
        layer, before = self.reachable, NONE
        while layer != before:
            stepped = self._after(self._bundle_of(tuple(self.steps)), layer)
            if not stepped:
                return self.longest_row_found
            self.longest_row_found += 1
            layer, before = self.closure(stepped, self.within_a_row), layer
        return None

    def able_to_take(self, steps: int | None) -> StateSet:
        """The points from which this many steps can follow in a row or, for None, any number."""
        rows = self._rows = self._rows or [self.reachable]
        while (steps is None or len(rows) <= steps) and rows[-1:] != rows[-2:-1]:
            stepping = self.before(self.steps, rows[-1], rows[-1])
            rows.append(self.able_to_reach(stepping, self.within_a_row, rows[-1]))
        return rows[-1 if steps is None else min(steps, len(rows) - 1)]

    def settled(self, move: Move, states: StateSet) -> StateSet:
        """The points that follow these states, once the Run has given up where that is due."""
        return self._settled(states) if move.then_gives_up else states

    def _settled(self, states: StateSet) -> StateSet:
        return states & ~self._due | self._giving_up.image(states) if self._due else states

    def leading_to(self, move: Move, points: StateSet) -> StateSet:
        """The states just after the move that become one of these points, after any giving up."""
        return self._leading_to(points) if move.then_gives_up else points

    def _leading_to(self, points: StateSet) -> StateSet:
        return (
            points & ~self._due | self._giving_up.preimage(points, EVERY) if self._due else points
        )

    def _all_the_way(self, giving_up: list[Transition]) -> Transition:
        """Giving up on one node after another, until that is no longer due, as one relation."""
        diagrams, flags = self._diagrams, self.space.given_up.values()
        once = Transition.any_of(diagrams, giving_up)
        still_due = diagrams.renaming(once.changed)(self._due)
        first = once.relation & intersection(flag.is_(False) for flag in flags)
        under_way, ended = Transition(diagrams, first, once.changed), NONE
        while under_way.relation:
            ended |= under_way.relation & ~still_due
            under_way = under_way.followed_by(once)
        # The flags say on which nodes it has given up so far. Between moves they are all false.
        bits = diagrams.bits_of(flags) & intersection(bit for flag in flags for bit in flag.next)
        changed = set(once.changed).difference(flags)
        return Transition(diagrams, diagrams.exists(bits, ended), changed)

    def _after(self, bundle: _Bundle, points: StateSet) -> StateSet:
        states = bundle.transition.image(points) & self.space.allowed
        return self._settled(states) if bundle.then_gives_up else states

    def _before(self, bundle: _Bundle, points: StateSet, within: StateSet) -> StateSet:
        states = self._leading_to(points) if bundle.then_gives_up else points
        return bundle.transition.preimage(states, within)

    def _sweep(self, moves: Sequence[Move]) -> list[_Bundle]:
        return list(map(self._bundle_of, sweep_of(moves)))

    def _bundle_of(self, moves: tuple[Move, ...]) -> _Bundle:
        if moves not in self._bundles:
            union = Transition.any_of(self._diagrams, [self._transitions[each] for each in moves])
            self._bundles[moves] = _Bundle(union, any(each.then_gives_up for each in moves))
        return self._bundles[moves]

    def _transition(self, move: Move) -> Transition:
        relation, changed = move.with_choices(self.milestones, if_sure=self.if_sure)
        choices = self._diagrams.bits_of(move.change.patch.choices)
        return Transition(self._diagrams, self._diagrams.exists(choices, relation), changed)


def sweep_of(moves: Sequence[Move]) -> list[tuple[Move, ...]]:
    """The moves in bundles, with evidence from outside again after those of each node.

    Such evidence can bring a Run to any node and away again. In this order one sweep finds what
    several nodes can be left with, and the sets on the way stay small.
    """
    sweep: list[tuple[Move, ...]] = [(move,) for move in moves if not move.node]
    observations = [(move,) for move in moves if move.observes_evidence]
    for _, group in groupby((move for move in moves if move.node), lambda move: move.node):
        own = list(group)
        for gives_up in (False, True):
            if bundle := tuple(move for move in own if move.then_gives_up == gives_up):
                sweep.append(bundle)
        sweep += observations
    return sweep


def _fixed_point(
    points: StateSet, sweep: Sequence[_Bundle], more: Callable[[_Bundle, StateSet], StateSet]
) -> StateSet:
    """Add what each bundle gives, from all that the earlier ones gave, until none adds anything."""
    idle: set[_Bundle] = set()
    count = len(set(sweep))
    for bundle in cycle(sweep):
        if len(idle) == count:
            break
        if bundle not in idle:
            before, points = points, points | more(bundle, points)
            idle = idle | {bundle} if points == before else set()
    return points
