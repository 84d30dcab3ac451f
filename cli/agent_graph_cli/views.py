"""Records that several commands show to people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from agent_graph.core.keys import short_name
from agent_graph.core.serialisation import without_empty
from agent_graph.core.text import counted, shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.output import Line, Span, coloured, columns, nearby

if TYPE_CHECKING:  # a command imports only the records that it shows
    from agent_graph import (
        BatchSummary,
        Evaluation,
        Json,
        ResourceLocation,
        Run,
        State,
        Timeline,
        TimelineStep,
    )

_MOST_CHARACTERS = 400


def evaluation_lines(evaluation: Evaluation) -> Iterator[Line]:
    outcome = f" ({evaluation.outcome})" if evaluation.outcome else ""
    yield [(evaluation.graph, "bold"), " is ", coloured(evaluation.status_code), outcome]
    routes = filter(None, [evaluation.primary_route, *evaluation.alternative_routes])
    yield from columns(
        [
            "or" if position else "next",
            (route.node, "bold"),
            route.availability,
            (route.route_id, "dim"),
            route.hint or ("" if route.label == route.node else route.label),
        ]
        for position, route in enumerate(routes)
    )
    for diagnostic in evaluation.diagnostics:
        yield ["  ", coloured(diagnostic.severity), f"[{diagnostic.code}]: {diagnostic.message}"]
    yield [(f"revision {evaluation.revision}", "dim")]


def location_cells(location: ResourceLocation) -> list[Span]:
    request = location.materialize or {}
    where = f"ask the host: {request['handler']}" if "handler" in request else "materialize it"
    return [location.id, location.kind, nearby(location.file_path or where)]


def state_text(state: State) -> str:
    return abridged(compact_json(without_empty(state.to_dict())))


def abridged(text: str) -> str:
    note = " (--format json has all of it)" if len(text) > _MOST_CHARACTERS else ""
    return shortened(text, _MOST_CHARACTERS) + note


def change_lines(run: Run, events: Iterable[Mapping[str, Json]]) -> Iterator[Line]:
    """What these events of a Run set aside and why, and what it gave up on."""

    for event in events:
        if event["type"] == "node.outcome-recorded":  # its detail is the host's own
            continue
        if event["type"] == "run.gave-up":
            text = f"gave up on {short_name(event['node'], run.graph)}, which has no attempts left"
            yield [f"{text}: it is ", coloured(event["outcome"])]
        stale = event.get("detail", {}).get("stale", {})
        for because in dict.fromkeys(stale.values()):
            names = [short_name(key, run.graph) for key in stale if stale[key] == because]
            yield [f"{because}; ", ("now stale: ", "yellow"), abridged(", ".join(names))]
        if paths := ", ".join(event.get("detail", {}).get("setAside", ())):
            yield abridged(f"  set aside, and kept in event {event['sequence']}: {paths}")


def bad_lines(summary: BatchSummary) -> Iterator[Line]:
    for code, count in summary.by_error.items():
        example = f", such as {summary.first_errors[code]}"
        yield [(f"{counted(count, 'bad line')} ({code})", "red"), example]


def timeline_lines(timeline: Timeline, graph: str) -> Iterator[Line]:
    """A line for each event. The last column is filled only where the answer changed."""

    def answer(step: TimelineStep) -> str:
        if step.primary is None:
            return step.status_code or "not known"
        name = short_name(step.primary, graph)
        verb = "waits for a user" if step.status_code == "waiting-user" else "is next"
        return f"{name} {verb}"

    steps, rows = timeline.steps, list[list[Span]]()
    for step, (before, now) in zip(steps, pairwise(["", *map(answer, steps)]), strict=True):
        number = str(step.sequence).rjust(len(str(len(steps))))
        words = step.type, short_name(step.node or "", graph), step.outcome
        event = " ".join(filter(None, words))
        rows.append([number, (step.at, "dim"), event, coloured(now) if now != before else ""])
    yield from columns(rows, "")
    if stuck := next((step for step in steps if step.sequence == timeline.stuck_since), None):
        is_exact = stuck is steps[0] or steps[steps.index(stuck) - 1].known
        since = f"stuck since event {stuck.sequence}, at {stuck.at}"
        yield [(since if is_exact else f"{since}, or before", "bold red")]
    if steps and not steps[0].known:
        yield "Its events do not tell the earliest states. run start --history keeps them all."
