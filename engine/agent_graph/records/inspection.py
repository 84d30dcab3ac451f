"""What a Provider holds: its inspection, its definitions for a host to read, and its bundle.

Files are named from the Provider's root.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_graph.core.serialisation import Record
from agent_graph.records.definitions import (
    EdgeKind,
    Effect,
    ExecutionKind,
    FactCheck,
    Folder,
    Gate,
    NodeKind,
    ResourceKind,
    Runner,
    Runtime,
)
from agent_graph_rulesets.joins import Join
from agent_graph_rulesets.language import Outcome


@dataclass(frozen=True)
class ProviderSummary(Record):
    """Which Provider was inspected."""

    id: str
    version: str
    manifest: Path


@dataclass(frozen=True)
class Counts(Record):
    """How many definitions of each kind a Provider reaches."""

    graphs: int
    nodes: int
    edges: int
    actions: int = 0
    resources: int = 0
    codes: int = 0


@dataclass(frozen=True)
class NodeSummary(Record):
    """A node, as `inspect` lists it."""

    id: str
    kind: NodeKind | ExecutionKind
    description: str | None = None
    reason_code: str | None = None
    priority: int = 0


@dataclass(frozen=True)
class GraphSummary(Record):
    """A Graph, as `inspect` lists it. `dependencies` are the Graphs that it calls."""

    id: str
    description: str | None
    path: str
    entrypoints: Mapping[str, str]
    nodes: tuple[NodeSummary, ...]
    dependencies: tuple[str, ...] = ()


@dataclass(frozen=True)
class ActionSummary(Record):
    """An Action, as `inspect` lists it."""

    id: str
    runner: Runner
    effect: Effect
    path: str


@dataclass(frozen=True)
class ResourceSummary(Record):
    """A Resource, as `inspect` lists it. A `dynamic` one has a materializer."""

    id: str
    kind: ResourceKind
    dynamic: bool
    path: str


@dataclass(frozen=True)
class Inspection(Record):
    """What `Provider.inspect` returns. `codes` are the Code Catalog's entries, as written."""

    SCHEMA = "agent-graph.inspect.v1"

    provider: ProviderSummary
    counts: Counts
    graphs: tuple[GraphSummary, ...]
    actions: tuple[ActionSummary, ...] = ()
    resources: tuple[ResourceSummary, ...] = ()
    codes: tuple[Mapping[str, str], ...] = ()


@dataclass(frozen=True)
class ActionView(ActionSummary):
    """An Action's whole definition. Its `runner` says which of the optional fields it has."""

    cwd: Folder
    command: str | None
    handler: str | None
    runtime: Runtime | None
    entry: str | None
    args: tuple[str, ...]
    skill: str | None


@dataclass(frozen=True, kw_only=True)
class NodeView(NodeSummary):
    """A node's definition. `actions` are the Actions' ids, and `calls` is a Graph and an entry."""

    kind: NodeKind
    join: Join
    requires_facts: tuple[FactCheck, ...]
    satisfied_by: tuple[FactCheck, ...]
    actions: tuple[str, ...]
    gate: Gate | None
    calls: tuple[str, str] | None
    terminal_outcome: Outcome | None


@dataclass(frozen=True)
class EdgeView(Record):
    """An edge, by the ids of its nodes. It matches when its source has one of the `outcomes`."""

    source: str
    target: str
    kind: EdgeKind
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class GraphView(Record):
    """A Graph's definition, with its nodes by id."""

    id: str
    description: str | None
    path: str
    entrypoints: Mapping[str, str]
    nodes: Mapping[str, NodeView]
    edges: tuple[EdgeView, ...]


Items = tuple[Mapping[str, str], ...]


@dataclass(frozen=True)
class Bundle(Record):
    """What a bundle's `manifest.json` says: every file, with its digest."""

    SCHEMA = "agent-graph.bundle.v1"

    provider: Mapping[str, str]
    provider_manifest: str
    graphs: Items
    actions: Items
    resources: Items
    schemas: Items
    files: Items
    graph_dependencies: Mapping[str, list[str]]
    digest: str = ""
