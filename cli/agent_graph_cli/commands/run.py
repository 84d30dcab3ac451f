"""`run ...`"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_graph import AgentGraphError, Json, Run, RunFile, RunStatus
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.options import (
    add_at,
    add_facts_and_authorities,
    add_selection,
    graph_of,
    json_argument,
    json_object,
    positive_integer,
    provider_of,
    seconds,
)
from agent_graph_cli.output import Line, Span, columns, emit, wrote
from agent_graph_cli.parser import Commands, Handler
from agent_graph_cli.views import abridged, change_lines, evaluation_lines, timeline_lines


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
    step.add_argument("--claim", metavar="N", help="the number of the claim on the node")
    step.add_argument("--by", metavar="NAME", help="who did it, for the log")
    claim = add("claim", "reserve an offered node for one worker", _claim)
    claim.add_argument("key", nargs="?", metavar="KEY", help="default: the best that is free")
    claim.add_argument("--by", required=True, metavar="NAME", help="the worker's own name")
    claim.add_argument("--lease", default="600", metavar="SECONDS", help="default: 600")
    migrate = add("migrate", "accept a changed Graph", _migrate)
    migrate.add_argument(
        "--rename", nargs="+", action="extend", metavar="OLD=NEW", help="move a state key's work"
    )
    record = add("record", "record a node's outcome", _record)
    reset = add("reset", "make a node stale, so that it is done again", _reset)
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
    timeline = add("timeline", "show the Route after each event", _timeline)
    timeline.add_argument("--as-test", metavar="FILE", help="write the Run as a scenario")


def _emit_run(options: Namespace, run: Run) -> None:
    latest = f"{run.events[-1]['type']} ({counted(len(run.events), 'event')})"
    emit(options, run, lambda: [f"{options.state}: {latest}", *change_lines(run, run.events[-1:])])


def _start(options: Namespace) -> None:
    run = RunFile(options.state).start(
        graph_of(options),
        workspace=options.workspace,
        facts=json_object(options.facts, "--facts"),
        authorities=options.authority or (),
        history=options.history,
    )
    _emit_run(options, run)


def _status(options: Namespace) -> None:
    provider, run = provider_of(options), RunFile(options.state).read()
    status = run.status(provider, at=options.at)
    has_stepped = any(event["type"] in ("run.stepped", "node.claimed") for event in run.events)
    # Until its first step, a Run's status has only the fields of the JavaScript implementation.
    fields = None if has_stepped else {"evaluation": status.evaluation.to_dict()}
    _emit_status(options, run, status, [], fields)


def _step(options: Namespace) -> None:
    given: dict[str, Json] = {
        "patch": json_object(options.patch, "--patch"),
        "revision": options.revision,
        "claim": None if options.claim is None else positive_integer(options.claim, "--claim"),
        "by": options.by,
    }
    if options.detail is not None:
        given["detail"] = json_argument(options.detail, "--detail").value
    provider = provider_of(options)
    notes: list[Line] = []

    def step(run: Run) -> Run:
        after = run.step(provider, options.key, options.outcome, **given)
        notes.extend(change_lines(after, after.events[len(run.events) :]))
        if after is run:
            notes.append("this step was recorded before, so nothing changed")
        return after

    run = RunFile(options.state).change(step)
    _emit_status(options, run, run.status(provider), notes)


def _claim(options: Namespace) -> None:
    provider, lease = provider_of(options), seconds(options.lease, "--lease")
    run, claim = RunFile(options.state).claim(provider, options.key, by=options.by, lease=lease)
    status = run.status(provider)
    if not claim:
        _emit_status(options, run, status, ["there is nothing to claim"])
        return
    note = f"claim {claim.number}: {claim.node}, attempt {claim.attempt}, until {claim.expires_at}"
    fields = {**replace(status, route=claim.route).to_dict(), "claim": claim.to_dict()}
    _emit_status(options, run, status, [note], fields)


def _reset(options: Namespace) -> None:
    file, provider = RunFile(options.state), provider_of(options)
    _emit_run(options, file.reset(provider, options.key, downstream=options.downstream))


def _migrate(options: Namespace) -> None:
    pairs = [each.partition("=") for each in options.rename or ()]
    renames = {old: new for old, _, new in pairs if old and new}
    if len(renames) < len(pairs):
        raise AgentGraphError("usage-invalid", "--rename takes OLD=NEW, once for each old key")
    run = RunFile(options.state).migrate(provider := provider_of(options), rename=renames)
    _emit_status(options, run, run.status(provider), ["today's Graph is accepted"])


def _timeline(options: Namespace) -> None:
    provider, run = provider_of(options), RunFile(options.state).read()
    timeline = run.timeline(provider)
    notes = []
    if options.as_test:
        notes.append(wrote(run.write_scenario(provider, options.as_test)))
    emit(options, timeline, lambda: [*timeline_lines(timeline, run.graph), *notes])


def _emit_status(
    options: Namespace, run: Run, status: RunStatus, notes: Sequence[Line], fields: Json = None
) -> None:
    about = {"id": run.id, "state": os.path.abspath(options.state), "updatedAt": run.updated_at}
    title = f"Run {run.id}, last changed {run.updated_at}"
    result = {"run": about, **(fields or status.to_dict())}
    emit(options, result, lambda: [title, *notes, *evaluation_lines(status.evaluation)])


def _record(options: Namespace) -> None:
    detail = [] if options.detail is None else [json_argument(options.detail, "--detail").value]
    _emit_run(options, RunFile(options.state).record(options.key, options.outcome, *detail))


def _facts(options: Namespace) -> None:
    file = RunFile(options.state)
    if options.patch is None:
        run = file.update_facts(json_object(options.set, "--set"), replace_all=options.replace)
    elif options.replace:
        raise AgentGraphError("usage-invalid", "--replace goes with --set, not with --patch")
    else:
        run = file.patch_facts(json_object(options.patch, "--patch"))
    _emit_run(options, run)


def _authority(options: Namespace) -> None:
    _emit_run(options, RunFile(options.state).set_authorities(options.set or ()))


def _checkpoint(options: Namespace) -> None:
    file = RunFile(options.state)
    copy = file.checkpoint(options.to)
    emit(options, {"run": str(file.path), "checkpoint": str(copy)}, lambda: [wrote(copy)])


def _resume(options: Namespace) -> None:
    _emit_run(options, RunFile(options.state).resume(options.checkpoint))


def _events(options: Namespace) -> None:
    run = RunFile(options.state).read()
    rows: Iterable[list[Span]] = (
        [
            str(event["sequence"]),
            (event["at"], "dim"),
            event["type"],
            " ".join(event[field] for field in ("node", "outcome") if field in event),
            abridged(compact_json(event["detail"])) if "detail" in event else "",
        ]
        for event in run.events
    )
    emit(options, {"run": run.id, "events": run.events}, lambda: columns(rows, ""))
