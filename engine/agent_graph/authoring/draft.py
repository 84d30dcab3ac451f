"""Importing a Graph into a Provider, whose own files keep their layout and comments."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from agent_graph.api.loading import load, read_manifest
from agent_graph.authoring.changeset import Changeset
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.core.text import printable
from agent_graph.formats.files.document import Document, read_bytes, read_document
from agent_graph.formats.files.json_text import json_file
from agent_graph.formats.files.marks import TextError
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.yaml_reader import parse_yaml
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.providers.definitions.loader import load_definitions

_REPORT = "IMPORT_REPORT.md"


class Draft:
    """A Graph to import. Add its steps and edges, then `commit`; until then nothing is written."""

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
        """Write the Graph, with its first step as the entry, and return the path of its file."""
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
            warn("left out of the import", what=what, why=why)
        return root / self._path

    def _added(self, document: Document, field: str, items: list[Json]) -> bytes:
        return with_added(document, field, items, self.leave_out).encode()

    def _new_codes(self) -> list[Json]:
        summaries = {
            node["reasonCode"]: f"{node['id']} is still to be done." for node in self._nodes
        }
        return [
            {"code": code, "kind": "route-reason", "summary": summary[:160]}
            for code, summary in summaries.items()
            if code not in self._definitions.codes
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


def with_added(
    document: Document, field: str, added: Json, leave_out: Callable[[str, str], None]
) -> str:
    """The document's text, with more items in a list, or entries in a map, at its top level."""
    before = document.value.get(field)
    if isinstance(added, list):
        wanted = {**document.value, field: before + added}
    else:
        wanted = {**document.value, field: (before if isinstance(before, dict) else {}) | added}
    if document.is_json:
        return json_file(wanted).decode()
    with suppress(AgentGraphError, TextError, yaml.YAMLError, StopIteration):
        edited = _edited(document, field, added)
        if parse_yaml(edited, document.name) == wanted:
            return edited
    leave_out(
        f"the comments and layout of {Path(document.name).name}",
        f"its {field} could not be edited in place, so its YAML was written anew from its values",
    )
    return ("---\n" if document.text.startswith("---") else "") + yaml_text(wanted)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _edited(document: Document, field: str, added: Json) -> str:
    text, before = document.text, document.value.get(field)
    if field not in document.value:
        return _extended(text, _node_at(text), {field: added})
    if type(before) is not type(added):
        top, node = _node_at(text), _node_at(text, field)
        if node.value == "" and not (node.style or top.flow_style):  # a key with nothing after it
            return _with_lines(text, node, added, top.start_mark.column + 2)
        return _replaced(text, node, added)
    if isinstance(added, dict):
        for name in added:
            if name in before and before[name] != added[name]:
                text = _replaced(text, _node_at(text, field, name), added[name])
        added = {name: value for name, value in added.items() if name not in before}
    return _extended(text, _node_at(text, field), added) if added else text


def _node_at(text: str, *keys: str) -> Any:
    # PyYAML would break lines at these, as YAML 1.1 does.
    node: Any = yaml.compose(re.sub("[\x85\u2028\u2029]", "_", text), yaml.CBaseLoader)
    for name in keys:
        node = next(value for key, value in node.value if key.value == name)
    return node


def _replaced(text: str, node: Any, value: Json) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    end = start + len(text[start:end].rstrip())  # a block takes in the line breaks after it
    return text[:start] + (" " if start == end else "") + _flow_style(value) + text[end:]


def _extended(text: str, collection: Any, added: Json) -> str:
    if collection.flow_style:
        written = _flow_style(added)[1:-1]
        if not collection.value:
            end = collection.end_mark.index - 1
            return text[:end] + written + text[end:]
        end = _last_of(collection).end_mark.index
        return f"{text[:end]}, {written}{text[end:]}"
    last = collection
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = _last_of(last)
    first = collection.value[0][0] if isinstance(collection, yaml.MappingNode) else collection
    return _with_lines(text, last, added, first.start_mark.column)


def _with_lines(text: str, after: Any, added: Json, column: int) -> str:
    newline, indent = newline_of(text), " " * column
    lines = "".join(indent + line + newline for line in yaml_text(added).splitlines())
    cut = text.find("\n", after.end_mark.index - 1) + 1
    return text[:cut] + lines + text[cut:] if cut else text + newline + lines


def _last_of(collection: Any) -> Any:
    last = collection.value[-1]
    return last[1] if isinstance(collection, yaml.MappingNode) else last


def _flow_style(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
