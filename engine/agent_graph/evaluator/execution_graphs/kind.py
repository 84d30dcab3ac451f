"""An execution graph, as one of the two kinds."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.execution_graphs.graph import read_execution_graph
from agent_graph.evaluator.execution_graphs.model import WORK_KINDS
from agent_graph.evaluator.execution_graphs.program import ExecutionProgram
from agent_graph.evaluator.execution_graphs.replay import ONLY_ENTRY
from agent_graph.evaluator.execution_graphs.warnings import runtime_lints
from agent_graph.formats.files.document import Document
from agent_graph.records.findings import Finding
from agent_graph.records.inspection import (
    Counts,
    GraphSummary,
    Inspection,
    NodeSummary,
    ProviderSummary,
)


class ExecutionKind:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._graph = read_execution_graph(document)
        self._graph.validate()
        self._topology = self._graph._topology
        self.id = Path(document.name).stem
        self.root = Path(document.name).parent

    def inspect(self) -> Inspection:
        graph, path = self._graph, Path(self._document.name)
        nodes = tuple(
            NodeSummary(n.id, n.kind, None, f"route.{n.kind}" if n.kind in WORK_KINDS else None)
            for n in graph.nodes
        )
        return Inspection(
            ProviderSummary(self.id, str(graph.schema_version), path),
            Counts(graphs=1, nodes=len(graph.nodes), edges=len(graph.edges)),
            (GraphSummary(self.id, None, path.name, {ONLY_ENTRY: graph.entry}, nodes),),
        )

    def compile(self, graph: str | None, entry: str, *, cache: bool) -> ExecutionProgram:
        self._select(graph)
        return ExecutionProgram(self.id, entry, self._topology, self._document)

    def check(self, graph: str | None) -> Iterator[Finding]:
        self._select(graph)
        for code, node, message, edge in runtime_lints(self._topology, self._graph.entry):
            at = ("nodes", self._topology.positions[node]) if edge is None else ("edges", edge)
            yield Finding(code, "warning", f"{self.id}/{node}", message, self._document.source(at))

    def definitions(self, operation: str) -> NoReturn:
        message = f"{self._document.name} is an execution graph; {operation} needs a Provider"
        raise AgentGraphError("operation-unsupported", message)

    def _select(self, graph: str | None) -> None:
        if graph not in (None, self.id):
            message = f'{self._document.name} holds only the graph "{self.id}", not "{graph}"'
            raise AgentGraphError("graph-missing", message)
