"""An execution graph in the place of a Provider."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NoReturn

from agent_graph.api.graph import unsupported
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, texts_in
from agent_graph.core.limits import DEFAULT_SECONDS
from agent_graph.evaluator.execution_graphs.findings import findings_of
from agent_graph.evaluator.execution_graphs.graph import read_execution_graph
from agent_graph.evaluator.execution_graphs.model import WORK_KINDS
from agent_graph.evaluator.execution_graphs.program import ExecutionProgram
from agent_graph.evaluator.execution_graphs.replay import ONLY_ENTRY
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.document import Document
from agent_graph.records.definitions import FactCheck
from agent_graph.records.findings import CheckReport
from agent_graph.records.inspection import (
    Counts,
    GraphSummary,
    Inspection,
    NodeSummary,
    ProviderSummary,
)
from agent_graph_rulesets.checks import Operator


class ExecutionProvider(Provider):
    """A Provider with one execution graph, named after its file, and no other definitions."""

    def __init__(self, document: Document, manifest: Path) -> None:
        self._document = document
        self._graph = read_execution_graph(document)
        self._graph.validate()
        self._graphs = {}
        self.id = manifest.stem
        self.version = str(self._graph.schema_version)
        self.manifest = manifest

    def inspect(self) -> Inspection:
        graph = self._graph
        nodes = tuple(
            NodeSummary(n.id, n.kind, None, f"route.{n.kind}" if n.kind in WORK_KINDS else None)
            for n in graph.nodes
        )
        return Inspection(
            ProviderSummary(self.id, self.version, self.manifest),
            Counts(graphs=1, nodes=len(graph.nodes), edges=len(graph.edges)),
            (GraphSummary(self.id, None, self.manifest.name, {ONLY_ENTRY: graph.entry}, nodes),),
        )

    def fact_paths(self, graph: str | None = None) -> Mapping[str, tuple[FactCheck, ...]]:
        self._select(graph)
        paths = sorted(f"visits.{node.id}" for node in self._graph.nodes if node.kind in WORK_KINDS)
        return {path: (FactCheck(path, Operator.EXISTS, True),) for path in paths}

    def check(
        self,
        graph: str | None = None,
        *,
        release: bool = False,
        budget: float = DEFAULT_SECONDS,
        allow: Iterable[str] = (),
    ) -> CheckReport:
        if release:
            raise unsupported(str(self.manifest), "the release check")
        self._select(graph)
        findings = findings_of(self.id, self._graph._topology, self._document)
        return CheckReport(tuple(findings)).allowing(*texts_in("a list of codes", allow=allow))

    def _definitions_for(self, operation: str) -> NoReturn:
        raise unsupported(str(self.manifest), operation)

    def _compile(self, graph: str | None, entry: str, cache: bool) -> Program:
        self._select(graph)
        return ExecutionProgram(self.id, entry, self._graph._topology, self._document)

    def _select(self, graph: str | None) -> None:
        if graph not in (None, self.id):
            message = f'{self._document.name} holds only the graph "{self.id}", not "{graph}"'
            raise AgentGraphError("graph-missing", message)
