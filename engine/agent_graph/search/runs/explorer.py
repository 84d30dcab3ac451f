"""What the Runs of a Graph can reach, and how long they can go on."""

from collections.abc import Callable, Collection
from itertools import cycle

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.session.sets import NONE, StateSet
from agent_graph.runs.milestones import Milestone
from agent_graph.runs.moves import Playing
from agent_graph.search.runs.moves import giving_up_in, moves_in
from agent_graph.search.runs.relations import Bundle, Relations, sweep_between_steps, sweep_of
from agent_graph.search.runs.space import RunSpace


class RunModel:
    """A space and its moves, from a Run that is under way or else from every beginning."""

    def __init__(self, space: RunSpace, start: Playing | None = None) -> None:
        self.space = space
        self.start = start
        self.moves = moves_in(space)
        self.giving_up = giving_up_in(space)
        self._explorers: dict[tuple[frozenset[Milestone], bool], Explorer] = {}

    @cached_property
    def has_doubts(self) -> bool:
        return any(move.relation & move.change.patch.doubtful for move in self.moves)

    @property
    def longest_row_found(self) -> int:
        return max((each.longest_row_found for each in self._explorers.values()), default=0)

    def explorer(self, milestones: Collection[Milestone] = (), if_sure: bool = False) -> "Explorer":
        """It follows these milestones. `if_sure` leaves out moves that no real host may have."""
        if_sure = if_sure and self.has_doubts
        key = frozenset(milestones), if_sure
        if key not in self._explorers:
            self._explorers[key] = Explorer(self, list(dict.fromkeys(milestones)), if_sure)
        return self._explorers[key]


class Explorer:
    """Steps are *in a row* if no evidence comes from outside between them."""

    def __init__(self, model: RunModel, milestones: Collection[Milestone], if_sure: bool) -> None:
        self.space = space = model.space
        self.milestones = milestones
        self.if_sure = if_sure
        self.relations = Relations(space, model.giving_up, milestones, if_sure)
        self.moves = model.moves
        self.steps = tuple(move for move in self.moves if move.is_step)
        self.within_a_row = [m for m in self.moves if not (m.is_step or m.observes_evidence)]
        self.longest_row_found = 0  # how far `longest_row` has got
        self._able_to_take: list[StateSet] = []
        if model.start:
            self.start = space.diagrams.having(space.point_of(model.start, milestones))
        else:
            self.start = space.beginnings()

    @cached_property
    def reachable(self) -> StateSet:
        return _fixed_point(self.start, sweep_of(self.moves), self.relations.after)

    def able_to_reach(self, target: StateSet, within: StateSet) -> StateSet:
        """The points of `within` from which some moves lead to the `target`."""
        return self._leading_to(target, sweep_of(self.moves), within)

    @cached_property
    def longest_row(self) -> int | None:
        """The most steps in a row. None if there is no most."""
        between = sweep_between_steps(self.within_a_row)
        # Layer n has the points that can come after n steps in a row, so the layers only shrink.
        layer = self.reachable
        while stepped := self.relations.after(self.steps, layer):
            self.longest_row_found += 1
            next_layer = _fixed_point(stepped, between, self.relations.after)
            if next_layer == layer:
                return None
            layer = next_layer
        return self.longest_row_found

    def able_to_take(self, steps: int | None) -> StateSet:
        """The points from which this many steps can follow in a row or, for None, any number."""
        between = sweep_between_steps(self.within_a_row)
        layers = self._able_to_take = self._able_to_take or [self.reachable]
        while (steps is None or len(layers) <= steps) and layers[-1:] != layers[-2:-1]:
            able = layers[-1]
            stepping = self.relations.before(self.steps, able, able)
            layers.append(self._leading_to(stepping, between, able))
        return layers[-1 if steps is None else min(steps, len(layers) - 1)]

    def _leading_to(self, target: StateSet, sweep: list[Bundle], within: StateSet) -> StateSet:
        def sources(bundle: Bundle, able: StateSet) -> StateSet:
            return NONE if able == within else self.relations.before(bundle, able, within)

        return _fixed_point(within & target, sweep[::-1], sources)


def _fixed_point(
    points: StateSet, sweep: list[Bundle], more: Callable[[Bundle, StateSet], StateSet]
) -> StateSet:
    """Add what each bundle gives, from all that the earlier ones gave, until none adds anything."""
    idle: set[Bundle] = set()
    count = len(set(sweep))
    for bundle in cycle(sweep):
        if len(idle) == count:
            break
        if bundle not in idle:
            before = points
            points = points | more(bundle, points)
            idle = idle | {bundle} if points == before else set()
    return points
