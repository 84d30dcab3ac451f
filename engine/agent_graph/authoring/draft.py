"""A Graph that is being imported into a Provider."""

import logging
import os
from pathlib import Path

from agent_graph.api.loading import load, read_manifest
from agent_graph.authoring.changeset import Changeset
from agent_graph.authoring.editing import with_added
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import log
from agent_graph.core.serialisation import Json
from agent_graph.core.text import printable
from agent_graph.formats.files.document import Document, read_bytes, read_document
from agent_graph.formats.files.paths import PathLike, absolute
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
        self._left_out: list[tuple[str, str]] = []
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

    def leave_out(self, what: str, why: str) -> None:
        """Name, in the report and in a warning, something that the import does not keep."""
        self._left_out.append((what, why))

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
            codes = self._added(read_document(root / catalog), "codes", self._new_codes())
            self.changes.overwrite(root / catalog, codes)
        listed = self._added(self._definitions.manifest, "graphs", [self._path])
        self.changes.overwrite(root / _REPORT, self._report(origin, to_review))
        self.changes.overwrite(self._manifest, listed)  # last, so a kill leaves a valid Provider
        self.changes.commit(lambda: load(self._manifest))
        for what, why in self._left_out:
            log(logging.WARNING, "left out of the import", what=what, why=why)
        return root / self._path

    def _added(self, document: Document, field: str, items: list[Json]) -> bytes:
        return with_added(document, field, items, self.leave_out).encode()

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
            *(f"Left out {what}: {why}." for what, why in self._left_out),
            *to_review,
            "Say in the Code Catalog, or in each node's description, why its Route is offered.",
            "Put each step with an external effect behind a Gate.",
            "Add test cases: `agent-graph test --generate tests` writes a first set.",
        ]
        points = "".join(f"- {printable(point)}\n" for point in to_review)
        return earlier + f"\n\n## `{self._path}`, from {origin}\n\n{points}".encode()
