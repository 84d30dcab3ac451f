"""What the Runs of a Graph can reach, how soon, and how long they can go on.

A *point* is a state between moves. After a step a Run gives up where that is due, with the host's
facts as they were, and only then comes to its next point, at which the host may change anything.
"""

from collections.abc import Collection, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.session.sets import NONE, StateSet, intersection
from agent_graph.runs.moves import Done
from agent_graph.search.runs.diagrams import Transition, Values
from agent_graph.search.runs.moves import StepRelation, giving_up_in, monitored, steps_in
from agent_graph.search.runs.space import RunSpace
from agent_graph_rulesets.language import Outcome


class Stride(NamedTuple):
    """One step of a path, with the variables' values before it and before any giving up."""

    before: Values
    move: StepRelation
    after: Values


class RunPath(NamedTuple):
    strides: list[Stride]
    end: Values


class _StepBack(NamedTuple):
    """A step back along a path: from any of the `sources`, the move can lead into `leading`."""

    sources: StateSet
    move: StepRelation
    leading: StateSet


class RunModel:
    """A space and its steps. It caches an Explorer for each set of `done` and `doneSince` asked."""

    def __init__(self, space: RunSpace) -> None:
        self.space = space
        self.steps = list(steps_in(space))
        self.due, self.giving_up = giving_up_in(space)
        self._explorers: dict[frozenset[Done], Explorer] = {}

    def explorer(self, monitors: Collection[Done] = ()) -> "Explorer":
        if (key := frozenset(monitors)) not in self._explorers:
            self._explorers[key] = Explorer(self, key)
        return self._explorers[key]


class Explorer:
    def __init__(self, model: RunModel, monitors: Collection[Done]) -> None:
        self.space = space = model.space
        self._diagrams, self._due, self._giving_up = space.diagrams, model.due, model.giving_up
        self._steps = [monitored(space, move, monitors) for move in model.steps]
        # A node's failed tries come before its success, as in a Run, so few sweeps reach it all.
        by_node = (moves for _, moves in groupby(self._steps, lambda move: move.node))
        self._sweep = [move for moves in by_node for move in sorted(moves, key=_completes)]
        self.ignored = {each for done, each in space.monitors.items() if done not in monitors}
        flags = space.given_up.values()
        transient = {*space.hosts, *flags}
        in_order = filter(transient.__contains__, self._diagrams.variables)
        self._transient_bits = intersection(bit for each in in_order for bit in each.now)
        self._between_steps = space.allowed & intersection(flag.is_(False) for flag in flags)
        start = {each: value for each, value in space.start.items() if each not in self.ignored}
        self.start = self._diagrams.having(start) & self._between_steps
        self._states_giving_up = NONE  # the states in which some Run gives up
        self.reachable = self._reachable()

    def shortest_path(self, target: StateSet) -> RunPath | None:
        """A path with the fewest steps to a point of the `target`, or None if none is reachable."""
        if not self.reachable & target:
            return None
        layers: list[StateSet] = []
        layer = seen = self.start
        while not layer & target:
            assert layer, "a reachable point is in some layer"
            layers.append(layer)
            layer = self._one_step_on(layer) & ~seen
            seen |= layer
        return self._path(layers, layer & target)

    def path_of_length(self, steps: int) -> RunPath:
        *layers, last = islice(self._layers(self.start), steps + 1)
        return self._path(layers, last)

    def able_to_reach(self, target: StateSet) -> StateSet:
        """The reachable points from which some moves lead to the `target`."""
        able = self._with_hosts_moves(self.reachable & target)
        while True:
            before = able
            giving_up = self._leading_to(able) & self._due
            for move in reversed(self._sweep):
                if lacking := self.reachable & ~able:
                    arrivals = giving_up | self._arrivals(able)
                    able |= self._with_hosts_moves(move.transition.preimage(arrivals, lacking))
            if able == before:
                return able

    def longest(self) -> int | list[StepRelation]:
        """The length of the longest Run or, if Runs can be endless, the steps of a loop."""
        # Layer n has the points that can come after n steps or more, so the layers only shrink.
        before = NONE
        for steps, layer in enumerate(self._layers(self.reachable)):
            if not layer:
                return steps - 1
            if layer == before:
                return self._loop(layer)
            before = layer
        raise AssertionError("the layers never end")

    def _reachable(self) -> StateSet:
        """The reachable points. Each move starts from what earlier moves reached (chaining)."""
        reached, before = self.start, NONE
        while reached != before:
            before = reached
            for move in self._sweep:
                reached |= self._settled(move.transition.image(reached), note=True)
        return reached

    @cached_property
    def _any_step(self) -> Transition:
        return Transition.any_of(self._diagrams, [move.transition for move in self._steps])

    def _layers(self, layer: StateSet) -> Iterator[StateSet]:
        """These points, those one step on, those two steps on, and so on without end."""
        while True:
            yield layer
            layer = self._one_step_on(layer)

    def _one_step_on(self, points: StateSet) -> StateSet:
        return self._settled(self._any_step.image(points))

    def _settled(self, stepped: StateSet, *, note: bool = False) -> StateSet:
        """The points that follow a step, once the Run has given up where that is due."""
        settled = stepped & ~self._due
        while stepped := stepped & self._due:
            if note:
                self._states_giving_up |= stepped
            stepped = self._giving_up.image(stepped)
            settled |= stepped & ~self._due
        return self._with_hosts_moves(settled)

    def _with_hosts_moves(self, states: StateSet) -> StateSet:
        unbound = self._diagrams.exists(self._transient_bits, states, self.space.allowed)
        return unbound & self._between_steps

    def _arrivals(self, points: StateSet) -> StateSet:
        """The states just after a step that are one of these points with no giving up."""
        return self._diagrams.exists(self._transient_bits, points) & self.space.allowed & ~self._due

    def _leading_to(self, points: StateSet) -> StateSet:
        """The states just after a step that become one of these points, after any giving up."""
        leading = earlier = self._arrivals(points)
        while earlier and self._states_giving_up:
            earlier = self._giving_up.preimage(earlier, self._states_giving_up)
            leading |= earlier
        return leading

    def _path(self, layers: list[StateSet], ends: StateSet) -> RunPath:
        """A path through the layers. Steps are chosen backwards, and the host's values forwards.

        Choosing forwards lets the host keep its values, so the story has few moves of the host's.
        """
        ends = points = self._one_of(ends)
        links = []
        for layer in reversed(layers):
            links.append(link := self._step_back_from(points, layer))
            points = link.sources
        strides: list[Stride] = []
        latest: Values = {}
        for sources, move, leading in reversed(links):
            before = self._diagrams.pick(sources, latest)
            stepped = move.transition.image(self._point_set(before)) & leading
            strides.append(Stride(before, move, latest := self._diagrams.pick(stepped, before)))
            while due := self._point_set(latest) & self._due:
                latest = self._diagrams.pick(self._giving_up.image(due), latest)
        return RunPath(strides, self._diagrams.pick(ends, latest))

    def _step_back_from(self, points: StateSet, layer: StateSet) -> _StepBack:
        leading = self._leading_to(points)
        for move in reversed(self._steps):  # so that parallel work is told in the order written
            if sources := move.transition.preimage(leading, layer):
                return _StepBack(self._one_of(sources), move, leading)
        raise AssertionError("a point of one layer follows one of the layer before")

    def _loop(self, endless: StateSet) -> list[StepRelation]:
        """A loop among points that each follow another, so that walking back must repeat."""
        points, moves = self._one_of(endless), list[StepRelation]()
        seen: dict[StateSet, int] = {}
        while points not in seen:
            seen[points] = len(moves)
            points, move, _ = self._step_back_from(points, endless)
            moves.append(move)
        return moves[seen[points] :][::-1]

    def _one_of(self, points: StateSet) -> StateSet:
        """One of the points, together with those that differ from it only in the host's values."""
        picked = self._diagrams.pick(points, {})
        own = {each: value for each, value in picked.items() if each not in self.space.hosts}
        return points & self._point_set(own)

    def _point_set(self, point: Values) -> StateSet:
        return self._diagrams.having({k: v for k, v in point.items() if k not in self.ignored})


def _completes(move: StepRelation) -> bool:
    return move.outcome is Outcome.COMPLETED
