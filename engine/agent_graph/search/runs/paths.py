"""Finding one Run, with the fewest steps, among all that an explorer can reach."""

from collections.abc import Sequence
from typing import NamedTuple

from agent_graph.evaluator.session.sets import EVERY, StateSet
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.search.runs.diagrams import Transition, Values
from agent_graph.search.runs.explorer import Explorer
from agent_graph.search.runs.moves import Move
from agent_graph.search.runs.relations import sweep_of


class Stride(NamedTuple):
    """One move of a path. `chosen` has its patch's choices, and the values before any giving up."""

    move: Move
    chosen: Values
    after: Values
    needs: tuple[MoveKind, ...]


class RunPath(NamedTuple):
    start: Values
    strides: list[Stride]
    loop_length: int = 0  # so many of the last strides lead back to where they began

    @property
    def end(self) -> Values:
        return self.strides[-1].after if self.strides else self.start


class _Ring(NamedTuple):
    """The search went back from these points, by one of these moves."""

    points: StateSet
    moves: Sequence[Move]


def shortest_path(explorer: Explorer, target: StateSet) -> RunPath | None:
    """A path with the fewest steps to a point of the `target`, or None if none is reachable."""
    if not explorer.reachable & target:
        return None
    others = [move for move in explorer.moves if not move.is_step]
    return _path(explorer, explorer.start, target, others)


def row_of_steps(explorer: Explorer, steps: int) -> RunPath | None:
    """A path that ends with this many steps in a row."""
    if path := shortest_path(explorer, explorer.able_to_take(steps)):
        for left in reversed(range(steps)):
            path.strides.extend(_next_step(explorer, path.end, explorer.able_to_take(left)))
    return path


def lasso(explorer: Explorer) -> RunPath | None:
    """A path that ends with one round of a loop, in which steps can go on for ever."""
    if not (path := shortest_path(explorer, endless := explorer.able_to_take(None))):
        return None
    seen: dict[StateSet, int] = {}
    while (point := explorer.space.diagrams.having(path.end)) not in seen:
        seen[point] = len(path.strides)
        path.strides.extend(_next_step(explorer, path.end, endless))
    return path._replace(loop_length=len(path.strides) - seen[point])


def _next_step(explorer: Explorer, point: Values, target: StateSet) -> list[Stride]:
    """One step into the target, after as few other moves as will do."""
    here = explorer.space.diagrams.having(point)
    for step in explorer.steps:
        if explorer.relations.after((step,), here) & target:
            return [_stride(explorer, point, step, target)]
    ready = explorer.relations.before(explorer.steps, target, explorer.reachable)
    path = _path(explorer, here, ready, explorer.within_a_row)
    return [*path.strides, *_next_step(explorer, path.end, target)]


def _path(explorer: Explorer, start: StateSet, target: StateSet, others: Sequence[Move]) -> RunPath:
    """Each move leads into a ring that is nearer to the target, and changes as little as it can."""
    rings, able = _rings_back_to(explorer, start, target, others)
    path = RunPath(_point(explorer, start & able), [])
    here = explorer.space.diagrams.having(path.end)
    for points, moves in reversed(rings):
        if not here & points:
            move = next(move for move in moves if explorer.relations.after((move,), here) & points)
            path.strides.append(_stride(explorer, path.end, move, points))
            here = explorer.space.diagrams.having(path.end)
    return path


def _rings_back_to(
    explorer: Explorer, start: StateSet, target: StateSet, others: Sequence[Move]
) -> tuple[list[_Ring], StateSet]:
    """Spread back from the target: by the other moves as far as they go, by one step, and so on."""
    rings: list[_Ring] = []
    within = explorer.reachable
    able = target & within
    while not able & start:
        before = able
        for moves in reversed(sweep_of(others)):
            if (wider := able | explorer.relations.before(moves, able, within)) != able:
                rings.append(_Ring(able, moves))
                if (able := wider) & start:
                    break
        if able == before:
            rings.append(_Ring(able, explorer.steps))
            able |= explorer.relations.before(explorer.steps, able, within)
            assert able != before, "the target is reachable"
    return rings, able


def _stride(explorer: Explorer, point: Values, move: Move, into: StateSet) -> Stride:
    """The plainest way to make the move: it needs few kinds, is sure, and alters few facts."""
    diagrams = explorer.space.diagrams
    relation, changed = move.with_choices(explorer.milestones, if_sure=explorer.if_sure)
    arriving = diagrams.renaming(changed)(explorer.relations.leading_to((move,), into))
    options = relation & diagrams.having(point) & arriving
    needs: list[MoveKind] = []
    for kind, states in move.needs.items():
        if plainer := options & ~states:
            options = plainer
        else:
            needs.append(kind)
    options = options & ~move.change.patch.doubtful or options
    as_it_is = {fact.patched: point[fact.variable] for fact in move.change.patch.facts}
    chosen = diagrams.pick(
        Transition(diagrams, options, changed).image(EVERY), {**point, **as_it_is}
    )
    arrived = diagrams.having({each: chosen[each] for each in explorer.space.variables})
    return Stride(
        move, chosen, _point(explorer, explorer.relations.settled((move,), arrived)), tuple(needs)
    )


def _point(explorer: Explorer, points: StateSet) -> Values:
    picked = explorer.space.diagrams.pick(points, {})
    return {each: picked[each] for each in explorer.space.variables}
