"""An execution graph, ready to evaluate."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.execution_graphs.ledger import Ledger, LedgerWarnings
from agent_graph.evaluator.execution_graphs.model import Topology
from agent_graph.evaluator.execution_graphs.replay import (
    ONLY_ENTRY,
    CompiledExecution,
    Replay,
    decision_table,
)
from agent_graph.evaluator.outline import Outline, OutlineEdge, OutlineNode, Role
from agent_graph.evaluator.program import Candidate, Decision, Plan, RouteContext
from agent_graph.evaluator.session.decider import Decider
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph.evaluator.session.trace import Place, Trace
from agent_graph.formats.files.document import Document
from agent_graph.formats.identity.canonical import digest
from agent_graph.records.route import PlannedCommand, RouteAction, RouteGate, RouteResources
from agent_graph.records.state import State
from agent_graph_rulesets.execution import ReplayTable

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("agent", "tool", "supervisor"), "work"),
    **dict.fromkeys(("router", "parallel", "join"), "control"),
    "approval": "gate",
    "respond": "end",
}


class ExecutionProgram:
    def __init__(self, name: str, entry: str, topology: Topology, document: Document) -> None:
        self.provider = self.graph = name
        self.entry = entry
        self.digest = digest(document.value)
        self.cache = False  # a Decision quotes its own ledger, so it cannot be reused
        self.root = Path(document.name).parent
        self.size = len(topology.nodes)
        self.entries: Mapping[str, str] = {ONLY_ENTRY: document.value["entry"]}
        self.ruleset = Ruleset([*map(decision_table, topology.nodes), ReplayTable()])
        session = Session(self.ruleset)
        deciders = {table: Decider(session, table) for table in self.ruleset.tables}
        self._compiled = CompiledExecution(name, topology, document, deciders)
        self._warnings = LedgerWarnings(topology)

    def __reduce__(self) -> tuple[Any, ...]:
        name, topology, document, _ = self._compiled
        return type(self), (name, self.entry, topology, document)

    @cached_property
    def outline(self) -> Outline:
        outline, (name, topology, document, _) = Outline(), self._compiled
        for position, node in enumerate(topology.nodes):
            description = node.fields.get("title") or node.fields.get("toolName")
            about = node.id, node.kind, _ROLES[node.kind], description
            is_entry = node.id == self.entries.get(self.entry)
            place = Place(document, ("nodes", position))
            outline.add_node(OutlineNode(f"{name}/{node.id}", *about, None, is_entry, place))
        for position, edge in enumerate(topology.edges):
            ends = (f"{name}/{edge.source}", position), f"{name}/{edge.target}"
            loops = edge.branch == "loop" and topology.kind(edge.source) == "router"
            outline.add_edge(OutlineEdge(*ends, edge.branch or "", loops))
        return outline

    def decide(self, state: State) -> Decision:
        return self._replay(state, None)

    def trace(self, state: State) -> tuple[Decision, Trace]:
        trace = Trace()
        return self._replay(state, trace), trace

    def plan(self, candidate: Candidate, context: RouteContext) -> Plan:
        node = self._compiled.topology.node(candidate.node)
        assert node
        if candidate.resolution:
            gate = RouteGate(node.id, node.fields["title"], None, None, candidate.resolution)
            return Plan(RouteResources(), gate=gate)
        call = PlannedCommand(None, node.kind, "external", "workspace", context.workspace)
        return Plan(RouteResources(), RouteAction(node.id, "host", "external", node.kind), (call,))

    def _replay(self, state: State, trace: Trace | None) -> Decision:
        self._warnings.notice(state)
        return Replay(self._compiled, Ledger(state), trace).run(self.entry)
