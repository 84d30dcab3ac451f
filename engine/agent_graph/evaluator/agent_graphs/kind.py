"""An Agent Graph Provider, as one of the two kinds."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.providers.definitions.inspection import inspect_definitions
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.inspection import Inspection

if TYPE_CHECKING:
    from agent_graph.records.findings import Finding


@dataclass(frozen=True)
class AgentGraphKind:
    loaded: Definitions

    @property
    def id(self) -> str:
        return self.loaded.id

    @property
    def root(self) -> Path:
        return self.loaded.root

    def inspect(self) -> Inspection:
        return inspect_definitions(self.loaded)

    def compile(self, graph: str | None, entry: str, *, cache: bool) -> AgentGraphProgram:
        if graph is None:
            message = f"say which Graph: {', '.join(self.loaded.graphs)}"
            raise AgentGraphError("graph-selection-missing", message)
        return AgentGraphProgram(self.loaded, self.loaded.graph(graph), entry, cache=cache)

    def check(self, graph: str | None) -> Iterable["Finding"]:
        from agent_graph.analysis.check import check_definitions

        return check_definitions(self.loaded, graph)

    def definitions(self, operation: str) -> Definitions:
        return self.loaded
