"""Applying moves to sets of points, forwards and backwards.

A *point* is a state between moves. After some moves a Run first gives up where that is due, and
only then comes to its next point.
"""

from collections.abc import Collection, Sequence
from itertools import groupby

from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, intersection
from agent_graph.runs.milestones import Milestone
from agent_graph.search.runs.diagrams import Transition
from agent_graph.search.runs.moves import GivingUp, Move
from agent_graph.search.runs.space import RunSpace

Bundle = tuple[Move, ...]
"""Moves that are applied as one relation, since each operation on a set takes about as long."""


class Relations:
    """It follows these `milestones`. `if_sure` leaves out moves that no real host may have."""

    def __init__(
        self, space: RunSpace, giving_up: GivingUp, milestones: Collection[Milestone], if_sure: bool
    ) -> None:
        self._space = space
        self._diagrams = space.diagrams
        self._milestones = milestones
        self._if_sure = if_sure
        self._transitions: dict[Bundle, Transition] = {}
        self._due = giving_up.due
        self._giving_up = self._until_none_is_due(giving_up.moves)

    def after(self, bundle: Bundle, points: StateSet) -> StateSet:
        """The points to which the moves lead from these."""
        return self.settled(bundle, self._transition(bundle).image(points) & self._space.allowed)

    def before(self, bundle: Bundle, points: StateSet, within: StateSet) -> StateSet:
        """The points of `within` from which the moves can lead to these."""
        return self._transition(bundle).preimage(self.leading_to(bundle, points), within)

    def settled(self, bundle: Bundle, states: StateSet) -> StateSet:
        """The points that follow these states, once the Run has given up where that is due."""
        if not self._may_give_up_after(bundle):
            return states
        return states & ~self._due | self._giving_up.image(states)

    def leading_to(self, bundle: Bundle, points: StateSet) -> StateSet:
        """The states just after the moves that become one of these points, after any giving up."""
        if not self._may_give_up_after(bundle):
            return points
        return points & ~self._due | self._giving_up.preimage(points, EVERY)

    def _may_give_up_after(self, bundle: Bundle) -> bool:
        return bool(self._due) and any(move.then_gives_up for move in bundle)

    def _transition(self, bundle: Bundle) -> Transition:
        if bundle not in self._transitions:
            self._transitions[bundle] = self._new_transition(bundle)
        return self._transitions[bundle]

    def _new_transition(self, bundle: Bundle) -> Transition:
        diagrams = self._diagrams
        if len(bundle) == 1:
            (move,) = bundle
            relation, changed = move.with_choices(self._milestones, if_sure=self._if_sure)
            choices = diagrams.bits_of(move.change.patch.choices)
            return Transition(diagrams, diagrams.exists(choices, relation), changed)
        by_node = [tuple(moves) for _, moves in groupby(bundle, lambda move: move.node)]
        if len(by_node) > 1 and all(move.alters_only_a_lease for move in bundle):
            return Transition.any_at_once(diagrams, list(map(self._transition, by_node[::-1])))
        return Transition.any_of(diagrams, [self._transition((move,)) for move in bundle])

    def _until_none_is_due(self, giving_up: Bundle) -> Transition:
        """Giving up on one node after another, as one relation: a transitive closure."""
        diagrams = self._diagrams
        flags = self._space.given_up.values()
        once = self._transition(giving_up)
        still_due = diagrams.renaming(once.changed)(self._due)
        first = once.relation & intersection(flag.is_(False) for flag in flags)
        under_way = Transition(diagrams, first, once.changed)
        ended = NONE
        while under_way.relation:
            ended |= under_way.relation & ~still_due
            under_way = under_way.followed_by(once)
        # The flags say on which nodes it has given up so far. Between moves they are all false.
        bits = diagrams.bits_of(flags) & intersection(bit for flag in flags for bit in flag.next)
        changed = set(once.changed).difference(flags)
        return Transition(diagrams, diagrams.exists(bits, ended), changed)


def sweep_of(moves: Sequence[Move]) -> list[Bundle]:
    """The moves in bundles, with evidence from outside again after those of each node.

    Such evidence can bring a Run to any node and away again. In this order one sweep finds what
    several nodes can be left with, and the sets on the way stay small.
    """
    sweep: list[Bundle] = [(move,) for move in moves if not move.node]
    observations = [(move,) for move in moves if move.observes_evidence]
    for _, group in groupby((move for move in moves if move.node), lambda move: move.node):
        own = list(group)
        for gives_up in (False, True):
            if bundle := tuple(move for move in own if move.then_gives_up == gives_up):
                sweep.append(bundle)
        sweep += observations
    return sweep


def sweep_between_steps(moves: Sequence[Move]) -> list[Bundle]:
    """With no step among the moves, any number of claims and releases can be made at once."""
    leases = tuple(move for move in moves if move.alters_only_a_lease)
    return [*sweep_of([move for move in moves if not move.alters_only_a_lease]), leases]
