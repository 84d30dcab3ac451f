"""`route`"""

from argparse import Namespace
from collections.abc import Iterator

from agent_graph import AgentGraphError, PlannedCommand, Route, RouteAction
from agent_graph_cli.options import add_state, json_argument, situation_of
from agent_graph_cli.output import Line, Span, columns, emit, nearby
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import location_cells


def declare(commands: Commands) -> None:
    parser = commands.add("route", "resolve a Route into all that a host needs", _route)
    add_state(parser)
    parser.add_argument("ids", nargs="*", metavar="ROUTE_ID", help="default: the primary Route")
    parser.add_argument("--revision", metavar="DIGEST", help="refuse any other revision")
    parser.add_argument("--resource-receipts", metavar="JSON", help="what has been read, or @FILE")


def _route(options: Namespace) -> None:
    ids = list(options.ids)
    if options.graph and (options.skill or options.graph.startswith("route:")):
        ids, options.graph = [options.graph, *ids], None
    if len(ids) > 1:
        takes = "only a ROUTE_ID, beside --skill" if options.skill else "a GRAPH and a ROUTE_ID"
        raise AgentGraphError("route-arguments-invalid", f"route takes {takes}")
    _, graph, state, workspace, run = situation_of(options, is_acted_on=True)
    if run and run.is_cancelled and options.at is None:
        raise AgentGraphError("run-finished", "this Run was cancelled, so it has no Route")
    given = options.resource_receipts
    receipts = () if given is None else json_argument(given, "--resource-receipts").as_argument()
    route_id = ids[0] if ids else None
    route = graph.route(
        state, route_id, revision=options.revision, workspace=workspace, receipts=receipts
    )
    emit(options, route, lambda: _lines(route))


def _lines(route: Route) -> Iterator[Line]:
    yield [(route.node, "bold"), f" ({route.availability}): {route.hint or route.reason_code}"]
    yield from columns([(label, "dim"), text] for label, text in _rows(route))
    yield [(f"{route.route_id} at revision {route.revision}", "dim")]


def _rows(route: Route) -> Iterator[tuple[str, Span]]:
    resources = {"read": route.resources.required, "see": route.resources.recommended}
    for label, locations in resources.items():
        for location in locations:
            name, _, where = location_cells(location)
            note = " (already read)" if location.read_state == "current" else ""
            yield label, f"{name}: {where}{note}"
    if route.action:
        yield "do", _action_text(route.action, route.command_plan)
    if gate := route.gate:
        if step := gate.inspection_action:
            yield "inspect", _action_text(step.action, step.command_plan)
        decider = "a user" if gate.resolution == "user" else f"authority {gate.authority}"
        yield "decide", f"{gate.prompt} (by {decider})"
        if step := gate.resolution_action:
            yield "resolve", _action_text(step.action, step.command_plan)
    yield "record", route.after_action.record_node


def _action_text(action: RouteAction, plan: tuple[PlannedCommand, ...]) -> str:
    if action.skill:
        what = f"follow {nearby(action.skill.file_path)}"
    elif plan[0].command:
        what = f"{plan[0].command}, in the {plan[0].cwd} folder"
    else:
        what = f"call the host's {plan[0].handler}"
    return f"{what} (effect: {action.effect})"
