"""Records that several commands show to people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent_graph.core.serialisation import without_empty
from agent_graph.core.text import counted, shortened
from agent_graph.formats.files.json_text import compact_json
from agent_graph_cli.output import Line, Span, coloured, columns, nearby

if TYPE_CHECKING:  # a command imports only the records that it shows
    from agent_graph import (
        BatchSummary,
        Evaluation,
        ResourceLocation,
        State,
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


def bad_lines(summary: BatchSummary) -> Iterator[Line]:
    for code, count in summary.by_error.items():
        example = f", such as {summary.first_errors[code]}"
        yield [(f"{counted(count, 'bad line')} ({code})", "red"), example]
