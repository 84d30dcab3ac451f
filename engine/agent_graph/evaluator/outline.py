"""The nodes and edges of either kind of graph, as explanations and pictures need them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agent_graph.core.errors import nearest
from agent_graph.core.lazy import cached_property
from agent_graph.core.walks import reachable
from agent_graph.evaluator.session.trace import EdgeKey, Place

Role = Literal["work", "gate", "call", "control", "end"]


class OutlineNode(NamedTuple):
    """A node under one call path. `caller` is the key of the Subgraph call that it is inside."""

    key: str
    id: str
    kind: str
    role: Role
    description: str | None
    caller: str | None
    is_entry: bool
    place: Place
    prompt: str | None = None

    @property
    def is_offerable(self) -> bool:
        return self.role in ("work", "gate")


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

    @property
    def offerable(self) -> list[str]:
        """The keys of the nodes that can be a Route, and so can have an outcome recorded."""
        return [key for key, node in self.nodes.items() if node.is_offerable]

    @cached_property
    def leads_to_a_terminal(self) -> bool:
        """Whether edges lead from the entry to a terminal of its own Graph."""
        nodes = self.from_entry().nodes.values()
        return any(node.role == "end" and not node.caller for node in nodes)

    def from_entry(self) -> "Outline":
        """The part that edges and calls lead to from the entry or, with no entry, the whole."""
        entries = {node.caller: key for key, node in self.nodes.items() if node.is_entry}
        if None not in entries:
            return self

        def onward(key: str) -> list[str]:
            called = [entries[key]] if key in entries else []
            return called + [edge.target for edge in self.outgoing[key]]

        part, kept = Outline(), reachable([entries[None]], onward)
        for node in (node for key, node in self.nodes.items() if key in kept):
            part.add_node(node)
        for edge in (edge for edge in self.edges if edge.source in kept):
            part.add_edge(edge)
        return part

    def callers(self, key: str) -> list[str]:
        """The calling nodes above this one, the nearest first."""
        callers = []
        while caller := self.nodes[key].caller:
            callers.append(key := caller)
        return callers

    def nearest_key(self, wrong: str) -> str | None:
        """The key that was probably meant. A common mistake is to leave out the start of a key."""
        endings = f"/{wrong}", f">{wrong}"
        completed = (key for key in self.nodes if key.endswith(endings))
        return next(completed, None) or nearest(wrong, self.nodes)
