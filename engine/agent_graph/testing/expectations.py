"""What each field of a case's `expect` is compared with."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.interface import Program
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.route import PlannedCommand, Route
from agent_graph.records.state import State
from agent_graph.records.testing import Mismatch


class Evaluator(Protocol):
    """What a case needs of a Graph."""

    _program: Program

    def evaluate(self, state: State) -> Evaluation: ...
    def route(self, state: State) -> Route: ...
    def explain(self, state: State) -> Explanation: ...


def _observed(evaluation: Evaluation, route: Route | None) -> dict[str, Json]:
    """The value of every field that a case can expect, of those that have one."""
    seen: dict[str, Json] = {
        "statusCode": evaluation.status_code,
        "outcome": evaluation.outcome,
        "alternativeNodes": [each.node for each in evaluation.alternative_routes],
        "diagnosticsInclude": [each.code for each in evaluation.diagnostics],
        **(dict(_route_fields(route)) if route else {}),
    }
    return {name: value for name, value in seen.items() if value is not None}


def mismatches_in(expect: Mapping[str, Json], graph: Evaluator, state: State) -> Iterator[Mismatch]:
    evaluation = graph.evaluate(state)
    seen = _observed(evaluation, graph.route(state) if evaluation.primary_route else None)
    for name, expected in expect.items():
        actual = seen.get(name)
        is_met = (
            set(expected) <= set(seen[name]) if name == "diagnosticsInclude" else expected == actual
        )
        if not is_met:
            yield Mismatch(name, expected, actual)


def _route_fields(route: Route) -> Iterator[tuple[str, Json]]:
    yield "primaryNode", route.node
    yield "primaryReasonCode", route.reason_code
    yield "availability", route.availability
    yield "recordNode", route.after_action.record_node
    yield "requiredResources", [each.id for each in route.resources.required]
    yield "recommendedResources", [each.id for each in route.resources.recommended]
    yield from zip(("command", "handler"), _first(route.command_plan), strict=True)
    if gate := route.gate:
        yield "gateResolution", gate.resolution
        roles = {"inspection": gate.inspection_action, "resolution": gate.resolution_action}
        for role, planned in roles.items():
            if planned:
                skill, schema = planned.action.skill, planned.action.input_schema
                names = f"{role}Command", f"{role}Handler"
                yield from zip(names, _first(planned.command_plan), strict=True)
                yield f"{role}Skill", skill and skill.id
                yield f"{role}InputSchema", schema and schema.id


def _first(plan: tuple[PlannedCommand, ...]) -> tuple[str | None, str | None]:
    return (plan[0].command, plan[0].handler) if plan else (None, None)
