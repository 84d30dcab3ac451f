"""`run ...`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from agent_graph import AgentGraphError, Json, Run, RunStatus
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.options import (
    add_allow,
    add_at,
    add_facts_and_authorities,
    add_renames,
    add_selection,
    add_store,
    graph_of,
    json_argument,
    json_object,
    positive_integer,
    provider_of,
    renames_of,
    seconds,
)
from agent_graph_cli.output import Line, Span, coloured, columns, emit, wrote
from agent_graph_cli.parser import Commands, Handler
from agent_graph_cli.run_places import Change, Changed, InFile, InStore, place_of
from agent_graph_cli.run_results import run_result, status_result
from agent_graph_cli.run_views import claim_line, timeline_lines
from agent_graph_cli.views import abridged, evaluation_lines


def declare(commands: Commands) -> None:
    group = commands.group("run", "keep a state and its history, in a file or a store")

    def add_look(name: str, summary: str, run: Handler) -> ArgumentParser:
        parser = group.add(name, summary, run)
        parser.add_argument("--state", metavar="FILE", help="the Run's file")
        add_store(parser, with_id=True)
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
    add("tick", "end the leases and deadlines that are due", _tick)
    migrate = add("migrate", "accept a changed Graph", _migrate)
    add_renames(migrate)
    cancel = add("cancel", "end a Run where it stands", _cancel)
    cancel.add_argument("--force", action="store_true", help="even during an effect or a rollback")
    record = add("record", "record a node's outcome", _record)
    reset = add("reset", "make a node stale, so that it is done again", _reset)
    for parser in (step, record, reset):
        parser.add_argument("key", metavar="KEY", help="the node's state key")
    for parser in (step, record):
        parser.add_argument("outcome", metavar="OUTCOME")
    for parser in (step, record, cancel):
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
    for parser in (start, migrate, resume):
        add_allow(parser)
    add_look("events", "list what has happened", _events)
    timeline = add_look("timeline", "show the Route after each event", _timeline)
    timeline.add_argument("--as-test", metavar="FILE", help="write the Run as a scenario")


def _sending(options: Namespace) -> dict[str, Any]:
    return {"by": options.by, "request_id": options.request_id}


def _detail(options: Namespace) -> dict[str, Json]:
    given = options.detail is not None
    return {"detail": json_argument(options.detail, "--detail").value} if given else {}


def _notes(options: Namespace, changed: Changed) -> list[Line]:
    if not changed.new_events and options.request_id and options.run is not _renew:
        return ["this request was taken before, or had nothing to do"]
    return list(map(abridged, changed.consequences))


def _emit_run(options: Namespace, place: InFile | InStore, changed: Changed) -> None:
    name = place.name if isinstance(place, InFile) else f"Run {changed.run.id}"
    latest = changed.new_events[-1]["type"] if changed.new_events else "unchanged"
    title = f"{name}: {latest} ({counted(changed.sequence, 'event')})"
    result = run_result(changed.run) if options.format == "json" else None
    emit(options, result, lambda: [title, *_notes(options, changed)])


def _emit_status(
    options: Namespace,
    place: InFile | InStore,
    changed: Changed,
    notes: Sequence[Line],
    status: RunStatus | None = None,
) -> None:
    run, claim = changed.run, changed.claim
    status = status or changed.status()
    result = status_result(run, status, place.address, claim)
    if options.run is _status and isinstance(run, Run) and not (run.is_guarded or status.attempts):
        # Until its first step, a Run's status has only the fields of the JavaScript implementation.
        about = {"id": run.id, **place.address, "updatedAt": run.updated_at}
        result = {"run": about, "evaluation": result["evaluation"]}
    lines: list[Line] = [f"Run {run.id}, last changed {run.updated_at}", *notes]
    lines += map(claim_line, [claim] if claim else status.claims)
    if status.status == "cancelled":
        lines.append([coloured("cancelled"), ": none of this is handed out"])
    emit(options, result, lambda: [*lines, *evaluation_lines(status.evaluation)])


def _change(options: Namespace, change: Change) -> None:
    """For the commands that give the Run."""
    place = place_of(options)
    _emit_run(options, place, place.change(change))


def _start(options: Namespace) -> None:
    place = place_of(options)
    changed = place.start(
        graph_of(options),
        workspace=options.workspace,
        facts=json_object(options.facts, "--facts"),
        authorities=options.authority or (),
        **_sending(options),
    )
    _emit_run(options, place, changed)


def _status(options: Namespace) -> None:
    place = place_of(options)
    if options.at is None:
        _emit_status(options, place, place.look(), [])
        return
    run, provider = place.read_with_provider()
    earlier = Changed(run, len(run.events), partial(run.status, provider, at=options.at))
    _emit_status(options, place, earlier, [])


def _step(options: Namespace) -> None:
    given: dict[str, Json] = {
        "patch": json_object(options.patch, "--patch"),
        "about": json_object(options.about, "--about"),
        "revision": options.revision,
        "claim": None if options.claim is None else positive_integer(options.claim, "--claim"),
        **_detail(options),
        **_sending(options),
    }
    place = place_of(options)
    arguments = *place.provider_if_needed, options.key, options.outcome
    changed = place.change(lambda run: run.step(*arguments, **given))
    repeated: list[Line] = ["this step was recorded before, so nothing changed"]
    _emit_status(
        options, place, changed, _notes(options, changed) if changed.new_events else repeated
    )


def _claim(options: Namespace) -> None:
    place = place_of(options)
    arguments = *place.provider_if_needed, options.key
    lease = seconds(options.lease, "--lease")
    changed = place.change(lambda run: run.claim(*arguments, lease=lease, **_sending(options)))
    nothing = [] if changed.claim else ["there is nothing to claim"]
    _emit_status(options, place, changed, [*_notes(options, changed), *nothing])


def _renew(options: Namespace) -> None:
    number, lease = positive_integer(options.claim, "--claim"), seconds(options.lease, "--lease")
    _change_leases(options, lambda run: run.renew(number, lease=lease, **_sending(options)), number)


def _release(options: Namespace) -> None:
    number = positive_integer(options.claim, "--claim")
    _change_leases(options, lambda run: run.release(number, **_sending(options)))


def _tick(options: Namespace) -> None:
    _change_leases(options, lambda run: run.tick(**_sending(options)))


def _change_leases(options: Namespace, change: Change, claim: int = 0) -> None:
    place = place_of(options)
    changed = place.change(change, gives_status=True)
    status = changed.status()
    renewed = next((each for each in status.claims if each.number == claim), None)
    _emit_status(options, place, changed._replace(claim=renewed), _notes(options, changed), status)


def _reset(options: Namespace) -> None:
    place = place_of(options)
    arguments = *place.provider_if_needed, options.key
    given = {"downstream": options.downstream, **_sending(options)}
    _emit_run(options, place, place.change(lambda run: run.reset(*arguments, **given)))


def _cancel(options: Namespace) -> None:
    place = place_of(options)
    arguments = place.provider_if_needed
    given = {"force": options.force, **_detail(options), **_sending(options)}
    changed = place.change(lambda run: run.cancel(*arguments, **given))
    try:
        _emit_status(options, place, changed, _notes(options, changed))
    except AgentGraphError as error:
        if error.code != "run-graph-changed":
            raise
        # It has been cancelled, though today's Graph cannot evaluate it.
        _emit_run(options, place, changed)


def _migrate(options: Namespace) -> None:
    place = place_of(options)
    given = {"rename": renames_of(options), **_sending(options)}
    given |= {"allow": options.allow} if isinstance(place, InStore) else {}
    (provider,) = place.provider_if_needed or [provider_of(options)]
    changed = place.change(lambda run: run.migrate(provider, **given))
    _emit_status(options, place, changed, ["today's Graph is accepted", *_notes(options, changed)])


def _timeline(options: Namespace) -> None:
    run, provider = place_of(options).read_with_provider()
    timeline = run.timeline(provider)
    notes = []
    if options.as_test:
        notes.append(wrote(run.write_scenario(provider, options.as_test)))
    emit(options, timeline, lambda: [*timeline_lines(timeline, run.graph), *notes])


def _record(options: Namespace) -> None:
    given = _detail(options) | _sending(options)
    _change(options, lambda run: run.record(options.key, options.outcome, **given))


def _facts(options: Namespace) -> None:
    given = {"about": json_object(options.about, "--about"), **_sending(options)}
    if options.patch is None:
        facts = json_object(options.set, "--set")
        _change(options, lambda run: run.update_facts(facts, replace_all=options.replace, **given))
    elif options.replace:
        raise AgentGraphError("usage-invalid", "--replace goes with --set, not with --patch")
    else:
        patch = json_object(options.patch, "--patch")
        _change(options, lambda run: run.patch_facts(patch, **given))


def _authority(options: Namespace) -> None:
    _change(options, lambda run: run.set_authorities(options.set or (), **_sending(options)))


def _checkpoint(options: Namespace) -> None:
    run, copy = place_of(options).checkpoint(options.to, **_sending(options))
    emit(options, {"run": run, "checkpoint": copy}, lambda: [wrote(copy)])


def _resume(options: Namespace) -> None:
    place = place_of(options)
    _emit_run(options, place, place.resume(options.checkpoint, **_sending(options)))


def _events(options: Namespace) -> None:
    run = place_of(options).read()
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
