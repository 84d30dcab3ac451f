"""`run ...`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

import agent_graph
from agent_graph import AgentGraphError, Evaluation, RunFile
from agent_graph.core.text import counted, listed
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.declaring import Commands, Handler
from agent_graph_cli.options import (
    add_at,
    add_facts_and_authorities,
    add_selection,
    graph_of,
    json_argument,
    json_object,
    provider_of,
)
from agent_graph_cli.output import Span, columns, emit, nearby
from agent_graph_cli.views import evaluation_lines, timeline_lines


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
    start.add_argument(
        "--history", action="store_true", help="keep every earlier state in the file"
    )
    add_at(add("status", "evaluate a Run", _status))
    step = add("step", "patch the facts and record an offered node's outcome, as one change", _step)
    step.add_argument("--patch", metavar="JSON", help="a JSON Merge Patch for the facts, or @FILE")
    step.add_argument("--revision", metavar="DIGEST", help="refuse if the Run has another")
    record = add("record", "record a node's outcome", _record)
    reset = add("reset", "remove a node's outcome", _reset)
    for parser in (step, record, reset):
        parser.add_argument("key", metavar="KEY", help="the node's state key")
    for parser in (step, record):
        parser.add_argument("outcome", metavar="OUTCOME")
        parser.add_argument("--detail", metavar="JSON", help="anything to keep with it")
    reset.add_argument("--downstream", action="store_true", help="and those that its edges lead to")
    facts = add("facts", "change the facts", _facts)
    how = facts.add_mutually_exclusive_group(required=True).add_argument
    how(
        "--set", metavar="JSON", help="facts that replace those with their top-level keys, or @FILE"
    )
    how("--patch", metavar="JSON", help="a JSON Merge Patch, or @FILE")
    facts.add_argument("--replace", action="store_true", help="drop all the others")
    authority = add("authority", "replace the authorities; none clears them", _authority)
    authority.add_argument("--set", nargs="*", action="extend", metavar="ID")
    checkpoint = add("checkpoint", "write a copy that has no authorities", _checkpoint)
    checkpoint.add_argument("--to", required=True, metavar="FILE")
    resume = add("resume", "create a Run from a checkpoint", _resume)
    resume.add_argument("checkpoint", metavar="CHECKPOINT")
    add("events", "list what has happened", _events)
    add("timeline", "show the Route after each event", _timeline)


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
        history=options.history,
    )
    _emit_run(options, run)


def _status(options: Namespace) -> None:
    provider, run = provider_of(options), _file(options).read()
    state = run.state() if options.at is None else run.state_at(options.at)
    _emit_status(options, run, run.select(provider).evaluate(state))


def _step(options: Namespace) -> None:
    given = {"patch": json_object(options.patch, "--patch"), "revision": options.revision}
    detail = (
        {}
        if options.detail is None
        else {"detail": json_argument(options.detail, "--detail").value}
    )
    provider = provider_of(options)
    run = _file(options).step(provider, options.key, options.outcome, **given, **detail)
    _emit_status(options, run, run.evaluate(provider))


def _reset(options: Namespace) -> None:
    run = _file(options).reset(provider_of(options), options.key, downstream=options.downstream)
    cleared = run.events[-1]["detail"]["cleared"]
    text = (
        f"removed the outcome of {listed(cleared)}" if cleared else "there was no outcome to remove"
    )
    emit(options, run, lambda: [f"{options.state}: {text}"])


def _timeline(options: Namespace) -> None:
    provider, run = provider_of(options), _file(options).read()
    timeline = run.timeline(provider)
    emit(options, timeline, lambda: timeline_lines(timeline, run.graph))


def _emit_status(options: Namespace, run: agent_graph.Run, evaluation: Evaluation) -> None:
    about = {"id": run.id, "state": str(_file(options).path), "updatedAt": run.updated_at}
    title = f"Run {run.id}, last changed {run.updated_at}"
    result = {"run": about, "evaluation": evaluation.to_dict()}
    emit(options, result, lambda: [title, *evaluation_lines(evaluation)])


def _record(options: Namespace) -> None:
    detail = [] if options.detail is None else [json_argument(options.detail, "--detail").value]
    _emit_run(options, _file(options).record(options.key, options.outcome, *detail))


def _facts(options: Namespace) -> None:
    if options.patch is None:
        run = _file(options).update_facts(
            json_object(options.set, "--set"), replace_all=options.replace
        )
    elif options.replace:
        raise AgentGraphError("usage-invalid", "--replace goes with --set, not with --patch")
    else:
        run = _file(options).patch_facts(json_object(options.patch, "--patch"))
    _emit_run(options, run)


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
