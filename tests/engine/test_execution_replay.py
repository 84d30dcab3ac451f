"""Evaluating, explaining and checking execution graphs."""

import pytest

import agent_graph
from agent_graph import State
from tests.support.execution import FORK, document
from tests.support.providers import EXAMPLES, refused, write_files

LOOP = "agent>router router>agent:loop router>respond:resolved"
AFTER_FORK = FORK.replace(
    "join>respond", "join>router router>parallel:loop router>respond:resolved"
)
YES = {"resolved": True}


@pytest.fixture
def load(tmp_path):
    def loaded(written):
        write_files(
            tmp_path, {"flow.json": document(written) if isinstance(written, str) else written}
        )
        return agent_graph.load(tmp_path / "flow.json")

    return loaded


@pytest.mark.parametrize(
    ("text", "visits", "status", "seen"),
    [
        (LOOP, {"agent": [{}] * 3}, "actionable", ["agent"]),
        (LOOP, {"agent": [{}] * 4}, "complete", []),
        (LOOP, {"agent": [YES, "not reached"]}, "complete", []),
        (LOOP, {"agent": [{"resolved": 1}]}, "error", ["visit-invalid"]),
        (LOOP, {"agent": YES}, "error", ["visit-invalid"]),
        (LOOP, [], "error", ["visit-invalid"]),
        (FORK, {}, "actionable", ["tool", "agent"]),
        (FORK, {"tool": [None]}, "actionable", ["agent"]),
        (FORK, {"agent": [7]}, "error", ["visit-invalid"]),
        (FORK.replace("tool", "approval"), {}, "actionable", ["agent", "approval"]),
        (FORK.replace("tool", "approval"), {"agent": [{}]}, "waiting-user", ["approval"]),
        (AFTER_FORK, {"tool": [0], "agent": [{}]}, "actionable", ["tool", "agent"]),
        (AFTER_FORK, {"tool": [0], "agent": [YES]}, "complete", []),
        (AFTER_FORK, {"tool": [0] * 4, "agent": [{}] * 4}, "complete", []),
        (
            "approval>respond:yes",
            {"approval": [{"decision": "Yes"}]},
            "error",
            ["branch-undeclared"],
        ),
        ("approval>respond", {"approval": [{"decision": ""}]}, "error", ["branch-undeclared"]),
        ("router>router:loop router>respond:resolved", {}, "error", ["control-cycle"]),
    ],
)
def test_replay(load, text, visits, status, seen):
    evaluation = load(text).graph().evaluate(State({"visits": visits}))
    routes = filter(None, [evaluation.primary_route, *evaluation.alternative_routes])
    assert evaluation.status_code == status
    assert [route.node for route in routes] + [each.code for each in evaluation.diagnostics] == seen


def test_routes(load):
    work, approval = load(LOOP).graph().route(), load("approval>respond:yes").graph().route()
    assert (work.action.handler, work.action.effect, work.reason_code) == (
        "agent",
        "external",
        "route.agent",
    )
    assert (approval.gate.prompt, approval.availability) == ("Go on?", "requires-user")


def test_an_explanation_tells_of_the_router_and_the_branch_that_is_awaited():
    desk = agent_graph.load(EXAMPLES / "support-desk/desk.json").graph()
    state = State({"visits": {"triage": [{"branch": "refund"}], "research": [{}] * 3}})
    explanation = desk.explain(state, "desk/sign-off")
    assert explanation.blockers == ("desk/find-order",)
    assert "3 of 3 iterations used, not resolved" in str(explanation)
    assert 'it waits for branch "order"' in str(explanation)


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("approval-in-branch", FORK.replace("tool>join", "tool>approval approval>join:yes")),
        ("approval-edge-unlabelled", "approval>respond"),
        ("control-cycle", "router>router:loop router>respond:resolved"),
        ("node-unreachable", "tool>respond tool2>respond"),
        (
            "node-id-colon",
            {"entry": "a:b", "nodes": [{"id": "a:b", "kind": "respond"}], "edges": []},
        ),
        (
            "tool-name-invalid",
            {**document("tool>tool"), "nodes": [{"id": "tool", "kind": "tool", "toolName": "x"}]},
        ),
    ],
)
def test_warnings(load, code, written):
    report = load(written).check()
    assert [finding.code for finding in report.findings] == [code]
    assert report.passes() and not report.passes(strict=True)


def test_what_needs_a_provider_is_refused(load):
    flow = load(LOOP)
    for attempt in (
        flow.build,
        flow.codes,
        lambda: agent_graph.RunFile(flow.manifest.with_name("run.json")).start(flow.graph()),
        lambda: flow.test(coverage=True),
        lambda: flow.graph().diff(flow.graph()),
    ):
        with refused("operation-unsupported"):
            attempt()
    with refused("graph-missing"):
        flow.graph("other")
