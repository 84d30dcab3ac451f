"""The nodes and edges of an execution graph, and the branches of its parallels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_none
from agent_graph.core.walks import reachable
from agent_graph.formats.schemas.execution import NODES
from agent_graph.records.definitions import ExecutionKind

WORK_KINDS = ("agent", "tool", "supervisor", "approval")

_DEFAULTS: dict[str, Json] = {"tools": [], "maxIterations": 4, "mode": "always"}


@dataclass(frozen=True)
class ExecutionNode:
    """A node of an execution graph. `fields` have their JSON names, and defaults filled in."""

    id: str
    kind: ExecutionKind
    fields: Mapping[str, Json]

    @classmethod
    def from_dict(cls, written: Json) -> "ExecutionNode":
        """Read a node as a document has it."""
        has_id = isinstance(written, Mapping) and "id" in written
        if not (has_id and str(written.get("kind")) in NODES):
            message = f"a node is a map with an id, and a kind that is one of {', '.join(NODES)}"
            raise AgentGraphError("schema-invalid", message)
        known = NODES[written["kind"]]["schema"]
        fields: dict[str, Json] = {
            name: list(value) if isinstance(value, list) else value
            for name, value in (_DEFAULTS | without_none(written)).items()
            if name in known
        }
        return cls(fields.pop("id"), fields.pop("kind"), fields)

    def to_dict(self) -> dict[str, Json]:
        """As a document has it."""
        return {"id": self.id, "kind": self.kind, **self.fields}


@dataclass(frozen=True)
class ExecutionEdge:
    """An edge of an execution graph. `source` and `target` are the document's `from` and `to`."""

    source: str
    target: str
    branch: str | None = None

    def to_dict(self) -> dict[str, Json]:
        """As a document has it."""
        label = {} if self.branch is None else {"branch": self.branch}
        return {"from": self.source, "to": self.target, **label}


class Topology:
    """Nodes by id and edges by their ends, each with its position in the document."""

    def __init__(self, nodes: Sequence[ExecutionNode], edges: Sequence[ExecutionEdge]) -> None:
        self.nodes = nodes
        self.edges = edges
        self.positions: dict[str, int] = {}  # a repeated id names its first node
        self._leaving: dict[str, dict[int, ExecutionEdge]] = {}
        self._entering: dict[str, dict[int, ExecutionEdge]] = {}
        for position, node in enumerate(nodes):
            self.positions.setdefault(node.id, position)
        for position, edge in enumerate(edges):
            self._leaving.setdefault(edge.source, {})[position] = edge
            self._entering.setdefault(edge.target, {})[position] = edge

    def node(self, name: str) -> ExecutionNode | None:
        return self.nodes[self.positions[name]] if name in self.positions else None

    def kind(self, name: str) -> str | None:
        return self.nodes[self.positions[name]].kind if name in self.positions else None

    def leaving(self, name: str) -> Mapping[int, ExecutionEdge]:
        return self._leaving.get(name, {})

    def entering(self, name: str) -> Mapping[int, ExecutionEdge]:
        return self._entering.get(name, {})

    def successors(self, name: str) -> list[str]:
        return [edge.target for edge in self.leaving(name).values()]

    def labels(self, name: str) -> list[str | None]:
        return [edge.branch for edge in self.leaving(name).values()]


MOST_EDGES = 127


class Branch(NamedTuple):
    """A parallel's branch: its nodes up to any join, the joins that end it, and its edge count."""

    nodes: list[str]
    joins: list[str]
    edges: int


def branch_from(topology: Topology, start: str) -> Branch:
    """A branch with too many edges is not explored to its end, which keeps validation linear."""
    edges = 0

    def onward(name: str) -> list[str]:
        nonlocal edges
        if topology.kind(name) == "join" or edges > MOST_EDGES:
            return []
        edges += len(topology.leaving(name))
        return topology.successors(name) if edges <= MOST_EDGES else []

    found = reachable([start], onward)
    joins = [name for name in found if topology.kind(name) == "join"]
    return Branch([name for name in found if name not in joins], joins, edges)
