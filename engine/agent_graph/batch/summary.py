"""From the counts of a whole batch to its summary."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from agent_graph.batch.counts import Census, ChunkResult
from agent_graph.batch.job import Job
from agent_graph.batch.lines import line_state, parse_line
from agent_graph.batch.piles import Piles, Tally, add_tallies
from agent_graph.core.collector import collector_paused
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.outline import Outline
from agent_graph.records.batch import (
    BatchSummary,
    EdgeCount,
    FoundValue,
    GroupSummary,
    NodeCounts,
    Pile,
    Stuck,
)
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.language import Outcome

_MOST_FOUND = 5
AnyPile = TypeVar("AnyPile", bound=Pile)


@collector_paused()
def summarise(job: Job, totals: ChunkResult) -> BatchSummary:
    summary = BatchSummary(
        states=totals.by_status.total(),
        errors=totals.by_error.total(),
        by_status=_largest_first(totals.by_status),
        by_node=_largest_first(totals.by_node),
        by_diagnostic=_largest_first(totals.by_diagnostic),
        by_error=_largest_first(totals.by_error),
        first_errors=totals.first_errors,
    )
    if not job.counts:
        return summary
    census = totals.census
    edges = job.program.outline.edges
    whole = _group_summary(job, census, None, census.piles)
    groups = (_group_summary(job, census, json.loads(k), each) for k, each in census.groups.items())
    return replace(
        summary,
        nodes=_node_counts(job.program.outline, census),
        edges=tuple(EdgeCount(edge.source, edge.target, census.taken[edge.key]) for edge in edges),
        stuck=whole.stuck,
        waiting=whole.waiting,
        stalled=whole.stalled,
        stalled_states=whole.stalled_states,
        facts_never_seen=tuple(sorted(job.checked_paths - census.paths_seen)),
        by=job.by,
        groups=None if job.by is None else tuple(sorted(groups, key=_largest_then_by_value)),
    )


def _group_summary(job: Job, census: Census, value: Json, piles: Piles) -> GroupSummary:
    gates = piles.waiting.items()
    waiting = [_pile(job, key, tally, census.gate_reasons[key]) for key, tally in gates]
    return GroupSummary(
        value,
        states=piles.by_status.total(),
        by_status=_largest_first(piles.by_status),
        stuck=_dead_end_rows(job, piles.stuck),
        waiting=_commonest_first(job.program.outline, waiting),
        stalled=_dead_end_rows(job, piles.stalled),
        stalled_states=piles.stalled_states,
    )


def _largest_then_by_value(group: GroupSummary) -> tuple[int, int, Json]:
    """Numbers come before text, and text before the rest."""
    value = group.value
    if type(value) in (int, float, str):
        return -group.states, isinstance(value, str), value
    return -group.states, 2, json.dumps(value)


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _node_counts(outline: Outline, census: Census) -> dict[str, NodeCounts]:
    outcomes: dict[str, dict[str, int]] = {key: {} for key in outline.nodes}
    for (key, word), count in (+census.outcomes).items():
        outcomes[key][str(word)] = count
    stuck = Counter[str]()
    for end, tally in (*census.piles.stuck.items(), *census.piles.stalled.items()):
        stuck[end.node] += tally.states
    return {
        key: NodeCounts(
            sum(counts.values()), census.offered[key], stuck[key], _largest_first(counts)
        )
        for key, counts in outcomes.items()
    }


def _dead_end_rows(job: Job, tallies: Mapping[DeadEnd, Tally]) -> tuple[Stuck, ...]:
    """One row for each node, outcome and fact. Several checks of one fact share a row."""
    ends = sorted(tallies, key=lambda end: tallies[end].first.line)
    last = {(end.node, end.outcome, end.fact): end for end in ends}
    merged: dict[DeadEnd, Tally] = {}
    add_tallies(merged, ((last[end.node, end.outcome, end.fact], tallies[end]) for end in ends))
    rows = []
    for end, tally in merged.items():
        pile = _pile(job, end.node, tally, _because(end, tally.lacking == tally.states))
        commonest = list(_largest_first(tally.found).items())[:_MOST_FOUND]
        found = tuple(FoundValue(json.loads(text), count) for text, count in commonest)
        rows.append(Stuck(**vars(pile), outcome=end.outcome, fact=end.fact, found=found or None))
    return _commonest_first(job.program.outline, rows)


def _pile(job: Job, node: str, tally: Tally, because: str) -> Pile:
    line, file, text = tally.first
    value = job.options.plain(parse_line(text))
    state = line_state(value, job.program)
    return Pile(node, tally.states, line, file, value.get("id"), because, state)


def _commonest_first(outline: Outline, rows: list[AnyPile]) -> tuple[AnyPile, ...]:
    written = {key: at for at, key in enumerate(outline.nodes)} if rows else {}
    return tuple(sorted(rows, key=lambda row: (-row.count, row.line, written[row.node])))


def _because(end: DeadEnd, is_absent: bool) -> str:
    if end.outcome is None:
        return "only some of its edges are open"
    if end.check is None:
        what = "it failed" if end.outcome is Outcome.FAILED else f"it is {end.outcome}"
        return f"{what}, and nothing follows"
    fault = f"{end.check.path} {'is absent' if is_absent else f'must {end.check.demand}'}"
    return f"claimed done, but {fault}" if end.outcome is Outcome.UNVERIFIED else fault
