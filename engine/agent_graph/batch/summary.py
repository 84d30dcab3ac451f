"""From the totals of a batch to its summary."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from agent_graph.batch.census import Census, Group, merged
from agent_graph.batch.job import Answers, Job
from agent_graph.batch.lines import parse_line, state_of
from agent_graph.evaluator.outline import Outline
from agent_graph.records.batch import BatchSummary, EdgeCount, NodeCounts, Pile, Stuck
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.language import Outcome

Row = TypeVar("Row", bound=Pile)


def summarise(job: Job, totals: Answers) -> BatchSummary:
    tallies = totals.by_status, totals.by_node, totals.by_diagnostic, totals.by_error
    counts: list[Any] = list(map(_largest_first, tallies))
    summary = BatchSummary(totals.by_status.total(), totals.by_error.total(), *counts)
    summary = replace(summary, first_errors=totals.first_errors)
    if not job.counts:
        return summary
    census, edges = totals.census, job.program.outline.edges
    return replace(
        summary,
        nodes=_node_counts(job.program.outline, census),
        edges=tuple(EdgeCount(edge.source, edge.target, census.taken[edge.key]) for edge in edges),
        stuck=_dead_end_rows(job, census.stuck),
        waiting=_waiting_rows(job, census),
        stalled=_dead_end_rows(job, census.stalled),
        stalled_states=census.stalled_states,
        facts_never_seen=tuple(sorted(job.checked_paths - census.paths_seen)),
    )


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _node_counts(outline: Outline, census: Census) -> dict[str, NodeCounts]:
    outcomes: dict[str, dict[str, int]] = {key: {} for key in outline.nodes}
    for (key, word), count in (+census.outcomes).items():
        outcomes[key][str(word)] = count
    return {
        key: NodeCounts(sum(counts.values()), census.offered[key], _largest_first(counts))
        for key, counts in outcomes.items()
    }


def _dead_end_rows(job: Job, groups: Mapping[DeadEnd, Group]) -> tuple[Stuck, ...]:
    """Dead ends that differ only in which check of one path fails are one row."""
    alike: dict[tuple[str, Outcome | None, str | None], list[DeadEnd]] = {}
    for end in sorted(groups, key=lambda end: groups[end].first.line):
        alike.setdefault((end.node, end.outcome, end.fact), []).append(end)
    rows = []
    for (node, outcome, fact), ends in alike.items():
        group = merged([groups[end] for end in ends])
        because = _because(ends[-1], group.lacking == group.states)
        rows.append(Stuck(**vars(_pile(job, node, group, because)), outcome=outcome, fact=fact))
    return _commonest_first(job.program.outline, rows)


def _waiting_rows(job: Job, census: Census) -> tuple[Pile, ...]:
    reasons = census.gate_reasons
    rows = [_pile(job, key, group, reasons[key]) for key, group in census.waiting.items()]
    return _commonest_first(job.program.outline, rows)


def _pile(job: Job, node: str, group: Group, because: str) -> Pile:
    line, file, text = group.first
    value = job.reading.plain(parse_line(text))
    state = state_of(value, job.program)
    return Pile(node, group.states, line, file, value.get("id"), because, state)


def _commonest_first(outline: Outline, rows: list[Row]) -> tuple[Row, ...]:
    written = {key: at for at, key in enumerate(outline.nodes)}
    return tuple(sorted(rows, key=lambda row: (-row.count, row.line, written[row.node])))


def _because(end: DeadEnd, is_absent: bool) -> str:
    if end.outcome is None:
        return "only some of its edges are open"
    if end.check is None:
        deed = "it failed" if end.outcome is Outcome.FAILED else f"it is {end.outcome}"
        return f"{deed}, and nothing follows"
    fault = f"{end.check.path} {'is absent' if is_absent else f'must {end.check.demand}'}"
    return f"claimed done, but {fault}" if end.outcome is Outcome.UNVERIFIED else fault
