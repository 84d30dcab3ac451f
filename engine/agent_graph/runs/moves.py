"""Moves, as scenarios and counterexamples write them, and a Run in memory that makes them."""

from collections.abc import Mapping
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.session.sets import StateSet, every_if
from agent_graph.records.state import LAPS, State
from agent_graph.runs import commands
from agent_graph.runs.commands import Command, Facts, Sender
from agent_graph.runs.deciding.draft import Ruling
from agent_graph.runs.deciding.observations import facts_after
from agent_graph.runs.deltas import (
    fingerprints_at,
    has_value,
    is_same,
    merge_patched,
    patch_between,
    value_at,
    with_value,
)
from agent_graph.runs.events import is_step
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.log import RunLog, head_of, history_of, new_run, ruling_on, with_ruling
from agent_graph.runs.milestones import Milestone, Tried
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

Move = Mapping[str, Json]

_WORKER = "a worker"
_LEASE_SECONDS = 600


class Playing(NamedTuple):
    """A Run in memory. `done_at` and `worked_at` have the number of each node's last such event."""

    program: AgentGraphProgram
    run: RunLog
    is_new: bool = False  # it has no evidence, and no move has been made
    done_at: Mapping[str, int] = {}
    worked_at: Mapping[str, int] = {}
    tried: frozenset[str] = frozenset()

    @classmethod
    def start(
        cls, program: AgentGraphProgram, state: State | None = None, *, is_guarded: bool = True
    ) -> "Playing":
        state = state or State()
        run = new_run(RunLog, program, state, is_guarded=is_guarded)
        return cls(program, run, is_new=is_guarded and not _has_evidence(program, state.facts))

    @property
    def head(self) -> Head:
        return head_of(self.run)

    def after(self, move: Move) -> "Playing":
        """It raises the move's refusal. A first move that gives no evidence sets up the start."""
        command = self._command(move)
        state = self.head.state
        if self.is_new and isinstance(command, commands.Observe) and not command.about:
            facts = facts_after(state.facts, command)
            if LAPS not in facts and not _has_evidence(self.program, facts):
                start = Playing.start(self.program, State(facts, None, state.authorities))
                return start._replace(is_new=False)
        sender = Sender(command.holder if isinstance(command, commands.Claim) else move.get("by"))
        ruling = ruling_on(self.run, self.program, command, sender, has_clock=False)
        if ruling.refusal:
            raise ruling.refusal
        return self._noting(ruling, command)

    def after_saying_what_about(self, move: Move) -> tuple["Playing", Move]:
        """Make the move, with an `about` if it would be ambiguous. It gives the move as made."""
        try:
            return self.after(move), move
        except AgentGraphError as error:
            if error.code != "answer-ambiguous":
                raise
        move = {**move, "about": self._present_work()}
        return self.after(move), move

    def last_value(self, path: str) -> Json:
        """The value that the Run remembers of a watched path, or `ABSENT`."""
        if remembered := self.head.watched.get(path):
            for _, state in history_of(self.run).backwards():
                if state and fingerprints_at([path], state.facts).get(path) == remembered:
                    return value_at(state.facts, path)
        return ABSENT

    def has(self, milestone: Milestone) -> bool:
        if isinstance(milestone, Tried):
            return milestone.key in self.tried
        done_at = self.done_at.get(milestone.key, 0)
        return done_at > 0 and done_at >= self.worked_at.get(milestone.since or "", 0)

    def _command(self, move: Move) -> Command:
        outcome = Outcome(move.get("outcome", Outcome.COMPLETED))
        about = move.get("about", {})
        graph = RunGraph.of(self.program)
        match move:
            case {"step": key}:
                lease = (self.head.leases if move.get("late") else self.head.open_leases).get(key)
                claim = lease.number if lease else 0 if move.get("late") else None
                return commands.Step(key, outcome, move.get("patch", {}), about, claim=claim)
            case {"claim": key}:
                return commands.Claim(key, move.get("by", _WORKER), _LEASE_SECONDS)
            case {"release": key}:
                return commands.Release(self._open_claim(key))
            case {"expire": key}:
                return commands.Expire(self._open_claim(key))
            case {"timeout": key}:
                return commands.TimeOut(key)
            case {"record": key}:
                return commands.Record(graph.node(key).key, outcome)
            case {"reset": key}:
                return commands.Reset(key, move.get("downstream", False))
            case {"authorities": held}:
                return commands.Authorize(State(authorities=held).authorities)
            case {"facts": facts}:
                return commands.Observe(facts, "all", about)
        return commands.Observe(move["patch"], "patch", about)

    def _open_claim(self, key: str) -> int:
        if lease := self.head.open_leases.get(RunGraph.of(self.program).node(key).key):
            return lease.number
        raise AgentGraphError("claim-stale", f"no lease on {key} stands")

    def _noting(self, ruling: Ruling, command: Command) -> "Playing":
        done_at = dict(self.done_at)
        worked_at = dict(self.worked_at)
        tried = set(self.tried)
        for event, _, progress in ruling.changes:
            done, working = progress()
            done_at |= dict.fromkeys(done, event.sequence)
            worked_at |= dict.fromkeys(working, event.sequence)
            tried |= {event.what.node} if is_step(event.what) else set()
        if not isinstance(command, commands.Release):
            tried |= self.head.open_leases.keys() - ruling.head.open_leases.keys()
        run = with_ruling(self.run, ruling)
        return Playing(self.program, run, False, done_at, worked_at, frozenset(tried))

    def _present_work(self) -> Facts:
        """The digests that the Run has or, if it has none, its count of laps."""
        facts = self.head.state.facts
        about = dict[str, Json]()
        for path in RunGraph.of(self.program).nodes_by_digest_path:
            if has_value(facts, path):
                about = with_value(about, path.split("."), value_at(facts, path))
        return about or {LAPS: facts.get(LAPS)}


class RunState(SingleState):
    """A Run's state, for a flow whose conditions may also ask what has been done."""

    def __init__(self, playing: Playing) -> None:
        super().__init__(playing.head.state)
        self._playing = playing

    def has(self, milestone: Milestone) -> StateSet:
        return every_if(self._playing.has(milestone))


def _has_evidence(program: AgentGraphProgram, facts: Facts) -> bool:
    return any(has_value(facts, path) for path in RunGraph.of(program).nodes_by_evidence_path)


def facts_move(old: Facts, new: Facts) -> Move:
    """The move from `old` facts to `new`: a patch or, if a fact must become null, all the facts."""
    patch = patch_between(old, new)
    if is_same(merge_patched(old, patch), new):
        return {"patch": patch}
    return {"facts": {name: value for name, value in new.items() if name != LAPS}}
