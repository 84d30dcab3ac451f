"""`run ...`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

import agent_graph
from agent_graph import RunFile
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.declaring import Commands, Handler
from agent_graph_cli.options import (
    add_facts_and_authorities,
    add_selection,
    graph_of,
    json_argument,
    json_object,
    provider_of,
)
from agent_graph_cli.output import Span, columns, emit, nearby
from agent_graph_cli.views import evaluation_lines


def declare(commands: Commands) -> None:
    group = commands.group("run", "keep a state and its history in a file")

    def add(name: str, summary: str, run: Handler) -> ArgumentParser:
        parser = group.add(name, summary, run)
        parser.add_argument("--state", required=True, metavar="FILE", help="the Run's file")
        return parser

    start = add("start", "create a Run", _start)
    add_selection(start)
    add_facts_and_authorities(start)
    start.add_argument("--workspace", default=".", metavar="DIR", help="where its commands run")
    add("status", "evaluate a Run", _status)
    record = add("record", "record a node's outcome", _record)
    record.add_argument("key", metavar="KEY", help="the node's state key")
    record.add_argument("outcome", metavar="OUTCOME")
    record.add_argument("--detail", metavar="JSON", help="anything to keep with it")
    facts = add("facts", "merge facts by their top-level keys", _facts)
    facts.add_argument("--set", required=True, metavar="JSON", help="the facts, or @FILE")
    facts.add_argument("--replace", action="store_true", help="drop all the others")
    authority = add("authority", "replace the authorities; none clears them", _authority)
    authority.add_argument("--set", nargs="*", action="extend", metavar="ID")
    checkpoint = add("checkpoint", "write a copy that has no authorities", _checkpoint)
    checkpoint.add_argument("--to", required=True, metavar="FILE")
    resume = add("resume", "create a Run from a checkpoint", _resume)
    resume.add_argument("checkpoint", metavar="CHECKPOINT")
    add("events", "list what has happened", _events)


def _file(options: Namespace) -> RunFile:
    return agent_graph.RunFile(options.state)


def _emit_run(options: Namespace, run: agent_graph.Run) -> None:
    latest = f"{run.events[-1]['type']} ({counted(len(run.events), 'event')})"
    emit(options, run, lambda: [f"{options.state}: {latest}"])


def _start(options: Namespace) -> None:
    run = _file(options).start(
        graph_of(options),
        workspace=options.workspace,
        facts=json_object(options.facts, "--facts"),
        authorities=options.authority or (),
    )
    _emit_run(options, run)


def _status(options: Namespace) -> None:
    provider, file = provider_of(options), _file(options)
    run = file.read()
    evaluation = run.evaluate(provider)
    about = {"id": run.id, "state": str(file.path), "updatedAt": run.updated_at}
    title = f"Run {run.id}, last changed {run.updated_at}"
    result = {"run": about, "evaluation": evaluation.to_dict()}
    emit(options, result, lambda: [title, *evaluation_lines(evaluation)])


def _record(options: Namespace) -> None:
    detail = [] if options.detail is None else [json_argument(options.detail, "--detail").value]
    _emit_run(options, _file(options).record(options.key, options.outcome, *detail))


def _facts(options: Namespace) -> None:
    facts = json_object(options.set, "--set")
    _emit_run(options, _file(options).update_facts(facts, replace_all=options.replace))


def _authority(options: Namespace) -> None:
    _emit_run(options, _file(options).set_authorities(options.set or ()))


def _checkpoint(options: Namespace) -> None:
    file = _file(options)
    copy = file.checkpoint(options.to)
    emit(
        options, {"run": str(file.path), "checkpoint": str(copy)}, lambda: [f"wrote {nearby(copy)}"]
    )


def _resume(options: Namespace) -> None:
    _emit_run(options, _file(options).resume(options.checkpoint))


def _events(options: Namespace) -> None:
    run = _file(options).read()
    rows: Iterable[list[Span]] = (
        [
            str(event["sequence"]),
            (event["at"], "dim"),
            event["type"],
            " ".join(event[field] for field in ("node", "outcome") if field in event),
            json_bytes(event["detail"]).decode() if "detail" in event else "",
        ]
        for event in run.events
    )
    emit(options, {"run": run.id, "events": run.events}, lambda: columns(rows, ""))
