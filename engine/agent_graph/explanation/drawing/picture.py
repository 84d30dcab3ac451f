"""What a picture shows, whatever its format. Its ids are ours, so no name can break one."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from agent_graph.evaluator.outline import Outline, OutlineEdge, OutlineNode
from agent_graph.evaluator.session.trace import EdgeKey

TONES = {
    "plain": ("#f3f5f9", "#566173"),
    "unreached": ("#ffffff", "#a3adbb"),
    "done": ("#e2f4e7", "#24783f"),
    "route": ("#dfebff", "#1d5fd1"),
    "waiting": ("#fff3d6", "#8a5a00"),
    "trouble": ("#fde6e4", "#b9332a"),
}
"""Fill and outline. A caption always says in words what the tone says in colour."""
UNMARKED = "plain", ""


class Marks(NamedTuple):
    """What a state, or a batch, adds to a picture: for each node a tone and some words."""

    nodes: Mapping[str, tuple[str, str]] = {}
    taken: Collection[EdgeKey] = ()
    counts: Mapping[EdgeKey, int] = {}


class PictureNode(NamedTuple):
    id: str
    name: str
    caption: str
    role: str
    tone: str
    description: str | None
    is_entry: bool


class PictureEdge(NamedTuple):
    id: int
    source: str
    target: str
    label: str
    repeats: bool
    taken: bool


class Cluster(NamedTuple):
    """The nodes and edges of the Graph, or of one Subgraph call."""

    nodes: list[PictureNode]
    edges: list[PictureEdge]


class Picture:
    """`nodes` are by state key, and `clusters` by the id of their calling node."""

    def __init__(self, title: str, outline: Outline, marks: Marks) -> None:
        self.title = title
        self.nodes: dict[str, PictureNode] = {}
        self.edges: list[PictureEdge] = []
        self.clusters: dict[str | None, Cluster] = {}
        homes: dict[str, Cluster] = {}
        for key, node in outline.nodes.items():
            tone, words = marks.nodes.get(key, UNMARKED)
            about = node.id, caption(node, words), node.role, tone, node.description, node.is_entry
            drawn = self.nodes[key] = PictureNode(f"n{len(homes)}", *about)
            caller = self.nodes[node.caller].id if node.caller else None
            homes[key] = self.clusters.setdefault(caller, Cluster([], []))
            homes[key].nodes.append(drawn)
        for at, edge in enumerate(outline.edges):
            ends = self.nodes[edge.source].id, self.nodes[edge.target].id
            is_taken = edge.key in marks.taken
            self.edges.append(PictureEdge(at, *ends, label(edge, marks), edge.repeats, is_taken))
            homes[edge.source].edges.append(self.edges[-1])


def caption(node: OutlineNode, words: str) -> str:
    kind = f"{node.kind}, entry" if node.is_entry else node.kind
    return f"{kind}: {words}" if words else kind


def label(edge: OutlineEdge, marks: Marks) -> str:
    count = f"{marks.counts[edge.key]:,}" if edge.key in marks.counts else ""
    return ": ".join(filter(None, [edge.label, count]))
