"""Finding and reading test cases and scenarios, and comparing an `expect` with an answer."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.serialisation import Json, without_none
from agent_graph.evaluator.program import Program
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.paths import absolute, definition_files, relative_path
from agent_graph.formats.schemas.definitions import TEST_CASE
from agent_graph.formats.schemas.properties import SCENARIO, SCENARIO_SCHEMA
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.route import PlannedCommand, Route
from agent_graph.records.state import State
from agent_graph.records.testing import Mismatch


@dataclass(frozen=True)
class Case:
    """A test case or a scenario. A scenario has no `expect`, and starts in its `state`."""

    name: str
    graph: str
    entry: str
    state: State
    expect: Mapping[str, Json] | None
    document: Document


def usual_folders() -> list[Path]:
    """The default folders that have cases. If neither has, `tests`, so that the error names it."""
    folders = [absolute("tests"), absolute("scenarios")]
    return [each for each in folders if each.exists() and definition_files(each)] or folders[:1]


def read_cases(*paths: Path, allow_none: bool = False) -> list[Case]:
    """The cases and scenarios of files and folders. A file that is reached twice counts once."""
    files: dict[str, Path] = {}
    for path in paths:
        for file in _case_files(path, allow_none):
            files.setdefault(os.path.realpath(file), file)
    faults = Faults()
    cases = list(_readable(files.values(), faults))
    faults.raise_any()
    return cases


def select_cases(cases: list[Case], text: str | None) -> list[Case]:
    """The cases with the text in their name or relative path. An absolute one could match all."""
    if text is None:
        return cases
    kept = [c for c in cases if text in c.name or text in relative_path(c.document.name)]
    if not kept:
        raise AgentGraphError("test-cases-empty", f'no case has "{text}" in its name or its path')
    return kept


def _case_files(path: Path, allow_none: bool) -> list[Path]:
    if not os.path.exists(path):
        if allow_none:
            return []
        raise AgentGraphError("test-path-missing", f"{path} does not exist")
    if not ((files := definition_files(path)) or allow_none):
        raise AgentGraphError("test-cases-empty", f"{path} holds no .yaml, .yml or .json file")
    return files


def _readable(files: Iterable[Path], faults: Faults) -> Iterator[Case]:
    for file in files:
        with faults.gathering():
            value = (document := read_document(file)).value
            fields = value if isinstance(value, dict) else {}
            if fields.get("schema") == SCENARIO_SCHEMA or "moves" in fields:
                check_schema(document, SCENARIO)
                state = State(value.get("facts"), None, value.get("authorities", ()))
            else:
                check_schema(document, TEST_CASE)
                state = State(**value.get("state", {}))
            entry = value.get("entry", "default")
            yield Case(value["name"], value["graph"], entry, state, value.get("expect"), document)


class Evaluator(Protocol):
    """What a case needs of a Graph."""

    _program: Program

    def evaluate(self, state: State) -> Evaluation: ...
    def route(self, state: State) -> Route: ...
    def explain(self, state: State) -> Explanation: ...


def _observed(evaluation: Evaluation, route: Route | None) -> dict[str, Json]:
    """What was observed, under the field names of `expect`. A field with no value is left out."""
    seen: dict[str, Json] = {
        "statusCode": evaluation.status_code,
        "outcome": evaluation.outcome,
        "alternativeNodes": [each.node for each in evaluation.alternative_routes],
        "diagnosticsInclude": [each.code for each in evaluation.diagnostics],
        **(dict(_route_fields(route)) if route else {}),
    }
    return without_none(seen)


def mismatches_in(expect: Mapping[str, Json], graph: Evaluator, state: State) -> Iterator[Mismatch]:
    evaluation = graph.evaluate(state)
    seen = _observed(evaluation, graph.route(state) if evaluation.primary_route else None)
    for name, expected in expect.items():
        actual = seen.get(name)
        is_subset = name == "diagnosticsInclude"
        if not (set(expected) <= set(seen[name]) if is_subset else expected == actual):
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
