"""What a picture shows in any language, and how a state or a batch marks it.

Its ids are ours, so no name of a user's can break one.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.outline import Outline, OutlineEdge, OutlineNode
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.trace import EdgeKey, Trace
from agent_graph.records.batch import BatchSummary, Pile
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State
from agent_graph_rulesets.language import SETBACKS, UNDECIDED, Availability, Outcome

if TYPE_CHECKING:
    from agent_graph.records.store import GraphCounts

TONES = {
    "plain": ("#f3f5f9", "#566173"),
    "unreached": ("#ffffff", "#a3adbb"),
    "done": ("#e2f4e7", "#24783f"),
    "route": ("#dfebff", "#1d5fd1"),
    "waiting": ("#fff3d6", "#8a5a00"),
    "trouble": ("#fde6e4", "#b9332a"),
    "more_trouble": ("#fbcbc7", "#b9332a"),
    "most_trouble": ("#f7aba4", "#b9332a"),
}
"""Each tone's fill and outline. A caption always says in words what the tone says in colour."""
_SHADES = "trouble", "more_trouble", "most_trouble"  # by thirds of the most states at any node
UNMARKED = "plain", ""


class Markings(NamedTuple):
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
    """A marked Graph. `nodes` are by state key, and `clusters` by their calling node's id."""

    def __init__(self, title: str, outline: Outline, marks: Markings) -> None:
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


def label(edge: OutlineEdge, marks: Markings) -> str:
    count = f"{marks.counts[edge.key]:,}" if edge.key in marks.counts else ""
    return ": ".join(filter(None, [edge.label, count]))


class Snapshot(NamedTuple):
    """Where a state stands, without the reasons. `outcomes` has every node that is reached."""

    decision: Decision
    outcomes: dict[str, str]
    taken: set[EdgeKey]
    dead_ends: list[DeadEnd]

    @classmethod
    def of_trace(cls, decision: Decision, trace: Trace) -> "Snapshot":
        outcomes = {key: str(trace.outcome(key)) for key in trace.outcomes}
        return cls(decision, outcomes, trace.taken, trace.dead_ends)


def snapshots_of(program: AgentGraphProgram, states: Sequence[State]) -> list[Snapshot]:
    """A Snapshot of each state. One flow for all is many times faster than a trace of each."""
    reader = MaskReader(program.fact_paths, states)
    top = program.run(reader)
    decisions = program.decisions.of(top, reader.count, reader.members)
    snapshots = [Snapshot(decision, {}, set(), []) for decision in decisions]
    for key, outcome, ending in top.outcomes_by_key():
        for snapshot in reader.members(ending, snapshots):
            snapshot.outcomes[key] = outcome
    for edge, taking in top.taken_by_key():
        for snapshot in reader.members(taking, snapshots):
            snapshot.taken.add(edge)
    for end, stopped in dead_ends(top).items():
        for snapshot in reader.members(stopped, snapshots):
            snapshot.dead_ends.append(end)
    return snapshots


_OUTCOME_TONES: dict[str, str] = {
    **dict.fromkeys((*SETBACKS, Outcome.BLOCKED), "trouble"),
    **dict.fromkeys((*UNDECIDED, Outcome.PARTIAL, Outcome.SKIPPED), "plain"),
}


def state_marks(outline: Outline, snapshot: Snapshot, ranked: Sequence[Candidate]) -> Markings:
    nodes = dict.fromkeys(outline.nodes, ("unreached", "not reached"))
    for key, outcome in snapshot.outcomes.items():
        nodes[key] = _OUTCOME_TONES.get(outcome, "done"), str(outcome)
    for end in snapshot.dead_ends:
        nodes[end.node] = "trouble", f"{nodes[end.node][1]}, {'stalled' if ranked else 'stuck'}"
    for route in ranked:
        rank = "NEXT" if route is ranked[0] else "offered"
        waits = route.availability is Availability.REQUIRES_USER
        nodes[route.key] = "route", f"{rank}, waits for a user" if waits else rank
    return Markings(nodes, snapshot.taken)


def batch_marks(outline: Outline, summary: BatchSummary) -> Markings:
    if summary.nodes is None or summary.edges is None or list(summary.nodes) != list(outline.nodes):
        raise AgentGraphError("argument-invalid", "this summary has no counts for this Graph")
    stuck, stalled, waiting = map(_by_node, (summary.stuck, summary.stalled, summary.waiting))
    most_stuck = max(node.stuck for node in summary.nodes.values())
    nodes = {}
    for key, node in summary.nodes.items():
        counts = {
            "reached": node.reached,
            "offered": node.offered,
            "of them waiting": waiting[key],
            "stuck": stuck[key],
            "stalled": stalled[key],
        }
        words = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        tone = "waiting" if waiting[key] else "route" if node.offered else "plain"
        if node.stuck:
            tone = _shade(node.stuck, most_stuck)
        nodes[key] = (tone, words) if words else ("unreached", "0 reached")
    edges = zip(outline.edges, summary.edges, strict=False)
    taken = {edge.key: count.taken for edge, count in edges if count.taken}
    return Markings(nodes, taken, taken)


def store_marks(outline: Outline, counts: "GraphCounts") -> Markings:
    most_stuck = max(counts.stuck.values(), default=0)
    nodes = {}
    for key in outline.nodes:
        by_word = {"offered": counts.offered, "waiting": counts.waiting, "stuck": counts.stuck}
        words = ", ".join(f"{each[key]:,} {word}" for word, each in by_word.items() if key in each)
        tone = "waiting" if key in counts.waiting else "route" if words else "plain"
        nodes[key] = _shade(counts.stuck[key], most_stuck) if key in counts.stuck else tone, words
    return Markings(nodes)


def _shade(stuck: int, most_stuck: int) -> str:
    return _SHADES[(len(_SHADES) * stuck - 1) // most_stuck]


def _by_node(piles: Iterable[Pile] | None) -> Counter[str]:
    counts = Counter[str]()
    for pile in piles or ():
        counts[pile.node] += pile.count
    return counts
