"""The execution graph as a library type, read from a document or from a `.gtpack` zip file."""

import zipfile
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, os_errors, require_type
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.execution_graphs.model import ExecutionEdge, ExecutionNode, Topology
from agent_graph.evaluator.execution_graphs.validation import validate
from agent_graph.formats.files.document import Document, decode, parse_document, parse_text
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.schemas.execution import EXECUTION_GRAPH
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.providers.definitions.graphs import check_node_count

_NAME = "execution graph"


@dataclass(frozen=True)
class ExecutionGraph:
    """A Greentic execution graph. Reading checks only its schema; `validate` checks the rest."""

    entry: str
    nodes: tuple[ExecutionNode, ...]
    edges: tuple[ExecutionEdge, ...]
    schema_version: int = 1
    _document: Document = field(default=Document(_NAME, None), compare=False, repr=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "ExecutionGraph":
        """Read a document's text."""
        require_type(str | bytes, "text or bytes", text=text)
        if isinstance(text, bytes):
            text = decode(_NAME, text, "parse-failed")
        document = parse_text(_NAME, text.removeprefix("\ufeff"), "parse-failed", is_json=True)
        return read_execution_graph(document)

    @classmethod
    def from_dict(cls, value: Json) -> "ExecutionGraph":
        """Read a parsed document."""
        return read_execution_graph(Document.given(_NAME, value))

    def to_dict(self) -> dict[str, Json]:
        """The document, with defaults filled in and unknown fields left out."""
        return {
            "schemaVersion": self.schema_version,
            "entry": self.entry,
            "nodes": [node.to_dict() for node in self.nodes],
            "edges": [edge.to_dict() for edge in self.edges],
        }

    def to_json(self) -> str:
        """`to_dict`, as indented text."""
        return json_bytes(self.to_dict(), indent=True).decode()

    def node(self, id: str) -> ExecutionNode | None:
        """The first node with this id."""
        return self._topology.node(_id(id))

    def edges_from(self, id: str) -> tuple[ExecutionEdge, ...]:
        """In the order of their declaration."""
        return tuple(self._topology.leaving(_id(id)).values())

    def edges_to(self, id: str) -> tuple[ExecutionEdge, ...]:
        """In the order of their declaration."""
        return tuple(self._topology.entering(_id(id)).values())

    def validate(self, schema_version: int | None = None) -> None:
        """Raise an error with every violation of that version's rules; by default, of its own."""
        version = self.schema_version if schema_version is None else schema_version
        validate(self._topology, self.entry, version, self._document)

    @cached_property
    def _topology(self) -> Topology:
        return Topology(self.nodes, self.edges)


def read_execution_graph(document: Document) -> ExecutionGraph:
    check_node_count(document)
    check_schema(document, EXECUTION_GRAPH)
    value = document.value
    return ExecutionGraph(
        value["entry"],
        tuple(map(ExecutionNode.from_dict, value["nodes"])),
        tuple(ExecutionEdge(e["from"], e["to"], e.get("branch")) for e in value["edges"]),
        value.get("schemaVersion", 1),
        document,
    )


def _id(given: str) -> str:
    require_type(Hashable, "text", id=given)
    return given


_MEMBER = "agent-graph.json"


def read_pack(path: Path) -> Document:
    with os_errors("file-read-failed", f"read {path}"):
        try:
            with zipfile.ZipFile(path) as pack:
                content = _content(pack, path)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            message = f"{path} cannot be read as a zip file, which a .gtpack is: {error}"
            raise AgentGraphError("parse-failed", message) from error
    return parse_document(str(path / _MEMBER), content)


def _content(pack: zipfile.ZipFile, path: Path) -> bytes:
    if _MEMBER not in pack.namelist():
        message = f"{path} holds no execution graph: it has no {_MEMBER} at its top"
        raise AgentGraphError("file-missing", message)
    member = pack.getinfo(_MEMBER)
    if member.file_size > limits.DOCUMENT_BYTES.most:
        raise limits.DOCUMENT_BYTES.exceeded(str(path / _MEMBER))
    # A header can lie about the size, and zipfile bounds what it unpacks only for these two.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{_MEMBER} must be stored or deflated")
    with pack.open(_MEMBER) as file:
        return file.read(member.file_size + 1)
