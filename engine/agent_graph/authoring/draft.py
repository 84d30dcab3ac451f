"""A Graph that is being imported into a Provider."""

import os
from pathlib import Path

from agent_graph.api.loading import load, read_manifest
from agent_graph.authoring.changeset import Changeset
from agent_graph.authoring.editing import with_appended
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import PathLike, absolute, read_bytes, read_document
from agent_graph.providers.definitions.loader import load_definitions

_REPORT = "IMPORT_REPORT.md"


class Draft:
    """Add its steps and edges, then `commit`. Until then the Provider is not touched."""

    def __init__(self, into: PathLike, graph: str) -> None:
        self.id = graph
        self.changes = Changeset(absolute(into), "import-target-exists")
        self._manifest = self.changes.root / "provider.yaml"
        self._definitions = load_definitions(read_manifest(self._manifest))
        self._path = f"graphs/{graph}.yaml"
        self._nodes: list[dict[str, Json]] = []
        self._edges: list[dict[str, Json]] = []
        self.changes.reserve(self._path)
        if graph in self._definitions.graphs:
            message = f'the Provider already has a Graph "{graph}"; import under another id'
            raise AgentGraphError("import-target-exists", message)

    def add_step(
        self, node: str, description: str, file_name: str, action: dict[str, Json]
    ) -> None:
        path = f"actions/{file_name}.yaml"
        self.changes.create_yaml(path, {"schema": "agent-graph.action.v1", **action})
        about = {"description": description, "reasonCode": f"route.{self.id}.{node}"}
        self._nodes.append({"id": node, "kind": "action", **about, "action": path})

    def add_edge(self, source: str, target: str) -> None:
        self._edges.append({"from": source, "to": target})

    def commit(self, origin: str, to_review: list[str]) -> Path:
        """The first step is the entry. Returns the path of the Graph's file."""
        root, terminal = self.changes.root, {"kind": "terminal", "terminalOutcome": "completed"}
        graph = {
            "schema": "agent-graph.graph.v1",
            "id": self.id,
            "entrypoints": {"default": self._nodes[0]["id"]},
            "nodes": [*self._nodes, {"id": "done", **terminal}],
            "edges": self._edges,
        }
        self.changes.create_yaml(self._path, graph)
        if catalog := self._definitions.catalog:
            codes = with_appended(read_document(root / catalog), "codes", self._new_codes())
            self.changes.overwrite(root / catalog, codes)
        self.changes.overwrite(root / _REPORT, self._report(origin, to_review))
        listed = with_appended(self._definitions.manifest, "graphs", [self._path])
        self.changes.overwrite(self._manifest, listed)  # last, so a kill leaves a valid Provider
        self.changes.commit(lambda: load(self._manifest))
        return root / self._path

    def _new_codes(self) -> list[Json]:
        return [
            {
                "code": code,
                "kind": "route-reason",
                "summary": f"{node['id']} is not done yet."[:160],
            }
            for node in self._nodes
            if (code := node["reasonCode"]) not in self._definitions.codes
        ]

    def _report(self, origin: str, to_review: list[str]) -> bytes:
        file = self.changes.root / _REPORT
        earlier = read_bytes(file).rstrip() if os.path.exists(file) else b"# Imports to review"
        to_review = [
            *to_review,
            "Say in the Code Catalog, or in each node's description, why its Route is offered.",
            "Put each step with an external effect behind a Gate.",
            "Add test cases: `agent-graph test --generate tests` writes a first set.",
        ]
        points = "".join(f"- {point}\n" for point in to_review)
        return earlier + f"\n\n## `{self._path}`, from {origin}\n\n{points}".encode()
