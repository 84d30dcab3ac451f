"""Where the two kinds of graph meet. Nothing above this interface asks which kind it has."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from agent_graph.core.errors import nearest
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.session.encoding import Ruleset
from agent_graph.evaluator.session.trace import EdgeKey, Place, Trace
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.inspection import Inspection
from agent_graph.records.receipts import Receipts
from agent_graph.records.route import PlannedCommand, RouteAction, RouteGate, RouteResources
from agent_graph.records.state import State

if TYPE_CHECKING:
    from agent_graph.records.findings import Finding
    from agent_graph.records.remedy import Remedy


class RouteContext(NamedTuple):
    """What a Route depends on besides its candidate."""

    revision: str
    workspace: Path
    receipts: Receipts


class Plan(NamedTuple):
    """The parts of a Route that say what to do."""

    action: RouteAction | None = None
    command_plan: tuple[PlannedCommand, ...] = ()
    resources: RouteResources = RouteResources()
    gate: RouteGate | None = None


class OutlineNode(NamedTuple):
    """`role` is `work`, `gate`, `call`, `control` or `end`. `caller` is the key of a `call`."""

    key: str
    id: str
    kind: str
    role: str
    description: str | None
    caller: str | None
    is_entry: bool
    place: Place


class OutlineEdge(NamedTuple):
    key: EdgeKey
    target: str
    label: str
    repeats: bool = False

    @property
    def source(self) -> str:
        return self.key[0]


@dataclass
class Outline:
    """A Graph's nodes and edges by state key, with Subgraph calls expanded."""

    nodes: dict[str, OutlineNode] = field(default_factory=dict)
    edges: list[OutlineEdge] = field(default_factory=list)
    incoming: dict[str, list[OutlineEdge]] = field(default_factory=dict)
    outgoing: dict[str, list[OutlineEdge]] = field(default_factory=dict)

    def add_node(self, node: OutlineNode) -> None:
        self.nodes[node.key], self.incoming[node.key], self.outgoing[node.key] = node, [], []

    def add_edge(self, edge: OutlineEdge) -> None:
        self.edges.append(edge)
        self.incoming[edge.target].append(edge)
        self.outgoing[edge.source].append(edge)

    def callers(self, key: str) -> list[str]:
        """The calling nodes above this one, the nearest first."""
        callers = []
        while caller := self.nodes[key].caller:
            callers.append(key := caller)
        return callers

    def nearest_key(self, wrong: str) -> str | None:
        """A common mistake is to leave out the start of a key."""
        endings = f"/{wrong}", f">{wrong}"
        completed = (key for key in self.nodes if key.endswith(endings))
        return next(completed, None) or nearest(wrong, self.nodes)


class Program(Protocol):
    """One Graph at one entry, compiled to rules."""

    provider: str
    graph: str
    entry: str
    digest: str

    @property
    def compared_values(self) -> Collection[Json] | None:
        """All other text and numbers in facts are alike to it. None if any of them can matter."""

    @property
    def entries(self) -> Mapping[str, str]: ...

    @property
    def ruleset(self) -> Ruleset: ...

    @property
    def outline(self) -> Outline: ...

    def decide(self, state: State) -> Decision: ...

    def trace(self, state: State) -> tuple[Decision, Trace]:
        """Decide, and keep the record of every firing."""

    def plan(self, candidate: Candidate, context: RouteContext) -> Plan: ...

    def remedy(self, state: State, key: str | None) -> "Remedy | None":
        """Changes after which the node is offered or, with no key, the Graph is not stuck."""


class Kind(Protocol):
    """What a manifest loads as. It can be pickled, and reads no file afterwards."""

    @property
    def id(self) -> str: ...

    @property
    def root(self) -> Path: ...

    def inspect(self) -> Inspection: ...

    def compile(self, graph: str | None, entry: str, *, cache: bool) -> Program: ...

    def check(self, graph: str | None) -> Iterable["Finding"]: ...

    def definitions(self, operation: str) -> Definitions:
        """For what only an Agent Graph Provider can do. Any other kind refuses the operation."""
