"""Compiling Graphs: each node and edge gets its tables, and the tables make one ruleset."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from agent_graph.evaluator.agent_graphs.questions import Question, fact_question, json_identity
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.encoding import Ruleset
from agent_graph.providers.definitions.model import (
    Definitions,
    Edge,
    FactCheck,
    GraphDefinition,
    Node,
)
from agent_graph_rulesets.edges import EdgeTable
from agent_graph_rulesets.joins import JoinTable
from agent_graph_rulesets.language import DecisionTable
from agent_graph_rulesets.offers import ActionTable, GateTable, Offer
from agent_graph_rulesets.repeats import RepeatTable
from agent_graph_rulesets.settling import NodeTable, Settled, SubgraphTable
from agent_graph_rulesets.verdicts import VerdictTable


def settling_table(node: Node) -> DecisionTable[Settled]:
    if node.calls:
        return SubgraphTable(bool(node.requires))
    return NodeTable(bool(node.requires), bool(node.satisfied_by), node.terminal_outcome)


def offer_table(node: Node) -> DecisionTable[Offer] | None:
    if node.gate:
        return GateTable(bool(node.gate.delegated_by))
    return ActionTable() if node.kind == "action" else None


class WiredNode:
    """A node, with the deciders of its tables and the edges that meet at it."""

    __slots__ = (
        "hint",
        "incoming",
        "join",
        "node",
        "offer",
        "outgoing",
        "repeats",
        "requires",
        "satisfied_by",
        "settle",
    )

    def __init__(self, node: Node, compiled: "Compiled", hint: str | None) -> None:
        self.node = node
        self.hint = hint
        self.requires = compiled.questions(node.requires)
        self.satisfied_by = compiled.questions(node.satisfied_by)
        self.settle = compiled.session.decider(settling_table(node))
        self.offer = (table := offer_table(node)) and compiled.session.decider(table)
        self.join = compiled.session.decider(JoinTable(node.join))
        self.incoming: list[WiredEdge] = []  # ordinary edges
        self.outgoing: list[WiredEdge] = []
        self.repeats: list[WiredEdge] = []  # repeat edges that leave it


class WiredEdge:
    __slots__ = ("edge", "match", "source", "target")

    def __init__(self, edge: Edge, nodes: Mapping[str, WiredNode], session: Session) -> None:
        self.edge = edge
        self.source = nodes[edge.source]
        self.target = nodes[edge.target]
        self.match = session.decider(EdgeTable(frozenset(edge.outcomes)))


class WiredGraph:
    def __init__(self, graph: GraphDefinition, compiled: "Compiled") -> None:
        self.definition = graph
        codes = compiled.definitions.codes
        self.nodes = {
            name: WiredNode(node, compiled, codes.get(node.reason_code or "", {}).get("summary"))
            for name, node in graph.nodes.items()
        }
        self.edges = [WiredEdge(edge, self.nodes, compiled.session) for edge in graph.edges]
        for wired in self.edges:
            if wired.edge.repeats:
                wired.source.repeats.append(wired)
            else:
                wired.source.outgoing.append(wired)
                wired.target.incoming.append(wired)


class Compiled:
    """A Graph and the Graphs that it calls, wired to one rule session."""

    def __init__(self, definitions: Definitions, graph: GraphDefinition) -> None:
        graphs = definitions.called_from(graph)
        self.definitions = definitions
        self.session = Session(Ruleset(_tables(graphs)))
        self._questions: dict[Hashable, Question] = {}
        self.graphs = {each.id: WiredGraph(each, self) for each in graphs}
        self.top = self.graphs[graph.id]
        self.repeat = self.session.decider(RepeatTable())
        self.verdict = self.session.decider(VerdictTable())

    def questions(self, checks: tuple[FactCheck, ...]) -> dict[Question, FactCheck]:
        """Checks that say the same share a question, so that the trie asks it once."""
        asked = {}
        for check in checks:
            identity = check.path, check.operator, json_identity(check.expected)
            if identity not in self._questions:
                self._questions[identity] = fact_question(check)
            asked[self._questions[identity]] = check
        return asked


def _tables(graphs: list[GraphDefinition]) -> Iterator[DecisionTable[Any]]:
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    edges = [(graph, edge) for graph in graphs for edge in graph.edges]
    yield from map(settling_table, nodes)
    yield from (EdgeTable(frozenset(edge.outcomes)) for _, edge in edges)
    if any(edge.repeats for _, edge in edges):
        yield RepeatTable()
    yield from (JoinTable(graph.nodes[e.target].join) for graph, e in edges if not e.repeats)
    yield from filter(None, map(offer_table, nodes))
    yield VerdictTable()
