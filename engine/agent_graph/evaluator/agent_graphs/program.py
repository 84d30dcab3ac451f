"""An Agent Graph at one entry, ready to evaluate. Tracing and planning are imported late."""

from collections.abc import Sequence
from typing import Any

from agent_graph.core.keys import frame_prefix
from agent_graph.core.lazy import cached_property
from agent_graph.core.logs import inform
from agent_graph.evaluator.agent_graphs.compiler import Compiled, CompiledNode
from agent_graph.evaluator.agent_graphs.decisions import Decisions
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.masks import FactPath, Scanner
from agent_graph.evaluator.agent_graphs.reader import DecisionTrie, SingleState, StateReader
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.outline import Outline, OutlineEdge, OutlineNode, Role
from agent_graph.evaluator.program import Candidate, Decision, Plan, RouteContext
from agent_graph.evaluator.session.trace import Place, Trace
from agent_graph.formats.identity.canonical import digest
from agent_graph.formats.identity.collation import collated
from agent_graph.providers.definitions.model import Definitions, Edge, GraphDefinition, Node
from agent_graph.records.state import State
from agent_graph_rulesets.language import Outcome


class AgentGraphProgram:
    def __init__(
        self, definitions: Definitions, graph: str, entry: str, cache: bool = True
    ) -> None:
        top = definitions.graph(graph)
        self.definitions = definitions
        self.provider = definitions.id
        self.root = definitions.root
        self.graph = graph
        self.entry = entry
        self.entries = top.entrypoints
        self.size = definitions.sizes[graph]
        self.digest = _graph_digest(definitions, top)
        self.compiled = Compiled(definitions.called_from(top))
        self.ruleset = self.compiled.session.ruleset
        self.cache = cache
        self.decisions = Decisions(definitions.codes)
        self._trie = DecisionTrie[Decision]() if cache else None
        inform("graph compiled", graph=graph, rules=len(self.ruleset.rules))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.definitions, self.graph, self.entry, self.cache)

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.definitions, self.graph, self.entry)

    @cached_property
    def fact_paths(self) -> FactPath:
        return FactPath(self.compiled.checks.values())

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self, self.compiled.checks.values(), self.compiled.authorities)

    def node(self, key: str) -> Node:
        """The definition of the node with this state key."""
        return self.compiled_node(key).definition

    def compiled_node(self, key: str) -> CompiledNode:
        name = self.outline.nodes[key].id
        return self.compiled.graphs[key.rpartition(">")[2].removesuffix(f"/{name}")].nodes[name]

    def run(self, states: StateReader) -> Scope:
        return Scope.of(Flow(self.compiled, states), self.entry)

    def decide(self, state: State) -> Decision:
        if self._trie and (known := self._trie.find(state)):
            return known
        decision = self.decision_in(self.run(reader := SingleState(state)))
        if self._trie:
            self._trie.add(
                reader, decision, 1 + len(decision.candidates) + len(decision.diagnostics)
            )
        return decision

    def decide_many(self, states: Sequence[State]) -> list[tuple[str | None, Decision]]:
        """For each state, its revision if the kernel gave one, and its Decision."""
        if not states:
            return []
        scan = self._scanner.scan_states(states)
        decisions = self.decisions.of(self.run(scan.masks), len(states), scan.masks.members)
        return [
            (scan.revisions[row].decode() if scan.understood >> row & 1 else None, decision)
            for row, decision in enumerate(decisions)
        ]

    def trace(self, state: State) -> tuple[Decision, Trace]:
        from agent_graph.evaluator.agent_graphs.tracer import trace_of

        top = self.run(SingleState(state))
        return self.decision_in(top), trace_of(top, state)

    def plan(self, candidate: Candidate, context: RouteContext) -> Plan:
        from agent_graph.evaluator.agent_graphs.planner import Planner

        return Planner(self.definitions, context).plan(candidate)

    def decision_in(self, top: Scope) -> Decision:
        """`top` is the flow of a single state."""
        return self.decisions.of(top, 1, lambda states, decisions: decisions)[0]


def _graph_digest(definitions: Definitions, graph: GraphDefinition) -> str:
    paths = collated(sorted(definitions.files_of(graph)))
    files = [[path, definitions.digests[path]] for path in paths]
    provider = {"id": definitions.id, "version": definitions.version}
    return digest({"provider": provider, "graph": graph.id, "files": files})


_ROLES: dict[str, Role] = {"action": "work", "gate": "gate", "subgraph": "call", "terminal": "end"}


def outline_of(definitions: Definitions, graph_id: str, entry: str) -> Outline:
    outline = Outline()

    def add_frame(name: str, entry: str, caller: str | None) -> None:
        graph = definitions.graphs[name]
        prefix = frame_prefix(caller, name)
        for node in graph.nodes.values():
            key, is_entry = prefix + node.id, node.id == graph.entrypoints.get(entry)
            about = node.kind, _ROLES[node.kind], node.description
            place = Place(graph.document, node.pointer)
            prompt = node.gate.prompt if node.gate else None
            outline.add_node(OutlineNode(key, node.id, *about, caller, is_entry, place, prompt))
            if node.calls:
                add_frame(*node.calls, key)
        for edge in graph.edges:
            ends = (prefix + edge.source, edge.index), prefix + edge.target
            outline.add_edge(OutlineEdge(*ends, _label(edge), edge.repeats))

    add_frame(graph_id, entry, None)
    return outline


def _label(edge: Edge) -> str:
    if edge.repeats:
        return f"repeat on {', '.join(edge.outcomes)}"
    return "" if edge.outcomes == (Outcome.COMPLETED,) else ", ".join(edge.outcomes)
