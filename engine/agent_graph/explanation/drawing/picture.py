"""What a picture shows, whatever its format. Its ids are ours, so no name can break one."""

from collections.abc import Sequence
from typing import NamedTuple

from agent_graph.evaluator.program.decision import Candidate
from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.outline import OutlineNode
from agent_graph.evaluator.session.trace import Trace
from agent_graph_rulesets.words import Availability, Outcome

TONES = {
    "plain": ("#f3f5f9", "#566173"),
    "unreached": ("#ffffff", "#a3adbb"),
    "done": ("#e2f4e7", "#24783f"),
    "route": ("#dfebff", "#1d5fd1"),
    "trouble": ("#fde6e4", "#b9332a"),
}
"""Fill and outline. A caption always says in words what the tone says in colour."""

_TROUBLE = (Outcome.FAILED, Outcome.BLOCKED, Outcome.UNVERIFIED)
_UNFINISHED = (Outcome.PENDING, Outcome.WAITING_USER, Outcome.PARTIAL, Outcome.SKIPPED)


class PictureNode(NamedTuple):
    id: str
    name: str
    caption: str
    role: str
    tone: str
    description: str | None
    is_entry: bool


class PictureEdge(NamedTuple):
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

    def __init__(
        self, program: Program, trace: Trace | None = None, ranked: Sequence[Candidate] = ()
    ) -> None:
        self.title = program.graph
        self._trace = trace
        self._routes = {candidate.key: candidate for candidate in ranked}
        self._primary = ranked[0] if ranked else None
        self.nodes: dict[str, PictureNode] = {}
        self.clusters: dict[str | None, Cluster] = {}
        homes: dict[str, Cluster] = {}
        for key, node in program.outline.nodes.items():
            tone, caption = self._mark(node)
            drawn = self.nodes[key] = PictureNode(
                f"n{len(homes)}", node.id, caption, node.role, tone, node.description, node.is_entry
            )
            caller = self.nodes[node.caller].id if node.caller else None
            homes[key] = self.clusters.setdefault(caller, Cluster([], []))
            homes[key].nodes.append(drawn)
        for edge in program.outline.edges:
            ends = self.nodes[edge.source].id, self.nodes[edge.target].id
            taken = trace is not None and edge.key in trace.taken
            homes[edge.source].edges.append(PictureEdge(*ends, edge.label, edge.repeats, taken))

    def _mark(self, node: OutlineNode) -> tuple[str, str]:
        kind = f"{node.kind}, entry" if node.is_entry else node.kind
        if self._trace is None:
            return "plain", kind
        if route := self._routes.get(node.key):
            rank = "NEXT" if route is self._primary else "offered"
            waits = route.availability is Availability.REQUIRES_USER
            return "route", f"{kind}: {rank}{', waits for a user' if waits else ''}"
        if not (outcome := self._trace.outcome(node.key)):
            return "unreached", f"{kind}: not reached"
        tone = "trouble" if outcome in _TROUBLE else "plain" if outcome in _UNFINISHED else "done"
        return tone, f"{kind}: {outcome}"
