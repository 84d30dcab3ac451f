"""`runs ...`"""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import get_args

from agent_graph import AnswerFormat
from agent_graph.core.text import counted
from agent_graph_cli import store_views
from agent_graph_cli.options import (
    add_allow,
    add_renames,
    add_store,
    positive_integer,
    provider_of,
    renames_of,
    seconds,
    source_of,
    store_of,
)
from agent_graph_cli.output import emit, wrote
from agent_graph_cli.parser import Commands, Handler

_TIME = "a date, a time, or an age such as 30d"


def declare(commands: Commands) -> None:
    group = commands.group("runs", "work with all the Runs of a store")

    def add(name: str, summary: str, run: Handler) -> ArgumentParser:
        add_store(parser := group.add(name, summary, run))
        return parser

    def add_list(parser: ArgumentParser, flag: str, metavar: str, summary: str) -> None:
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary
        )

    claim = add("claim", "claim the work that has been offered longest, in any Run", _claim)
    claim.add_argument("--by", required=True, metavar="NAME", help="the worker")
    claim.add_argument("--lease", default="600", metavar="SECONDS", help="default: 600")
    claim.add_argument("--wait", default="0", metavar="SECONDS", help="for work, if there is none")
    claim.add_argument("--request-id", metavar="TEXT", help="makes it safe to send twice")
    add_list(claim, "--handler", "NAME", "only Actions with these handlers")
    add_list(claim, "--node", "KEY", "only these nodes")

    listing = add("list", "list Runs, the oldest first", _list)
    add_list(listing, "--status", "STATUS", "such as blocked or cancelled")
    add_list(listing, "--at", "KEY", "those that offer one of these nodes, or are stuck at it")
    listing.add_argument("--waiting", action="store_true", help="the inbox: the longest wait first")
    listing.add_argument("--limit", default="100", metavar="N", help="default: 100")
    listing.add_argument("--after", metavar="CURSOR", help="the next of the page before")

    add("tick", "end the leases and deadlines that are due", _tick)

    migrate = add("migrate", "move every live Run to this version of the Provider", _migrate)
    add_renames(migrate)
    migrate.add_argument("--dry-run", action="store_true", help="say what it would do")
    migrate.add_argument("--by", metavar="NAME", help="who sends it, for the log")

    stats = add("stats", "say where time goes, and which work is redone", _stats)
    stats.add_argument("--since", metavar="TIME", help=_TIME)

    events = add("events", "write the audit trail: a row for each event", _events)
    add_list(events, "--fact", "PATH", "add a column with this fact, as it was after the event")
    default = "default: by the extension of --output, or jsonl"
    events.add_argument("--as", dest="rows", choices=get_args(AnswerFormat), help=default)

    export = add("export", "write each Run as a line of JSON", _export)
    export.add_argument("--bundles", metavar="DIR", help="write their versions here too")
    for parser in (events, export):
        parser.add_argument(
            "--output", metavar="FILE", help="it appears only when whole (default: stdout)"
        )

    importing = add("import", "take in exported lines or Runs' files, all or none", _import)
    importing.add_argument("files", nargs="+", metavar="FILE", help="or a folder, or - for stdin")
    importing.add_argument("--bundles", metavar="DIR", help="where export wrote their versions")
    for parser in (migrate, importing):
        add_allow(parser)

    prune = add("prune", "delete the Runs that finished before a time", _prune)
    prune.add_argument("--before", required=True, metavar="TIME", help=_TIME)


def _claim(options: Namespace) -> None:
    work = store_of(options).claim(
        by=options.by,
        lease=seconds(options.lease, "--lease"),
        handlers=options.handler,
        nodes=options.node,
        wait=seconds(options.wait, "--wait"),
        request_id=options.request_id,
    )
    emit(options, work or {}, lambda: store_views.work_lines(work))


def _list(options: Namespace) -> None:
    page = store_of(options).list(
        status=options.status,
        at=options.at,
        waiting=options.waiting,
        limit=positive_integer(options.limit, "--limit"),
        after=options.after,
    )
    emit(options, page, lambda: store_views.list_lines(page))


def _tick(options: Namespace) -> None:
    report = store_of(options).tick()
    line = (
        f"{counted(report.expired, 'lease')} ended, {counted(report.timed_out, 'deadline')} passed"
    )
    emit(options, report, lambda: [line])


def _migrate(options: Namespace) -> None:
    report = store_of(options).migrate(
        provider_of(options),
        rename=renames_of(options),
        dry_run=options.dry_run,
        allow=options.allow,
        by=options.by,
    )
    emit(options, report, lambda: store_views.migration_lines(report, is_dry=options.dry_run))


def _stats(options: Namespace) -> None:
    stats = store_of(options).stats(since=options.since)
    emit(options, stats, lambda: store_views.stats_lines(stats))


def _events(options: Namespace) -> None:
    output = _file_of(options) or sys.stdout.buffer
    store_of(options).write_events(output, facts=options.fact, format=options.rows)
    if _file_of(options):
        emit(options, {"output": options.output}, lambda: [wrote(options.output)])


def _export(options: Namespace) -> None:
    output = _file_of(options) or sys.stdout.buffer
    count = store_of(options).export(output, bundles=options.bundles)
    if _file_of(options):
        emit(options, {"exported": count}, lambda: [f"{wrote(output)}: {counted(count, 'Run')}"])


def _file_of(options: Namespace) -> str | None:
    return None if options.output == "-" else options.output


def _import(options: Namespace) -> None:
    count = store_of(options).import_runs(
        *map(source_of, options.files),
        provider=partial(provider_of, options),
        bundles=options.bundles,
        allow=options.allow,
    )
    emit(options, {"imported": count}, lambda: [f"imported {counted(count, 'Run')}"])


def _prune(options: Namespace) -> None:
    count = store_of(options).prune(before=options.before)
    emit(options, {"pruned": count}, lambda: [f"pruned {counted(count, 'Run')}"])
