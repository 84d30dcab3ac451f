"""A loaded Provider, as plain data. Nothing here reads a file, so it can be sent to a worker.

Every reference is a normalised path, relative to the Provider's root.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_graph.core.durations import seconds_in
from agent_graph.core.errors import require_type, unknown_name
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.records.definitions import (
    EdgeKind,
    Effect,
    FactCheck,
    Folder,
    Gate,
    NodeKind,
    ResourceKind,
    Runner,
    Runtime,
)
from agent_graph_rulesets.joins import Join
from agent_graph_rulesets.language import Outcome, Resolution

if TYPE_CHECKING:
    from agent_graph.providers.json_schemas.facts import FactsSchema


GraphEntry = tuple[str, str]
"""A Graph's id, and one of its entries."""


@dataclass(frozen=True, slots=True)
class Work:
    """The Actions and Resources that a node puts in its Route."""

    action: str | None = None
    inspection: str | None = None
    resolution: str | None = None
    required: tuple[str, ...] = ()
    recommended: tuple[str, ...] = ()

    @property
    def actions(self) -> list[str]:
        return list(filter(None, (self.action, self.inspection, self.resolution)))


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    index: int
    id: str
    kind: NodeKind
    description: str | None
    reason_code: str | None
    priority: int
    join: Join
    requires: tuple[FactCheck, ...]
    satisfied_by: tuple[FactCheck, ...]
    work: Work
    delegated_work: Work
    gate: Gate | None
    calls: GraphEntry | None
    terminal_outcome: Outcome | None

    @property
    def pointer(self) -> Pointer:
        return "nodes", self.index

    @property
    def is_offerable(self) -> bool:
        return self.kind in ("action", "gate")

    def work_for(self, resolution: Resolution | None) -> Work:
        return self.delegated_work if resolution is Resolution.SESSION_AUTHORITY else self.work


@dataclass(frozen=True, slots=True, eq=False)
class Edge:
    index: int
    source: str
    target: str
    kind: EdgeKind
    outcomes: tuple[Outcome, ...]

    @property
    def repeats(self) -> bool:
        return self.kind == "repeat"

    @property
    def pointer(self) -> Pointer:
        return "edges", self.index


@dataclass(frozen=True, eq=False)
class GraphDefinition:
    id: str
    description: str | None
    path: str
    entrypoints: Mapping[str, str]
    nodes: Mapping[str, Node]
    edges: tuple[Edge, ...]
    document: Document

    @cached_property
    def dependencies(self) -> list[str]:
        """The ids of the Graphs that it calls directly."""
        return sorted({node.calls[0] for node in self.nodes.values() if node.calls})


@dataclass(frozen=True)
class Action:
    id: str
    path: str
    runner: Runner
    effect: Effect
    cwd: Folder
    command: str | None
    runtime: Runtime | None
    entry: str | None
    args: tuple[str, ...]
    handler: str | None
    skill: str | None
    skill_name: str | None
    input_schema: str | None
    output_schema: str | None
    files: frozenset[str]  # every file that it needs, its own included
    document: Document = field(compare=False)

    def script_words(self, root: Path) -> list[str]:
        """For a script: its runtime's program, its entry's absolute path, and its arguments."""
        program = {"python": "python3", "shell": "sh"}.get(self.runtime or "", self.runtime)
        return [str(program), str(root / str(self.entry)), *self.args]

    def working_directory(self, root: Path, workspace: Path) -> Path:
        return root if self.cwd == "provider" else workspace


class HostContract(NamedTuple):
    """The identities of a host materializer's two schemas."""

    input: str
    output: str


@dataclass(frozen=True)
class Resource:
    """A Resource's definition. A static one has `content`, and a dynamic one a `materializer`."""

    id: str
    path: str
    kind: ResourceKind
    media_type: str
    protocol: str
    document: Document = field(compare=False)
    content: str | None = None
    materializer: str | None = None
    input: Json = None
    contract: HostContract | None = None


class NodePolicy(NamedTuple):
    attempts: int | None = None
    then: Outcome = Outcome.FAILED  # its outcome once a Run gives up on it
    keep: bool = False
    evidence_may_change: bool = False
    repeatable: bool = False
    retries: int = 0
    backoff: float = 0  # in seconds, as the deadline is
    deadline: float | None = None
    not_by: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, written: Mapping[str, Json]) -> "NodePolicy":
        return cls(
            attempts=int(written["attempts"]) if "attempts" in written else None,
            then=Outcome(written.get("then", Outcome.FAILED)),
            keep=written.get("keep", False),
            evidence_may_change=written.get("evidenceMayChange", False),
            repeatable=written.get("repeatable", False),
            retries=int(written.get("retries", 0)),
            backoff=seconds_in(written.get("backoff", 0)),
            deadline=seconds_in(written["deadline"]) if "deadline" in written else None,
            not_by=tuple(written.get("notBy", ())),
        )


@dataclass(frozen=True)
class Policy:
    """What `provider.policy.yaml` says. `nodes` are by state key.

    `observed` lists the only evidence that may come from outside. With None, all may.
    """

    nodes: Mapping[str, NodePolicy] = field(default_factory=dict)
    facts: "FactsSchema | None" = None
    observed: frozenset[str] | None = None


@dataclass(frozen=True, eq=False)
class Definitions:
    """A loaded Provider. `actions`, `resources` and the reachable files' `digests` are by path."""

    id: str
    version: str
    manifest: Document
    graphs: Mapping[str, GraphDefinition]
    sizes: Mapping[str, int]  # each Graph's nodes, once its calls are expanded
    actions: Mapping[str, Action]
    resources: Mapping[str, Resource]
    catalog: str | None
    codes: Mapping[str, Mapping[str, str]]
    digests: Mapping[str, str]
    policy: Policy

    @property
    def root(self) -> Path:
        return Path(self.manifest.name).parent

    @cached_property
    def authorities(self) -> set[str]:
        """Every authority that a Gate names."""
        gates = (node.gate for graph in self.graphs.values() for node in graph.nodes.values())
        return {gate.authority for gate in gates if gate and gate.authority}

    def graph(self, name: str) -> GraphDefinition:
        if name not in self.graphs:
            message = f'the Provider {self.id} has no Graph "{name}"'
            raise unknown_name("graph-missing", message, name, self.graphs)
        return self.graphs[name]

    def called_from(self, graph: GraphDefinition) -> list[GraphDefinition]:
        """The Graph and every Graph that it calls, at any depth."""
        ids = reachable([graph.id], lambda caller: self.graphs[caller].dependencies)
        return [self.graphs[each] for each in ids]

    def selected(self, graph: str | None) -> list[GraphDefinition]:
        """The named Graph and those that it calls or, with no name, all of them."""
        require_type(str | None, "text", graph=graph)
        return list(self.graphs.values()) if graph is None else self.called_from(self.graph(graph))

    def files_of(self, graph: GraphDefinition) -> set[str]:
        """The files that a Graph's digest covers."""
        graphs = self.called_from(graph)
        nodes = (node for each in graphs for node in each.nodes.values())
        works = {work for node in nodes for work in (node.work, node.delegated_work)}
        return {each.path for each in graphs}.union(*map(self._brought_in_by, works))

    def _brought_in_by(self, work: Work) -> Iterator[str]:
        actions: list[str | None] = [*work.actions]
        for path in (*work.required, *work.recommended):
            resource = self.resources[path]
            yield from (resource.path, resource.content or resource.path)
            actions.append(resource.materializer)
        for action in filter(None, actions):
            yield from self.actions[action].files
