"""What the `runs` commands report, as people read it."""

from collections.abc import Iterator

from agent_graph import ListedRun, MigrationReport, Percentiles, RunList, Stats, Work
from agent_graph.core.durations import duration_text
from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, listed
from agent_graph_cli.output import Line, Span, coloured, columns, left_out
from agent_graph_cli.run_views import claim_line

_MOST_SHOWN = 20


def work_lines(work: Work | None) -> list[Line]:
    return [f"Run {work.id}", claim_line(work.claim)] if work else ["there is nothing to claim"]


def list_lines(page: RunList) -> Iterator[Line]:
    rows: Iterator[list[Span]] = ([run.id, coloured(run.status), _where(run)] for run in page.runs)
    yield from columns(rows, "") if page.runs else ["no Run is like that"]
    if page.next:
        yield [(f"there are more: add --after={page.next}", "dim")]


def _where(run: ListedRun) -> str:
    offers = (
        f"{short_name(offer.node, run.graph)} since {offer.since}"
        + (f", held by {offer.by}" if offer.by else "")
        + (f", until {offer.deadline}" if offer.deadline else "")
        for offer in run.offered
    )
    stuck = (f"stuck at {short_name(key, run.graph)}" for key in run.stuck or ())
    return "; ".join([*offers, *stuck]) or run.outcome or ""


def migration_lines(report: MigrationReport, *, is_dry: bool) -> Iterator[Line]:
    moved = f"{counted(report.moved, 'Run')} {'would move' if is_dry else 'moved'}"
    yield [
        (f"{moved}, {len(report.held):,} held, {report.finished:,} finished and left alone", "bold")
    ]
    for held in report.held[:_MOST_SHOWN]:
        yield f"  {held.id} is held, as {held.code}: {held.message}"
    yield from left_out(len(report.held), _MOST_SHOWN)
    if report.moved:
        yield f"The next step differs for {report.changed:,} of those that move."
    for change in report.changes[:_MOST_SHOWN]:
        before, after = (
            listed(short_name(leader.node, change.graph) for leader in each.primary)
            or each.status_code
            for each in (change.before, change.after)
        )
        yield f"  {change.count:6,}  {before} -> {after}" + (
            ", in another way" if before == after else ""
        )
    yield from left_out(len(report.changes), _MOST_SHOWN)


def stats_lines(stats: Stats) -> Iterator[Line]:
    statuses = ", ".join(f"{count:,} {status}" for status, count in stats.by_status.items())
    yield [(counted(stats.runs, "Run"), "bold"), f": {statuses}" if statuses else ""]
    headings = "node", "steps", "failed", "laps", "expired", "waiting p50, p95", "working p50, p95"
    rows: list[list[Span]] = [[(each, "bold") for each in headings]]
    for key, node in stats.nodes.items():
        counts = (f"{count:,}" for count in (node.steps, node.failed, node.laps, node.expired))
        rows.append([key, *counts, _times(node.waiting), _times(node.working)])
    yield from columns(rows, "") if stats.nodes else ()


def _times(times: Percentiles) -> str:
    return (
        ", ".join(duration_text(each) for each in (times.p50, times.p95) if each is not None) or "-"
    )
