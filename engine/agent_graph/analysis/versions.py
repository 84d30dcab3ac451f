"""What `diff` compares of two versions: how they behave, and where they are written differently."""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from agent_graph.core.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, grouped, union
from agent_graph.formats.identity.canonical import digest
from agent_graph.providers.definitions.model import (
    Action,
    Definitions,
    Edge,
    GraphDefinition,
    GraphEntry,
    Node,
    Work,
)
from agent_graph.records.diff import Behaviour, Invocation, Leader, RequiredResource
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.settling import Settled

Statements = Mapping[Any, StateSet]
"""Statements about a state, each with the set of states for which it is true."""


class Observer:
    """Reads the behaviour of one version."""

    def __init__(self, program: AgentGraphProgram) -> None:
        self.program = program
        self._leader = cache(self._new_leader)

    def behaviour(self, decision: Decision) -> Behaviour:
        leaders = sorted(decision.leaders, key=lambda candidate: candidate.key)
        candidates = tuple(sorted(candidate.key for candidate in decision.candidates))
        primary = tuple(map(self._leader, leaders))
        return Behaviour(decision.status, decision.outcome, candidates, primary)

    def behaviour_in(self, top: Scope) -> Behaviour:
        """`top` is the flow of a single state."""
        return self.behaviour(self.program.decision_in(top))

    def offers(self, top: Scope) -> Statements:
        """Which nodes are candidates and which may lead, supposing that the Graph has not ended."""
        parts: list[tuple[Hashable, StateSet]] = []
        offers, better = self.program.decisions.offers(Scope(top.frame, EVERY, EVERY)), NONE
        for _, group in groupby(offers, lambda each: each[0].standing):
            for candidate, states in (equals := list(group)):
                parts += [(candidate.key, states), (self._leader(candidate), states & ~better)]
            better |= union(states for _, states in equals)
        return grouped(parts)

    def treatment(self, scope: Scope, name: str) -> Statements:
        """How a frame treats one node: how it settles, how it ends, and how it is offered."""
        if not (node := scope.frame.graph.nodes.get(name)):
            return {}
        reached, outcomes = scope.frame.outcomes.get(node, (NONE, {}))
        parts: list[tuple[Hashable, StateSet]] = list(settling_of(scope, name).items())
        parts += ((("ends", outcome), reached & part) for outcome, part in outcomes.items())
        for rule, states in scope.frame.result.offers.get(node, {}).items():
            if (offer := rule.then).availability:
                written = node.definition
                task = _task(self.program.definitions, written, written.work_for(offer.resolution))
                parts.append(((offer, written.priority, written.reason_code, task), states))
        return grouped(parts)

    def _new_leader(self, candidate: Candidate) -> Leader:
        definitions = self.program.definitions
        node = definitions.graphs[candidate.graph].nodes[candidate.node]
        work = node.work_for(candidate.resolution)
        does = tuple(_in_short(definitions.actions[path]) for path in work.actions)
        task = _task(definitions, node, work)
        return Leader(candidate.key, candidate.reason_code, candidate.availability, does, *task)


def settling_of(scope: Scope, name: str) -> Statements:
    """Whether one of the frame's nodes is reached, and how it settles before any repeat."""
    frame = scope.frame
    if (node := frame.graph.nodes.get(name)) not in frame.reached:
        return {}

    def settling_as(outcome: Outcome) -> StateSet:
        return frame.fired(
            node, lambda r: isinstance(r.then, Settled) and r.then.outcome is outcome
        )

    return {"reached": frame.reached[node], **{each: settling_as(each) for each in Outcome}}


def where_different(one: Statements, other: Statements) -> StateSet:
    """The states for which some statement is true in just one of the two versions."""
    pairs = ((one.get(each, NONE), other.get(each, NONE)) for each in {**one, **other})
    return union(first & ~second | second & ~first for first, second in pairs)


class _Task(NamedTuple):
    """What a Route has the host run, read and ask."""

    runs: tuple[Invocation, ...]
    requires: tuple[RequiredResource, ...]
    prompt: str | None


def _task(definitions: Definitions, node: Node, work: Work) -> _Task:
    paths = {"action": work.action, "inspection": work.inspection, "resolution": work.resolution}
    return _Task(
        tuple(_invocation(role, definitions.actions[at]) for role, at in paths.items() if at),
        tuple(_required_resource(definitions, path) for path in work.required),
        node.gate.prompt if node.gate else None,
    )


def _required_resource(definitions: Definitions, path: str) -> RequiredResource:
    resource = definitions.resources[path]
    action = definitions.actions[resource.materializer] if resource.materializer else None
    input_schema, output_schema = resource.contract or (None, None)
    return RequiredResource(
        id=resource.id,
        kind=resource.kind,
        media_type=resource.media_type,
        path=resource.content,
        materializer=_invocation("materializer", action) if action else None,
        input_schema=input_schema,
        output_schema=output_schema,
        input=resource.input,
        input_digest=digest(resource.input),
    )


def _invocation(role: Any, action: Action) -> Invocation:
    return Invocation(role, *(getattr(action, field.name) for field in fields(Invocation)[1:]))


def _in_short(action: Action) -> str:
    words = [action.command or action.handler or action.entry or action.skill or "", *action.args]
    return f"{action.id} ({action.effect}): {' '.join(words)}"


# Every other field counts, so that a field that is added later cannot be overlooked.
_WITHOUT_EFFECT = {"index", "description", "work", "delegated_work"}
_NODE_FIELDS = [each.name for each in fields(Node) if each.name not in _WITHOUT_EFFECT]


class Edit(NamedTuple):
    """A `node` that differs, with the edges into it; or an `entry` that starts elsewhere."""

    graph: str
    node: str | None = None
    entry: str | None = None


class Edits(NamedTuple):
    """The edits between two versions. `keys` has each edit's nodes, in the first call that has it.

    Versions that are `identical` are written alike in all that bears on their behaviour.
    """

    keys: dict[Edit, list[str]]
    identical: bool


class Versions:
    def __init__(self, before: Definitions, after: Definitions) -> None:
        self.before, self.after = before, after
        self._edited_nodes = cache(self._find_edited_nodes)

    def edits(self, earlier: GraphEntry, later: GraphEntry) -> Edits:
        """The edits in a Graph, and in the calls that both versions make."""
        keys: dict[Edit, list[str]] = {}
        is_reordered, seen = False, {earlier}
        for call, (graph, entry), (later_graph, later_entry) in (frames := [("", earlier, later)]):
            old, new = self.before.graphs[graph], self.after.graphs[later_graph]
            prefix = frame_prefix(call, graph)
            old_start = prefix + old.entrypoints[entry]
            new_start = frame_prefix(call, later_graph) + new.entrypoints[later_entry]
            if new_start != old_start:
                keys[Edit(graph, entry=entry)] = [new_start, old_start]
            if graph != later_graph:
                continue
            for name, concerned in self._edited_nodes(graph).items():
                keys.setdefault(Edit(graph, name), [prefix + each for each in concerned])
            is_reordered |= _order(old) != _order(new)
            for name, node in old.nodes.items():
                is_shared = name in new.nodes and node.calls == new.nodes[name].calls
                if node.calls and is_shared and node.calls not in seen:
                    seen.add(node.calls)
                    frames.append((prefix + name, node.calls, node.calls))
        return Edits(keys, identical=not (keys or is_reordered))

    def _find_edited_nodes(self, graph: str) -> dict[str, list[str]]:
        """For each edited node: itself, and the sources of the edges into it that differ."""
        old, new = self.before.graphs[graph], self.after.graphs[graph]
        old_edges, new_edges = _edges_into(old, new), _edges_into(new, old)
        edited = {}
        for name in {**new.nodes, **old.nodes}:
            rewired = old_edges.get(name, set()) ^ new_edges.get(name, set())
            if rewired or _written(self.before, old, name) != _written(self.after, new, name):
                edited[name] = [name, *sorted({source for source, _, _ in rewired})]
        return edited


def _written(definitions: Definitions, graph: GraphDefinition, name: str) -> Hashable:
    """All that is written of a node and affects its behaviour."""
    if not (node := graph.nodes.get(name)):
        return None
    tasks = [_task(definitions, node, work) for work in (node.work, node.delegated_work)]
    own = repr([getattr(node, field) for field in _NODE_FIELDS])  # `repr` tells 1 from true
    return own, *tasks


def _edges_into(
    graph: GraphDefinition, other: GraphDefinition
) -> dict[str, set[tuple[str, frozenset[str], bool]]]:
    """The edges into each node, looking through nodes that only this version has.

    A node that is inserted on an edge is then one edit, and the node after it is not another.
    """
    incoming: dict[str, list[Edge]] = {name: [] for name in graph.nodes}
    for edge in graph.edges:
        incoming[edge.target].append(edge)
    starts = set(graph.entrypoints.values())

    def origin(edge: Edge) -> Edge:
        while not (edge.repeats or edge.source in other.nodes or edge.source in starts):
            if len(earlier := incoming[edge.source]) != 1 or earlier[0].repeats:
                break
            edge = earlier[0]
        return edge

    return {
        name: {(each.source, frozenset(each.outcomes), each.repeats) for each in map(origin, edges)}
        for name, edges in incoming.items()
    }


def _order(graph: GraphDefinition) -> Hashable:
    """The order of nodes and edges, which can decide which of two repeats fires first."""
    edges = ((edge.source, edge.target, edge.outcomes, edge.repeats) for edge in graph.edges)
    return tuple(graph.nodes), tuple(edges)
