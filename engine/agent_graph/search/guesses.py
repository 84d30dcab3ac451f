"""States that are likely to meet a goal, made with no search. An evaluation has to confirm each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from agent_graph.core import limits
from agent_graph.core.keys import frame_prefix
from agent_graph.core.serialisation import Json, without_none
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import (
    CompiledCheck,
    CompiledEdge,
    CompiledGraph,
    CompiledNode,
)
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.providers.definitions.model import Node
from agent_graph.records.explanation import ANY_VALUE
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome


class Nudge(NamedTuple):
    """A small change to a state: an outcome is recorded, a fact goes, or an authority comes."""

    key: str | None = None
    outcome: Outcome | None = None
    without_fact: str | None = None
    with_authority: str | None = None

    @classmethod
    def recording(cls, key: str, node: Node, outcome: Outcome | None) -> "Nudge":
        """Record an action's or a Gate's outcome, and drop its evidence so the record counts."""
        evidence = node.satisfied_by[0].path if node.satisfied_by else None
        return cls(key, outcome, evidence) if node.is_offerable else cls()


@dataclass
class Guess:
    """The checks that should hold, and the outcomes that are recorded."""

    checks: list[CompiledCheck] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def state(self, nudge: Nudge | None = None, also: Iterable[CompiledCheck] = ()) -> State:
        """The guessed state with the nudge applied. The checks of `also` hold in it too."""
        key, outcome, fact, authority = nudge or Nudge()
        checks = [*self.checks, *also]
        if fact:
            gone = fact.split(".")
            checks = [each for each in checks if each.segments[: len(gone)] != gone]
        outcomes = without_none({**self.outcomes, key or "": outcome})
        return State(_facts_meeting(checks), outcomes, [authority] if authority else [])


class _Call(NamedTuple):
    graph: CompiledGraph
    entry: str
    prefix: str


class Guesser:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program = program
        self._nearness = cache(_nearness)

    def all_going_well(self) -> Guess:
        """Every step is completed, and every check holds unless an earlier check contradicts it."""
        program = self._program
        unproven = (key for key in program.outline.offerable if not program.node(key).satisfied_by)
        checks = list(program.compiled.checks.values())
        return Guess(checks, dict.fromkeys(unproven, Outcome.COMPLETED))

    def reaching(self, key: str) -> Guess:
        """Only the work that leads to the node is done. Its own checks are not asked for."""
        program, guess, (*calls, last) = self._program, Guess(), key.split(">")
        frame = _Call(program.compiled.top, program.entry, frame_prefix(None, program.graph))
        for step in calls:
            self._reach(guess, frame, [caller := frame.graph.node(step)])
            guess.checks += caller.requires
            frame = self._called_by(caller, frame)
        self._reach(guess, frame, [frame.graph.node(last)])
        return guess

    def _reach(self, guess: Guess, frame: _Call, ends: Iterable[CompiledNode]) -> None:
        """Finish what leads to the nearest of the `ends`. An any-join takes its shortest way."""
        nearness = self._nearness(frame.graph, frame.entry)
        needed: dict[CompiledNode, CompiledEdge] = {}
        queue = sorted(filter(nearness.__contains__, ends), key=nearness.__getitem__)[:1]
        for node in queue:
            edges = [edge for edge in node.incoming if edge.source in nearness]
            for edge in sorted(edges, key=lambda each: nearness[each.source])[: node.quorum]:
                if needed.setdefault(edge.source, edge) is edge:
                    queue.append(edge.source)
        for node in sorted(needed, key=nearness.__getitem__):
            self._finish(guess, frame, node, needed[node].definition.outcomes)

    def _finish(
        self, guess: Guess, frame: _Call, node: CompiledNode, outcomes: tuple[Outcome, ...]
    ) -> None:
        guess.checks += node.requires
        if node.definition.calls:
            nodes = (called := self._called_by(node, frame)).graph.nodes.values()
            ends = (each for each in nodes if each.definition.terminal_outcome in outcomes)
            self._reach(guess, called, ends)
        elif Outcome.COMPLETED in outcomes and node.satisfied_by:
            guess.checks += node.satisfied_by
        elif node.offer and Outcome.PENDING not in outcomes:
            outcome = Outcome.COMPLETED if Outcome.COMPLETED in outcomes else outcomes[0]
            guess.outcomes[frame.prefix + node.definition.id] = outcome

    def _called_by(self, caller: CompiledNode, frame: _Call) -> _Call:
        assert caller.definition.calls
        graph, entry = caller.definition.calls
        prefix = frame_prefix(frame.prefix + caller.definition.id, graph)
        return _Call(self._program.compiled.graphs[graph], entry, prefix)


def _nearness(graph: CompiledGraph, entry: str) -> dict[CompiledNode, int]:
    """The nodes that ordinary edges lead to from the entry, numbered breadth first."""
    start = graph.nodes[graph.definition.entrypoints[entry]]
    onward = reachable([start], lambda node: (edge.target for edge in node.outgoing))
    return {node: at for at, node in enumerate(onward)}


def _facts_meeting(checks: Iterable[CompiledCheck]) -> dict[str, Json]:
    """Facts that pass the checks. If two checks cannot both hold, the first wins."""
    facts: dict[str, Json] = {}
    for check in checks:
        if check.holds(ABSENT) or len(check.segments) >= limits.NESTING.most - 1:
            continue
        holder, (*parents, name) = facts, check.segments
        for parent in parents:
            if holder.get(parent, ANY_VALUE) is ANY_VALUE:
                holder[parent] = {}
            holder = holder[parent] if isinstance(holder[parent], dict) else {}
        if holder.get(name, ANY_VALUE) is ANY_VALUE:
            holder[name] = next(iter(check.predicate.examples), ANY_VALUE)
    return {name: _with_arrays(value) for name, value in facts.items()}


def _with_arrays(value: Json) -> Json:
    """A map whose keys are 0, 1, 2 and so on becomes the array that its checks suggest."""
    if not isinstance(value, dict):
        return value
    indexes = list(map(str, range(len(value))))
    if value.keys() == set(indexes):
        return [_with_arrays(value[index]) for index in indexes]
    return {name: _with_arrays(item) for name, item in value.items()}
