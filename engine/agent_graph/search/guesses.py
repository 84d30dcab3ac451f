"""States that are likely to meet a goal, made with no search. An evaluation has to confirm each."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import (
    Compiled,
    CompiledCheck,
    CompiledEdge,
    CompiledGraph,
    CompiledNode,
)
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.providers.definitions.model import Node
from agent_graph.records.state import State
from agent_graph.search.fact_edits import ANY_VALUE
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.words import Outcome


class Nudge(NamedTuple):
    """A change to a state: the record of `key` becomes `outcome`, and a fact goes."""

    key: str | None = None
    outcome: Outcome | None = None
    without_fact: str | None = None
    with_authority: str | None = None

    @classmethod
    def recording(cls, key: str, node: Node, outcome: Outcome | None) -> "Nudge":
        """It takes an action's or a Gate's evidence away, so that the record counts."""
        evidence = node.satisfied_by[0].path if node.satisfied_by else None
        return cls(key, outcome, evidence) if node.kind in ("action", "gate") else cls()


class Guess:
    """The checks that should hold, and the outcomes that are recorded."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self.checks: list[CompiledCheck] = []
        self.outcomes: dict[str, Outcome] = {}

    @classmethod
    def all_going_well(cls, program: AgentGraphProgram) -> "Guess":
        """Every step is completed, and each check holds unless another is in its way."""
        guess = cls(program.compiled)
        guess.checks += program.compiled.checks.values()
        unproven = (key for key in program.outline.offerable if not program.node(key).satisfied_by)
        guess.outcomes = dict.fromkeys(unproven, Outcome.COMPLETED)
        return guess

    @classmethod
    def reaching(cls, compiled: Compiled, entry: str, key: str) -> "Guess":
        """Only the work that leads to the node is done. Its own checks are not asked for."""
        guess, graph, (*calls, last) = cls(compiled), compiled.top, key.split(">")
        prefix = frame_prefix(None, graph.definition.id)
        for step in calls:
            caller = graph.nodes[step.removeprefix(f"{graph.definition.id}/")]
            guess._reach(graph, entry, prefix, caller)
            guess.checks += caller.requires
            graph, entry, prefix = guess._called_by(caller, prefix)
        guess._reach(
            graph, entry, prefix, graph.nodes[last.removeprefix(f"{graph.definition.id}/")]
        )
        return guess

    def state(self, nudge: Nudge = Nudge(), also: Iterable[CompiledCheck] = ()) -> State:  # noqa: B008
        """In it, the checks of `also` hold too."""
        gone = f"{nudge.without_fact}."
        checks = (c for c in (*self.checks, *also) if not f"{c.definition.path}.".startswith(gone))
        outcomes = {**self.outcomes, nudge.key or "": nudge.outcome}
        recorded = {key: outcome for key, outcome in outcomes.items() if outcome}
        return State(_facts_meeting(checks), recorded, filter(None, [nudge.with_authority]))

    def _reach(self, graph: CompiledGraph, entry: str, prefix: str, *ends: CompiledNode) -> None:
        """Finish what leads to the nearest of the `ends`. An any-join takes its shortest way."""
        start = graph.nodes[graph.definition.entrypoints[entry]]
        onward = reachable([start], lambda node: (edge.target for edge in node.outgoing))
        nearness = {node: at for at, node in enumerate(onward)}
        needed: dict[CompiledNode, CompiledEdge] = {}
        for node in (
            queue := sorted(filter(onward.__contains__, ends), key=nearness.__getitem__)[:1]
        ):
            edges = [edge for edge in node.incoming if edge.source in onward]
            for edge in sorted(edges, key=lambda each: nearness[each.source])[: node.quorum]:
                if needed.setdefault(edge.source, edge) is edge:
                    queue.append(edge.source)
        for node in filter(needed.__contains__, onward):
            self._finish(node, prefix, needed[node].definition.outcomes)

    def _finish(self, node: CompiledNode, prefix: str, outcomes: tuple[Outcome, ...]) -> None:
        self.checks += node.requires
        if node.definition.calls:
            graph, entry, prefix = self._called_by(node, prefix)
            ends = (n for n in graph.nodes.values() if n.definition.terminal_outcome in outcomes)
            self._reach(graph, entry, prefix, *ends)
        elif Outcome.COMPLETED in outcomes and node.satisfied_by:
            self.checks += node.satisfied_by
        elif node.offer and Outcome.PENDING not in outcomes:
            outcome = Outcome.COMPLETED if Outcome.COMPLETED in outcomes else outcomes[0]
            self.outcomes[prefix + node.definition.id] = outcome

    def _called_by(self, caller: CompiledNode, prefix: str) -> tuple[CompiledGraph, str, str]:
        """The Graph, the entry and the prefix of the frame."""
        assert caller.definition.calls
        graph, entry = caller.definition.calls
        return (
            self._compiled.graphs[graph],
            entry,
            frame_prefix(prefix + caller.definition.id, graph),
        )


def _facts_meeting(checks: Iterable[CompiledCheck]) -> dict[str, Json]:
    """Of two checks that cannot both hold, the first does."""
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
