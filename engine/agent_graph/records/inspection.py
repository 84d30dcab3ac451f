"""The inspection record: what a Provider holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_graph.core.serialisation import Record
from agent_graph.records.words import Effect, ExecutionKind, NodeKind, ResourceKind, Runner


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
