"""Making a path that was found on a real Run, which confirms it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.session.sets import NONE
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.runs import commands
from agent_graph.runs.deltas import has_value, is_same, patch_between, value_at, with_value, without
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.moves import Move, Playing, facts_move
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.admission import gives_up
from agent_graph.search.runs.diagrams import Values
from agent_graph.search.runs.explorer import Explorer
from agent_graph.search.runs.facts import OTHER, Fact
from agent_graph.search.runs.paths import RunPath, Stride
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.steps import Cause

_ABOUT_ONE_NODE: Mapping[object, str] = {
    commands.Claim: "claim",
    commands.Release: "release",
    commands.Expire: "expire",
    commands.TimeOut: "timeout",
}


class UnconfirmedError(Exception):
    """A real Run does not take the path. It needs facts that a patch or the schema rules out."""


class ReplayedRun(NamedTuple):
    """A Run that is too long may come with a `lasso`: a shorter one, which ends with a loop."""

    moves: list[Move]
    playing: Playing
    needs: tuple[MoveKind, ...]
    loop_at: int | None = None  # the position of the move with which its loop begins
    lasso: "ReplayedRun | None" = None

    @property
    def steps(self) -> int:
        return sum("step" in move for move in self.moves)

    @property
    def loop(self) -> list[str]:
        nodes = RunGraph.of(self.playing.program).nodes
        steps = (move for move in self.moves[self.loop_at :] if "step" in move)
        return [f"{nodes[move['step']].name} {move['outcome']}" for move in steps]


def replayed(explorer: Explorer, path: RunPath | None) -> ReplayedRun:
    if not path:
        raise UnconfirmedError
    replayer = _Replayer(explorer)
    try:
        replayer.begin(path.start)
        for stride in path.strides:
            replayer.make(replayer.move_for(stride))
            replayer.require(stride.after)
    except AgentGraphError as error:
        raise UnconfirmedError from error
    needs = tuple(kind for kind in MoveKind if any(kind in each.needs for each in path.strides))
    loop_at = len(replayer.moves) - path.loop_length if path.loop_length else None
    return ReplayedRun(replayer.moves, replayer.playing, needs, loop_at)


class _Replayer:
    def __init__(self, explorer: Explorer) -> None:
        self._space = explorer.space
        self._milestones = explorer.milestones
        self.playing = Playing.start(self._space.program)
        self.moves: list[Move] = []

    def begin(self, point: Values) -> None:
        kinds = {fact: point[fact.variable] for fact in self._space.facts.values()}
        if facts := self._written(kinds, ()):
            self.make(facts_move({}, facts))
        if held := self._authorities(point):
            self.make({"authorities": held})
        self.require(point)

    def make(self, move: Move) -> None:
        node = self._space.graph.nodes.get(move.get("step") or move.get("claim", ""))
        if node and node.policy.not_by:  # somebody who has taken no step
            move = {**move, "by": f"person {1 + sum('by' in each for each in self.moves)}"}
        self.playing, move = self.playing.after_saying_what_about(move)
        self.moves.append(move)

    def require(self, point: Values) -> None:
        if self._space.point_of(self.playing, self._milestones) != point:
            raise UnconfirmedError

    def move_for(self, stride: Stride) -> Move:
        move = stride.move
        chosen = stride.chosen
        if move.command is commands.Authorize:
            return {"authorities": self._authorities(chosen)}
        if move.command in _ABOUT_ONE_NODE:
            node = move.node or self._spent_node()
            return {_ABOUT_ONE_NODE[move.command]: node.key}
        written = move.change.patch.facts
        kinds = {f: chosen[f.variable if f.is_hosts else f.patched] for f in written}
        renewed = [fact for fact in written if not fact.is_hosts and chosen[fact.another]]
        old = self.playing.head.state.facts
        new = self._written(kinds, renewed)
        if not (act := move.change.act):
            return facts_move(old, new)
        patch = patch_between(old, new)
        own = act.node.own_paths
        for fact in written:
            is_repeated = fact.path in own and not fact.is_hosts and chosen[fact.repeated]
            if is_repeated and has_value(new, fact.path) and not has_value(patch, fact.path):
                patch = with_value(patch, fact.path.split("."), value_at(new, fact.path))
        extras = {"patch": patch, "late": act.cause is Cause.LATE_STEP}
        step = {"step": act.node.key, "outcome": (act.outcome or Outcome.FAILED).value}
        return step | {name: value for name, value in extras.items() if value}

    def _spent_node(self) -> RunNode:
        """A claim of any of the nodes for which it is due makes the Run give up on them all."""
        space = self._space
        here = space.diagrams.having(space.point_of(self.playing, self._milestones))
        return next(node for node in space.graph.limited if here & gives_up(space, node, NONE))

    def _authorities(self, point: Values) -> list[str]:
        return [name for name, variable in self._space.authorities.items() if point[variable]]

    def _written(self, kinds: Mapping[Fact, int], renewed: Iterable[Fact]) -> Json:
        """The Run's facts, with these kinds of value. Those that are `renewed` get another."""
        facts = self.playing.head.state.facts
        renewed = set(renewed)
        for fact, kind in kinds.items():
            found = value_at(facts, fact.path)
            if fact.kind_of(found) == kind and not (kind == OTHER and fact in renewed):
                continue
            value = (
                self._filler(fact, found, fact in renewed) if kind == OTHER else fact.samples[kind]
            )
            if value is ABSENT:
                facts = without(facts, [fact.path])
            else:
                facts = with_value(facts, fact.path.split("."), value)
        return facts

    def _filler(self, fact: Fact, found: Json, is_another: bool) -> Json:
        last = self.playing.last_value(fact.path) if found is ABSENT else found
        if fact.kind_of(last) == OTHER and not is_another:
            return last
        members = found if fact.children and isinstance(found, dict) else {}
        for filler in fact.fillers:
            if not is_same(value := {**members, **filler} if members else filler, last):
                return value
        raise UnconfirmedError
