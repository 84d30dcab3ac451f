"""Records that several commands show to people."""

from collections.abc import Iterator

from agent_graph import BatchSummary, Evaluation, ResourceLocation, State
from agent_graph.core.text import counted
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_cli.output import Line, Span, columns, nearby, word

_MOST_STATE_CHARACTERS = 400


def evaluation_lines(evaluation: Evaluation) -> Iterator[Line]:
    outcome = f" ({evaluation.outcome})" if evaluation.outcome else ""
    yield [(evaluation.graph, "bold"), " is ", word(evaluation.status_code), outcome]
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
        yield ["  ", word(diagnostic.severity), f"[{diagnostic.code}]: {diagnostic.message}"]
    yield [(f"revision {evaluation.revision}", "dim")]


def location_cells(location: ResourceLocation) -> list[Span]:
    request = location.materialize or {}
    where = f"ask the host: {request['handler']}" if "handler" in request else "materialize it"
    return [location.id, location.kind, nearby(location.file_path or where)]


def state_text(state: State) -> str:
    text = json_bytes({part: value for part, value in state.to_dict().items() if value}).decode()
    if len(text) > _MOST_STATE_CHARACTERS:
        return f"{text[:_MOST_STATE_CHARACTERS]}... (--format json has all of it)"
    return text


def bad_lines(summary: BatchSummary) -> Iterator[Line]:
    for code, count in summary.by_error.items():
        yield [
            (f"{counted(count, 'bad line')} ({code})", "red"),
            f", such as {summary.first_errors[code]}",
        ]
