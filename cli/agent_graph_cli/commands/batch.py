"""`batch`"""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import get_args

from agent_graph import AgentGraphError, AnswerFormat, BatchSummary, Pile
from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, percent
from agent_graph_cli.options import (
    add_reading,
    add_selection,
    add_where,
    graph_of,
    positive_integer,
    reading_of,
    states_of,
    where_of,
)
from agent_graph_cli.output import Line, Span, abandon, columns, emit, left_out, nearby, show
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import bad_lines

_BAR_WIDTH = 30
_MOST_ROWS = 10
_MOST_ROWS_OF_A_GROUP = 3


def declare(commands: Commands) -> None:
    parser = commands.add("batch", "evaluate many states, and see where they are stuck", _batch)
    add_selection(parser)
    add = parser.add_argument
    add("--input", metavar="PATH", help="JSON, CSV, Parquet or a folder (default: stdin)")
    add("--store", metavar="STORE", help="read the live Runs of this store instead")
    add("--output", metavar="FILE", help="it appears only when whole (default: stdout)")
    default = "default: by the extension of --output, or jsonl"
    add("--as", dest="answers", choices=get_args(AnswerFormat), help=default)
    add_where(parser)
    add("--routes", action="store_true", help="add each state's resolved primary Route")
    add("--explain", action="store_true", help="add each state's explanation")
    add("--summary", action="store_true", help="print counts; the lines go only to --output")
    add("--by", metavar="FIELD", help="keep this field, and split the counts by its value")
    add("--html", metavar="FILE", help="write the counts as an offline page; - for stdout")
    add("--check-facts", action="store_true", help="refuse facts that do not fit their schema")
    add("--no-cache", action="store_true", help="read every line in Python, without the kernel")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", metavar="N", help="processes (default: all cores, for large input)")
    where("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_reading(parser)


def _batch(options: Namespace) -> int:
    workers = None if options.workers is None else positive_integer(options.workers, "--workers")
    graph = graph_of(options, cache=not options.no_cache)
    html = sys.stdout.buffer if options.html == "-" else options.html
    is_quiet = options.summary or options.html == "-"
    output = options.output or (None if is_quiet else sys.stdout.buffer)
    source = states_of(options, graph)
    try:
        with _progress_bar(options, to_stdout=output is sys.stdout.buffer) as progress:
            summary = graph.batch(
                source,
                output,
                routes=options.routes,
                explain=options.explain,
                workers=workers,
                scheduler=options.scheduler,
                progress=progress,
                where=where_of(options),
                format=options.answers,
                counts=options.summary,
                html=html,
                by=options.by,
                check_facts=options.check_facts,
                **reading_of(options),
            )
    except AgentGraphError as error:
        if error.code == "file-write-failed" and output is sys.stdout.buffer:
            abandon(sys.stdout)
        raise
    if options.summary and options.html != "-":
        emit(options, summary, lambda: _summary_lines(summary, graph.id))
    if isinstance(html, str) and options.format == "human":
        show([f"wrote {html}"], sys.stderr)
    return int(summary.errors > 0)


@contextmanager
def _progress_bar(
    options: Namespace, *, to_stdout: bool
) -> Iterator[Callable[[int, int], None] | None]:
    is_typed = options.input is None and options.store is None and sys.stdin.isatty()
    if not sys.stderr.isatty() or is_typed or (to_stdout and sys.stdout.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    size = os.path.getsize(options.input) if os.path.isfile(options.input or "") else None
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=size)
        yield lambda lines, read: bar.update(
            task, completed=read, description=counted(lines, "line")
        )


def _summary_lines(summary: BatchSummary, graph: str) -> Iterator[Line]:
    yield [(summary.headline, "bold")]
    yield from bad_lines(summary)
    for table in summary.piles():
        yield from ("", *_pile_lines(*table, graph))
    for group in (summary.groups or ())[:_MOST_ROWS]:
        yield ""
        yield [(f"{summary.by} {group.name}", "bold"), f": {group.headline}"]
        for name, piles, _, _ in group.piles():
            for pile in piles[:_MOST_ROWS_OF_A_GROUP]:
                yield f"  {pile.count:,} {name} at {short_name(pile.node, graph)}: {pile.reason}"
            yield from left_out(len(piles), _MOST_ROWS_OF_A_GROUP)
    yield from left_out(len(summary.groups or ()), _MOST_ROWS, "\n")
    if summary.facts_never_seen and summary.states:
        yield ""
        yield [("facts that no state has", "bold"), " (are they misspelt?)"]
        yield "  " + ", ".join(summary.facts_never_seen[:_MOST_ROWS])
        yield from left_out(len(summary.facts_never_seen), _MOST_ROWS)
    if summary.by_node:
        yield from ("", *_next_step_lines(summary, graph))


def _pile_lines(
    name: str, piles: Sequence[Pile], among: int, kind: str, graph: str
) -> Iterator[Line]:
    base = f"of {among:,} {kind}"
    rows: Iterator[list[Span]] = (
        [
            "  " + short_name(pile.node, graph),
            pile.reason,
            f"{pile.count:6,}",
            percent(pile.count, among).rjust(len(base)),
            (replace(pile, file=pile.file and nearby(pile.file)).example_name, "dim"),
        ]
        for pile in piles[:_MOST_ROWS]
    )
    yield from _table([f"{name} at", "because", "states", base, "example"], rows)
    yield from left_out(len(piles), _MOST_ROWS)


def _next_step_lines(summary: BatchSummary, graph: str) -> Iterator[Line]:
    base, most = f"of all {summary.states:,}", max(summary.by_node.values())
    rows: Iterator[list[Span]] = (
        [
            "  " + short_name(key, graph),
            f"{count:6,}",
            percent(count, summary.states).rjust(len(base)),
            ("█" * max(1, _BAR_WIDTH * count // most), "cyan"),
        ]
        for key, count in islice(summary.by_node.items(), _MOST_ROWS)
    )
    yield from _table(["next step", "states", base, ""], rows)
    yield from left_out(len(summary.by_node), _MOST_ROWS)


def _table(headings: list[str], rows: Iterable[list[Span]]) -> Iterator[Line]:
    return columns([[(each, "bold") for each in headings], *rows], "")
