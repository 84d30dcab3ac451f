"""`batch`"""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent_graph import AgentGraphError, BatchSummary
from agent_graph.core.text import counted
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import add_selection, graph_of, positive_integer, source_of
from agent_graph_cli.output import Line, abandon, columns, emit, word

_BAR_WIDTH = 30
_MOST_BARS = 20


def declare(commands: Commands) -> None:
    parser = commands.add("batch", "evaluate many states, a JSON line for each", _batch)
    add_selection(parser)
    add = parser.add_argument
    add("--input", metavar="PATH", help="JSON Lines, an array, gzip or a folder (default: stdin)")
    add("--output", metavar="FILE", help="it appears only when whole (default: stdout)")
    add("--routes", action="store_true", help="add each state's resolved primary Route")
    add("--explain", action="store_true", help="add each state's explanation")
    add("--summary", action="store_true", help="print counts; the lines go only to --output")
    add("--no-cache", action="store_true", help="parse every line, for measuring")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", metavar="N", help="processes (default: all cores, for large input)")
    where("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _batch(options: Namespace) -> int:
    workers = None if options.workers is None else positive_integer(options.workers, "--workers")
    graph = graph_of(options, cache=not options.no_cache)
    output = options.output or (None if options.summary else sys.stdout.buffer)
    source = source_of(options.input)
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
            )
    except AgentGraphError as error:
        if error.code == "file-write-failed" and output is sys.stdout.buffer:
            abandon(sys.stdout)
        raise
    if options.summary:
        emit(options, summary, lambda: _summary_lines(summary))
    return int(summary.errors > 0)


@contextmanager
def _progress_bar(
    options: Namespace, *, to_stdout: bool
) -> Iterator[Callable[[int, int], None] | None]:
    is_typed = options.input is None and sys.stdin.isatty()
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


def _summary_lines(summary: BatchSummary) -> Iterator[Line]:
    total = summary.states + summary.errors
    bad = f", and {counted(summary.errors, 'bad line')}" if summary.errors else ""
    yield [(f"{counted(summary.states, 'state')}{bad}", "bold")]
    for title, counts in (
        ("status", summary.by_status),
        ("primary node", summary.by_node),
        ("diagnostic", summary.by_diagnostic),
        ("bad lines", summary.by_error),
    ):
        if not counts:
            continue
        most = max(counts.values())
        yield from ("", [(title, "bold")])
        yield from columns(
            [
                word(name),
                f"{count:,}".rjust(len(f"{most:,}")),
                f"{count / total:6.1%}",
                ("█" * max(1, _BAR_WIDTH * count // most), "cyan"),
            ]
            for name, count in list(counts.items())[:_MOST_BARS]
        )
        if len(counts) > _MOST_BARS:
            yield f"  and {len(counts) - _MOST_BARS:,} more; --format json lists them all"
