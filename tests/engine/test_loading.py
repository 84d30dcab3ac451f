"""Each fault of a definition has its code and its place."""

import json

import pytest

import agent_graph
from tests.support.providers import (
    EXAMPLES,
    action,
    action_file,
    call,
    edge,
    edit,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)

A, DONE = action("a"), terminal()
DELEGATED = {"inspection": "skip"}


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("schema-invalid", graph([action("a", priority=True), DONE])),
        ("schema-invalid", graph([action("a\n"), DONE])),
        ("schema-invalid", graph([action("a", graph="main"), DONE])),
        ("schema-invalid", graph([action("a", requiresFacts=[{"path": "x"}]), DONE])),
        ("schema-invalid", graph([A, DONE], [edge("a", "done", "failed", "failed")])),
        ("schema-invalid", graph([action("a", "../outside"), DONE])),
        ("graph-node-duplicate", graph([A, A, DONE], [])),
        ("graph-terminal-missing", graph([A])),
        ("graph-entry-missing", graph([DONE], other="nowhere")),
        ("graph-edge-node-missing", graph([DONE], [edge("nowhere", "done")])),
        ("graph-terminal-edge-invalid", graph([DONE, A])),
        (
            "graph-edge-duplicate",
            graph([A, DONE], [edge("a", "done"), edge("a", "done", "completed")]),
        ),
        ("graph-repeat-target-invalid", graph([A, DONE], [repeat("a", "done")])),
        ("graph-gated-by-source-invalid", graph([A, DONE], [edge("a", "done", kind="gatedBy")])),
        ("graph-flow-cycle", graph([A, DONE], [edge("a", "a")])),
        ("subgraph-missing", graph([call("a", "other"), DONE])),
        ("subgraph-entry-missing", graph([call("a", "main", entry="other"), DONE])),
        ("graph-recursion", graph([call("a", "main"), DONE])),
        ("file-missing", graph([action("a", "absent"), DONE])),
        ("gate-inspection-effect-invalid", graph([gate("a", inspectionAction="write.json"), DONE])),
        ("gate-resolution-effect-invalid", graph([gate("a", resolutionAction="read.json"), DONE])),
        ("gate-delegated-policy-invalid", graph([gate("a", delegated={}), DONE])),
        ("gate-delegated-inspection-missing", graph([gate("a", "x", delegated=DELEGATED), DONE])),
    ],
)
def test_faults_of_a_graph(provider, code, written):
    with refused(code) as caught:
        provider(written)
    assert "main.graph.json:" in caught.value.diagnostics[0].place


@pytest.mark.parametrize(
    ("code", "file", "old", "new"),
    [
        ("code-catalog-code-duplicate", "codes.yaml", "report.approve", "report.draft"),
        ("route-reason-code-missing", "codes.yaml", "report.approve", "report.other"),
        ("route-reason-code-kind-invalid", "codes.yaml", "route-reason", "diagnostic"),
        ("action-id-duplicate", "actions/publish.yaml", "report.publish", "report.draft"),
        ("graph-id-duplicate", "provider.yaml", "graphs:", "graphs:\n  - ./graphs/report.yaml"),
        ("resource-kind-invalid", "resources/outline.md", "template", "context-view"),
        ("resource-metadata-invalid", "resources/outline.md", "report.outline", "7"),
        ("frontmatter-missing", "resources/outline.md", "---", ""),
    ],
)
def test_faults_of_other_definitions(weekly, code, file, old, new):
    edit(weekly / file, old, new)
    with refused(code):
        agent_graph.load()


HOST = {"runner": "host", "handler": "h", "inputSchema": "in.json", "outputSchema": "out.json"}
VIEW = {"id": "view", "kind": "context-view", "mediaType": "text/plain", "materializer": "m.json"}
HOST_VIEW = {"schema": "agent-graph.resource.host-action.v1", **VIEW, "input": {}}


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("materializer-effect-invalid", {"m.json": action_file("m", "write", **HOST)}),
        (
            "materializer-runner-invalid",
            {"view.json": {"schema": "agent-graph.resource.v1", **VIEW}},
        ),
        ("host-materializer-runner-invalid", {"m.json": action_file("m")}),
        (
            "host-materializer-contract-missing",
            {"m.json": action_file("m", runner="host", handler="h")},
        ),
        ("schema-compile-failed", {"in.json": {"$id": "in.v1", "type": "thing"}}),
        ("schema-compile-failed", {"out.json": {"$id": "o.v1", "items": {"$ref": "other.json"}}}),
        ("schema-protocol-id-missing", {"out.json": {}}),
        ("schema-protocol-id-unversioned", {"out.json": {"$id": "out.v0"}}),
        ("schema-invalid", {"in.json": {"$id": "in.v1", "required": ["query"]}}),
    ],
)
def test_faults_of_a_materializer(provider, code, files):
    sound = {"view.json": HOST_VIEW, "m.json": action_file("m", **HOST)}
    sound |= {"in.json": {"$id": "in.v1"}, "out.json": {"$id": "out/v2"}}
    written = graph([action("a", resources={"required": ["view.json"]}), DONE])
    assert provider(written, files=sound).inspect().counts.resources == 1
    with refused(code):
        provider(written, files=sound | files)


def test_a_link_may_not_lead_out_of_the_provider(weekly):
    outside = (weekly / "actions/draft.yaml").rename(weekly.parent / "draft.yaml")
    (weekly / "actions/draft.yaml").symlink_to(outside)
    with refused("path-symlink-outside-provider"):
        agent_graph.load()


def test_a_stage_reports_all_its_faults_with_the_nearest_names(weekly):
    edit(weekly / "graphs/report.yaml", "to: publish", "to: publsh")
    edit(weekly / "graphs/report.yaml", "default: draft", "default: drift")
    with refused("graph-entry-missing") as caught:
        agent_graph.load()
    found = [(fault.detail["line"], fault.suggestion) for fault in caught.value.diagnostics]
    assert found == [(4, "draft"), (50, "publish")]


def test_a_whole_number_may_be_written_with_a_point(provider):
    nodes = provider(graph([action("a", priority=3.0), DONE])).inspect().graphs[0].nodes
    assert json.dumps(nodes[0].priority) == "3"


@pytest.mark.parametrize(
    "manifest",
    ["weekly-report/provider.yaml", "release-notes/provider.yaml", "support-desk/desk.json"],
)
def test_the_examples_pass_their_cases_and_checks(manifest):
    example = agent_graph.load(EXAMPLES / manifest)
    assert example.test(example.manifest.parent / "tests").passed
    assert example.check().allowing("outcome-unhandled", "loop-unbounded").findings == ()


def test_spaces_and_other_scripts_in_paths(provider):
    files = {"mes actions/écrire 文.json": action_file("accented")}
    main = provider(graph([action("a", "mes actions/écrire 文"), DONE]), files=files).graph("main")
    assert main.route().action.id == "accented"


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        (graph([A, DONE], [edge("a", "done") | {"on": "failure"}]), "outcomes: [failed]"),
        (graph([A, DONE], [edge("a", "done") | {"when": "x > 1"}]), "requiresFacts"),
        (graph([action("a", maxAttempts=3), DONE]), "kind: repeat"),
        (graph([action("a", depends_on=["b"]), DONE]), "the Graph's edges"),
        (graph([action("a", run="make"), DONE]), "a file of its own"),
        (graph([A | {"action": action_file("inline")}, DONE]), "move the definition to a file"),
        (graph([A | {"action": "write"}, DONE]), "is an id; write the path of the file that"),
        (graph([A | {"action": "write"}, DONE]), 'did you mean "write.json"'),
    ],
)
def test_a_habit_from_another_tool_is_answered_with_ours(provider, written, advice):
    with pytest.raises(agent_graph.AgentGraphError) as caught:
        provider(written)
    assert advice in caught.value.message


@pytest.mark.parametrize("text", ["", "# nothing yet\n"])
def test_an_empty_file_is_called_empty(weekly, command, text):
    (weekly / "facts.yaml").write_text(text)
    assert "empty" in command("evaluate", "report", "--facts", "@facts.yaml").err
    (weekly / "actions/draft.yaml").write_text(text)
    with refused("schema-invalid") as caught:
        agent_graph.load()
    assert "draft.yaml" in caught.value.message
    assert "empty, and must be an Action" in caught.value.message


POLICY = "schema: agent-graph.policy.v1\nnodes: {main/a: {attempts: 1}}\n"


@pytest.mark.parametrize(
    "files",
    [
        {"policy.yaml": POLICY},
        {"policy.yaml": POLICY + "facts: {"},
        {"provider.policy.yml": "nodes: {"},
        {"limits.JSON": {"nodes": {}, "schema": "agent-graph.policy.v2"}},
        {"provider.policy.yaml.txt": POLICY.encode("utf-16")},
        {"provider.policy.yaml": POLICY, "production.yaml": POLICY},
    ],
)
def test_a_policy_under_another_name_is_refused(provider, files):
    with refused("policy-invalid") as caught:
        provider(graph([action("a"), terminal()]), files=files)
    assert list(files)[-1] in caught.value.message


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": f"Write this:\n```yaml\n{POLICY}```"},
        {"run.json": {"schema": "other", "policy": {"schema": "agent-graph.policy.v1"}}},
        {"provider.policy.yaml": POLICY, "provider.policy.yaml~": POLICY},
        {"earlier/policy.yaml": POLICY},
    ],
)
def test_a_file_that_only_resembles_a_policy_is_left_alone(provider, files):
    assert provider(graph([action("a"), terminal()]), files=files).id == "test"
