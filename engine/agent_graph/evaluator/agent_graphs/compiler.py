"""Compiling Graphs: each node and edge gets its decision tables, and those make one ruleset."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from agent_graph.core.keys import short_name
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.session.decider import Conclusion, Decider
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph.providers.definitions.model import Edge, GraphDefinition, Node
from agent_graph.records.definitions import FactCheck
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, find, predicate
from agent_graph_rulesets.edges import EdgeTable, RepeatTable
from agent_graph_rulesets.joins import JoinTable
from agent_graph_rulesets.language import DecisionTable
from agent_graph_rulesets.offers import ActionTable, GateTable, Offer
from agent_graph_rulesets.settling import NodeTable, Settled, SubgraphTable
from agent_graph_rulesets.verdicts import VerdictTable


class CompiledCheck:
    """A fact check, ready to apply. Equal checks share one, so that a state is asked only once."""

    __slots__ = ("definition", "holds", "predicate", "segments")

    def __init__(self, check: FactCheck) -> None:
        self.definition = check
        self.segments = check.path.split(".")
        self.predicate = predicate(check.operator, check.expected)
        self.holds = self.predicate.holds

    def holds_in(self, state: State) -> bool:
        found: Json = state.facts
        for step in self.segments:  # `find`, with its common case inline
            found = found.get(step, ABSENT) if type(found) is dict else find(found, [step])
        return self.holds(found)


class CompiledNode:
    """A node, with the deciders of its tables and the edges that meet at it."""

    def __init__(self, node: Node, compiled: "Compiled") -> None:
        self.definition = node
        self.requires = compiled.compile_checks(node.requires)
        self.satisfied_by = compiled.compile_checks(node.satisfied_by)
        self.settle = compiled.decider(_settling_table(node))
        self.offer = compiled.decider(table) if (table := _offer_table(node)) else None
        self.join = compiled.decider(join := JoinTable(node.join))
        self._fewest_open = join.terms[0].fewest
        self.incoming: list[CompiledEdge] = []  # ordinary edges
        self.outgoing: list[CompiledEdge] = []
        self.repeats: list[CompiledEdge] = []  # repeat edges that leave it

    @property
    def leaving(self) -> list["CompiledEdge"]:
        """All the edges that leave it, the ordinary ones first."""
        return self.outgoing + self.repeats

    @property
    def quorum(self) -> int:
        """How many of its incoming edges must be open to reach it."""
        return self._fewest_open or len(self.incoming)


class CompiledEdge:
    __slots__ = ("definition", "match", "source", "target")

    def __init__(self, edge: Edge, nodes: Mapping[str, CompiledNode], compiled: "Compiled") -> None:
        self.definition = edge
        self.source = nodes[edge.source]
        self.target = nodes[edge.target]
        self.match = compiled.decider(EdgeTable(frozenset(edge.outcomes)))


class CompiledGraph:
    def __init__(self, graph: GraphDefinition, compiled: "Compiled") -> None:
        self.definition = graph
        self.nodes = {name: CompiledNode(node, compiled) for name, node in graph.nodes.items()}
        self.edges = [CompiledEdge(edge, self.nodes, compiled) for edge in graph.edges]
        self.repeat_targets = {edge.target: None for edge in self.edges if edge.definition.repeats}
        for edge in self.edges:
            if edge.definition.repeats:
                edge.source.repeats.append(edge)
            else:
                edge.source.outgoing.append(edge)
                edge.target.incoming.append(edge)

    def node(self, part: str) -> CompiledNode:
        """The node for one part of a state key, such as `checks/lint`."""
        return self.nodes[short_name(part, self.definition.id)]


class Compiled:
    """A Graph and then the Graphs that it calls, wired to one rule session."""

    def __init__(self, graphs: list[GraphDefinition]) -> None:
        self.session = Session(Ruleset(_tables(graphs)))
        self.checks: dict[Hashable, CompiledCheck] = {}
        self._deciders: dict[DecisionTable[Any], Decider[Any]] = {}
        self.graphs = {each.id: CompiledGraph(each, self) for each in graphs}
        self.top = self.graphs[graphs[0].id]
        gates = (node.gate for graph in graphs for node in graph.nodes.values())
        self.authorities = {gate.delegated_by for gate in gates if gate and gate.delegated_by}
        self.repeat = self.decider(RepeatTable())
        self.verdict = self.decider(VerdictTable())

    def decider(self, table: DecisionTable[Conclusion]) -> Decider[Conclusion]:
        if table not in self._deciders:
            self._deciders[table] = Decider(self.session, table)
        return self._deciders[table]

    def compile_checks(self, checks: tuple[FactCheck, ...]) -> list[CompiledCheck]:
        keys = ((check.path, check.operator, repr(check.expected)) for check in checks)
        return list(map(self.checks.setdefault, keys, map(CompiledCheck, checks)))


def _settling_table(node: Node) -> DecisionTable[Settled]:
    if node.calls:
        return SubgraphTable(bool(node.requires))
    return NodeTable(bool(node.requires), bool(node.satisfied_by), node.terminal_outcome)


def _offer_table(node: Node) -> DecisionTable[Offer] | None:
    if node.gate:
        return GateTable(bool(node.gate.delegated_by))
    return ActionTable() if node.kind == "action" else None


def _tables(graphs: list[GraphDefinition]) -> Iterator[DecisionTable[Any]]:
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    edges = [(graph, edge) for graph in graphs for edge in graph.edges]
    yield from map(_settling_table, nodes)
    yield from (EdgeTable(frozenset(edge.outcomes)) for _, edge in edges)
    if any(edge.repeats for _, edge in edges):
        yield RepeatTable()
    yield from (JoinTable(graph.nodes[e.target].join) for graph, e in edges if not e.repeats)
    yield from filter(None, map(_offer_table, nodes))
    yield VerdictTable()
