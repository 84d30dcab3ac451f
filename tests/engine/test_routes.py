"""Routes, and the schemas that results are published under."""

import json

import pytest
from jsonschema import Draft202012Validator

import agent_graph
from agent_graph import ReadReceipt, State
from agent_graph.api.schemas import SCHEMAS, schema_file
from agent_graph.formats.files.document import read_document
from tests.support.providers import (
    EXAMPLES,
    action,
    action_file,
    edge,
    gate,
    graph,
    refused,
    terminal,
)

DRAFTED = State({"report": {"digest": "d"}})


def fits(name, value):
    return Draft202012Validator(json.loads(agent_graph.schema_path(name).read_text())).is_valid(
        value
    )


def test_an_agent_action_puts_its_skill_first(report):
    route = report.route()
    assert [each.id for each in route.resources.required] == [
        "skill.report",
        "report.outline",
    ]
    assert (route.command_plan, route.after_action.record_node) == ((), "report/draft")


def test_every_word_of_a_script_is_quoted(provider):
    script = action_file(
        "s", runner="script", runtime="python", entry="a b.py", args=["it's", "$x"]
    )
    loaded = provider(graph([action("a", "s"), terminal()]), files={"s.json": script, "a b.py": ""})
    (planned,) = loaded.graph("main").route(workspace="/w").command_plan
    assert planned.command == f"python3 '{loaded.manifest.parent}/a b.py' 'it'\"'\"'s' '$x'"
    assert str(planned.working_directory) == "/w"


def test_a_delegated_gate_takes_its_delegated_actions(provider):
    actions = {"inspectionAction": "read.json", "resolutionAction": "write.json"}
    delegated = {"inspection": "skip", "resolutionAction": "external.json"}
    main = provider(graph([gate("g", "ship", **actions, delegated=delegated), terminal()])).graph(
        "main"
    )
    asked, decided = main.route().gate, main.route(State(authorities=["ship"])).gate
    assert (asked.inspection_action.action.id, asked.resolution_action.action.id) == (
        "read",
        "write",
    )
    assert (decided.inspection_action, decided.resolution_action.action.id) == (None, "external")


def test_a_candidate_that_is_not_listed_can_be_resolved(provider):
    branches = [action(f"p{n}", priority=-n) for n in range(6)]
    edges = [edge("start", node["id"]) for node in branches]
    main = provider(graph([action("start"), *branches, terminal()], edges)).graph("main")
    state = State(outcomes={"main/start": "completed"})
    last = main._program.decide(state).candidates[-1]
    assert main.route(state, last.route_id(main.evaluate(state).revision)).node == "p5"


def test_a_stale_request_is_refused(report):
    earlier = report.evaluate()
    with refused("route-revision-stale"):
        report.route(DRAFTED, earlier.primary_route.route_id, revision=earlier.revision)
    with refused("route-stale"):
        report.route(DRAFTED, earlier.primary_route.route_id)
    with refused("route-unavailable"):
        report.route(State(outcomes={"report/draft": "failed"}))


def test_receipts_mark_what_was_read_and_change_no_identity(report):
    unread = report.route()
    skill, outline = unread.resources.required
    route = report.route(
        receipts=[ReadReceipt(outline.id, outline.digest), ReadReceipt(skill.id, outline.digest)]
    )
    assert [each.read_state for each in route.resources.required] == ["read-required", "current"]
    assert route.route_id == unread.route_id
    others = {
        "schema": "agent-graph.resource-read-receipts.v1",
        "provider": "other",
        "receipts": [],
    }
    with refused("resource-receipts-provider-mismatch"):
        report.route(receipts=others)


def test_evaluate_many_is_lazy(report):
    def endless():
        while True:
            yield DRAFTED

    assert next(report.evaluate_many(endless())).primary_route.node == "approve"


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_shipped_schemas_are_those_of_the_shapes(name):
    assert agent_graph.schema_path(name).read_bytes() == schema_file(name), "run: make schemas"
    Draft202012Validator.check_schema(json.loads(schema_file(name)))


def test_what_we_read_and_write_fits_the_published_schemas(weekly, report):
    provider = agent_graph.load()
    notes = agent_graph.load(EXAMPLES / "release-notes/provider.yaml").graph("notes")
    records = [
        *(("evaluation", report.evaluate(state)) for state in (State(), DRAFTED)),
        *(("route", route) for route in (report.route(), report.route(DRAFTED), notes.route())),
        ("code-location", provider.locate_code("route.report.draft")),
        ("bundle", provider.build()),
        ("run", agent_graph.RunFile("run.json").start(report)),
        ("skill-binding", agent_graph.load_skill("skills/report/SKILL.md")),
        ("error", agent_graph.AgentGraphError("code", "message")),
    ]
    assert all(fits(name, record.to_dict()) for name, record in records)
    written = read_document("graphs/report.yaml").value
    assert fits("graph", written)
    assert not fits("graph", {**written, "nodes": [{"id": "a", "kind": "gate"}]})
