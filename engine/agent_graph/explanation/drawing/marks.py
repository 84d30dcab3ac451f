"""Marking a picture with where a state stands, or with the counts of a batch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.decision import Candidate
from agent_graph.evaluator.program.outline import Outline
from agent_graph.explanation.drawing.picture import Marks
from agent_graph.explanation.positions import Position
from agent_graph.records.batch import BatchSummary, Pile
from agent_graph_rulesets.words import Availability, Outcome

_TROUBLE = (Outcome.FAILED, Outcome.BLOCKED, Outcome.UNVERIFIED)
_UNFINISHED = (Outcome.PENDING, Outcome.WAITING_USER, Outcome.PARTIAL, Outcome.SKIPPED)


def state_marks(outline: Outline, position: Position, ranked: Sequence[Candidate]) -> Marks:
    nodes = dict.fromkeys(outline.nodes, ("unreached", "not reached"))
    nodes |= {key: _outcome_mark(outcome) for key, outcome in position.outcomes.items()}
    for end in position.dead_ends:
        nodes[end.node] = "trouble", f"{nodes[end.node][1]}, {'stalled' if ranked else 'stuck'}"
    for route in ranked:
        rank = "NEXT" if route is ranked[0] else "offered"
        waits = route.availability is Availability.REQUIRES_USER
        nodes[route.key] = "route", f"{rank}, waits for a user" if waits else rank
    return Marks(nodes, position.taken)


@cache
def _outcome_mark(outcome: str) -> tuple[str, str]:
    tone = "trouble" if outcome in _TROUBLE else "plain" if outcome in _UNFINISHED else "done"
    return tone, str(outcome)


def batch_marks(outline: Outline, summary: BatchSummary) -> Marks:
    if summary.nodes is None or summary.edges is None or list(summary.nodes) != list(outline.nodes):
        raise AgentGraphError("argument-invalid", "this summary has no counts for this Graph")
    stuck, stalled, waiting = map(_by_node, (summary.stuck, summary.stalled, summary.waiting))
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
        tone = "trouble" if stuck[key] or stalled[key] else tone
        nodes[key] = (tone, words) if words else ("unreached", "0 reached")
    taken = {
        edge.key: each.taken
        for edge, each in zip(outline.edges, summary.edges, strict=False)
        if each.taken
    }
    return Marks(nodes, taken, taken)


def _by_node(piles: Iterable[Pile] | None) -> Counter[str]:
    counts = Counter[str]()
    for pile in piles or ():
        counts[pile.node] += pile.count
    return counts
