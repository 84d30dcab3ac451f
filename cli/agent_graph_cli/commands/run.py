"""`run ...`"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agent_graph import AgentGraphError, Claim, Json, Run, RunFile, RunStatus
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
from agent_graph_cli.run_views import claim_line, timeline_lines
from agent_graph_cli.views import abridged, evaluation_lines


def declare(commands: Commands) -> None:
    group = commands.group("run", "keep a state and its history in a file")

    def add_look(name: str, summary: str, run: Handler) -> ArgumentParser:
        parser = group.add(name, summary, run)
        parser.add_argument("--state", required=True, metavar="FILE", help="the Run's file")
        return parser

    def add(name: str, summary: str, run: Handler) -> ArgumentParser:
        parser = add_look(name, summary, run)
        parser.add_argument(
            "--by", required=name == "claim", metavar="NAME", help="who sends it, for the log"
        )
        parser.add_argument("--request-id", metavar="TEXT", help="makes it safe to send twice")
        return parser

    start = add("start", "create a Run", _start)
    add_selection(start)
    add_facts_and_authorities(start)
    start.add_argument("--workspace", default=".", metavar="DIR", help="where its commands run")
    start.add_argument(
        "--history", action="store_true", help="keep every earlier state in the file"
    )
    add_at(add_look("status", "evaluate a Run", _status))
    step = add("step", "patch the facts and record an offered node's outcome, as one change", _step)
    step.add_argument("--patch", metavar="JSON", help="a JSON Merge Patch for the facts, or @FILE")
    step.add_argument("--revision", metavar="DIGEST", help="refuse if the Run has another")
    step.add_argument("--claim", metavar="N", help="the number of the claim on the node")
    claim = add("claim", "reserve an offered node for one worker", _claim)
    claim.add_argument("key", nargs="?", metavar="KEY", help="default: the best that is free")
    renew = add("renew", "extend a claim", _renew)
    release = add("release", "give back claimed work that has not been begun", _release)
    for parser in (renew, release):
        parser.add_argument("--claim", required=True, metavar="N", help="the claim's number")
    for parser in (claim, renew):
        parser.add_argument("--lease", default="600", metavar="SECONDS", help="default: 600")
    add("tick", "end the leases whose time is up", _tick)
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
    for parser in (step, facts):
        parser.add_argument("--about", metavar="JSON", help="facts as the sender saw them")
    authority = add("authority", "replace the authorities; none clears them", _authority)
    authority.add_argument("--set", nargs="*", action="extend", metavar="ID")
    checkpoint = add("checkpoint", "write a copy that has no authorities", _checkpoint)
    checkpoint.add_argument("--to", required=True, metavar="FILE")
    resume = add("resume", "create a Run from a checkpoint", _resume)
    resume.add_argument("checkpoint", metavar="CHECKPOINT")
    add_look("events", "list what has happened", _events)
    timeline = add_look("timeline", "show the Route after each event", _timeline)
    timeline.add_argument("--as-test", metavar="FILE", help="write the Run as a scenario")


def _sending(options: Namespace) -> dict[str, Any]:
    return {"by": options.by, "request_id": options.request_id}


def _changed(options: Namespace, change: Callable[[Run], Run]) -> tuple[Run, list[Line]]:
    """The Run after a change, and what its new events did."""
    notes: list[Line] = []

    def noted(run: Run) -> Run:
        after = change(run)
        notes.extend(map(abridged, after.consequences(since=len(run.events))))
        if after is run and options.request_id:
            notes.append("this request was taken before, or had nothing to do")
        return after

    return RunFile(options.state).change(noted), notes


def _emit_run(options: Namespace, run: Run, notes: Sequence[Line] = ()) -> None:
    latest = f"{run.events[-1]['type']} ({counted(len(run.events), 'event')})"
    emit(options, run, lambda: [f"{options.state}: {latest}", *notes])


def _emit_change(options: Namespace, change: Callable[..., Run]) -> None:
    """For the commands that give the Run. `change` takes it, and the options of every change."""
    _emit_run(options, *_changed(options, lambda run: change(run, **_sending(options))))


def _start(options: Namespace) -> None:
    run = RunFile(options.state).start(
        graph_of(options),
        workspace=options.workspace,
        facts=json_object(options.facts, "--facts"),
        authorities=options.authority or (),
        history=options.history,
        **_sending(options),
    )
    _emit_run(options, run)


def _status(options: Namespace) -> None:
    provider, run = provider_of(options), RunFile(options.state).read()
    _emit_status(options, run, run.status(provider, at=options.at), [])


def _step(options: Namespace) -> None:
    given: dict[str, Json] = {
        "patch": json_object(options.patch, "--patch"),
        "about": json_object(options.about, "--about"),
        "revision": options.revision,
        "claim": None if options.claim is None else positive_integer(options.claim, "--claim"),
        **_sending(options),
    }
    if options.detail is not None:
        given["detail"] = json_argument(options.detail, "--detail").value
    provider = provider_of(options)
    before: list[Run] = []

    def step(run: Run) -> Run:
        before.append(run)
        return run.step(provider, options.key, options.outcome, **given)

    run, notes = _changed(options, step)
    if run is before[0]:
        notes = ["this step was recorded before, so nothing changed"]
    _emit_status(options, run, run.status(provider), notes)


def _claim(options: Namespace) -> None:
    provider, lease = provider_of(options), seconds(options.lease, "--lease")
    claims: list[Claim | None] = []

    def take(run: Run) -> Run:
        run, claim = run.claim(provider, options.key, lease=lease, **_sending(options))
        claims.append(claim)
        return run

    run, notes = _changed(options, take)
    status = run.status(provider)
    if claim := claims[0]:
        _emit_status(options, run, replace(status, route=claim.route), notes, claim)
    else:
        _emit_status(options, run, status, [*notes, "there is nothing to claim"])


def _renew(options: Namespace) -> None:
    number, lease = positive_integer(options.claim, "--claim"), seconds(options.lease, "--lease")
    _change_leases(options, lambda run: run.renew(number, lease=lease, **_sending(options)), number)


def _release(options: Namespace) -> None:
    number = positive_integer(options.claim, "--claim")
    _change_leases(options, lambda run: run.release(number, **_sending(options)))


def _tick(options: Namespace) -> None:
    _change_leases(options, lambda run: run.tick(**_sending(options)))


def _change_leases(options: Namespace, change: Callable[[Run], Run], claim: int = 0) -> None:
    provider = provider_of(options)

    def checked(run: Run) -> Run:
        run.check_graph(provider)  # now, since to give the status would fail after the change
        return change(run)

    run, notes = _changed(options, checked)
    status = run.status(provider)
    renewed = next((each for each in status.claims if each.number == claim), None)
    _emit_status(options, run, status, notes, renewed)


def _reset(options: Namespace) -> None:
    provider, downstream = provider_of(options), options.downstream
    _emit_change(
        options, partial(Run.reset, provider=provider, key=options.key, downstream=downstream)
    )


def _migrate(options: Namespace) -> None:
    pairs = [each.partition("=") for each in options.rename or ()]
    renames = {old: new for old, _, new in pairs if old and new}
    if len(renames) < len(pairs):
        raise AgentGraphError("usage-invalid", "--rename takes OLD=NEW, once for each old key")
    provider = provider_of(options)
    run, notes = _changed(
        options, lambda run: run.migrate(provider, rename=renames, **_sending(options))
    )
    _emit_status(options, run, run.status(provider), ["today's Graph is accepted", *notes])


def _timeline(options: Namespace) -> None:
    provider, run = provider_of(options), RunFile(options.state).read()
    timeline = run.timeline(provider)
    notes = []
    if options.as_test:
        notes.append(wrote(run.write_scenario(provider, options.as_test)))
    emit(options, timeline, lambda: [*timeline_lines(timeline, run.graph), *notes])


def _emit_status(
    options: Namespace,
    run: Run,
    status: RunStatus,
    notes: Sequence[Line],
    claim: Claim | None = None,
) -> None:
    about = {"id": run.id, "state": os.path.abspath(options.state), "updatedAt": run.updated_at}
    if options.run is _status and not (run.is_guarded or status.attempts):
        # Until its first step, a Run's status has only the fields of the JavaScript implementation.
        result = {"run": about, "evaluation": status.evaluation.to_dict()}
    else:
        result = {"run": about | {"outcomes": run.outcomes}, **status.to_dict()}
    if claim:
        result["claim"] = claim.to_dict()
    title = f"Run {run.id}, last changed {run.updated_at}"
    claims = map(claim_line, [claim] if claim else status.claims)
    emit(options, result, lambda: [title, *notes, *claims, *evaluation_lines(status.evaluation)])


def _record(options: Namespace) -> None:
    given = {"key": options.key, "outcome": options.outcome}
    if options.detail is not None:
        given["detail"] = json_argument(options.detail, "--detail").value
    _emit_change(options, partial(Run.record, **given))


def _facts(options: Namespace) -> None:
    about = json_object(options.about, "--about")
    if options.patch is None:
        facts = json_object(options.set, "--set")
        change = partial(Run.update_facts, facts=facts, replace_all=options.replace, about=about)
    elif options.replace:
        raise AgentGraphError("usage-invalid", "--replace goes with --set, not with --patch")
    else:
        change = partial(Run.patch_facts, patch=json_object(options.patch, "--patch"), about=about)
    _emit_change(options, change)


def _authority(options: Namespace) -> None:
    _emit_change(options, partial(Run.set_authorities, authorities=options.set or ()))


def _checkpoint(options: Namespace) -> None:
    file = RunFile(options.state)
    copy = file.checkpoint(options.to, **_sending(options))
    emit(options, {"run": str(file.path), "checkpoint": str(copy)}, lambda: [wrote(copy)])


def _resume(options: Namespace) -> None:
    _emit_run(options, RunFile(options.state).resume(options.checkpoint, **_sending(options)))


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
