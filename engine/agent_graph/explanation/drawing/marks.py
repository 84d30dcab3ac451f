"""Marking a picture with where a state stands, or with the counts of a batch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends, taken
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.trace import EdgeKey, Trace
from agent_graph.explanation.drawing.picture import Marks
from agent_graph.records.batch import BatchSummary, Pile
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State
from agent_graph_rulesets.language import Availability, Outcome


class Position(NamedTuple):
    """`outcomes` has every reached node."""

    decision: Decision
    outcomes: dict[str, str]
    taken: set[EdgeKey]
    dead_ends: list[DeadEnd]

    @classmethod
    def of_trace(cls, decision: Decision, trace: Trace) -> "Position":
        outcomes = {key: str(trace.outcome(key)) for key in trace.outcomes}
        return cls(decision, outcomes, trace.taken, trace.dead_ends)


def positions_of(program: AgentGraphProgram, states: Sequence[State]) -> list[Position]:
    """All the states flow at once, which is many times faster than to trace each."""
    reader = MaskReader(program.fact_paths, states)
    top = program.run(reader)
    decisions = program.decisions.of(top, reader.count, reader.members)
    positions = [Position(decision, {}, set(), []) for decision in decisions]
    for scope in top.walk():
        for node, (reached, by_outcome) in scope.frame.outcomes.items():
            key, reached = scope.frame.prefix + node.definition.id, reached & scope.entered
            for outcome, part in by_outcome.items():
                for position in reader.members(reached & part, positions):
                    position.outcomes[key] = outcome
            for edge in node.outgoing + node.repeats:
                edge_key = key, edge.definition.index
                for position in reader.members(reached & taken(scope.frame, edge), positions):
                    position.taken.add(edge_key)
    for end, stopped in dead_ends(top).items():
        for position in reader.members(stopped, positions):
            position.dead_ends.append(end)
    return positions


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
