"""Materializing, and what hosts return."""

import json
import os
import subprocess
import sys

import pytest

import agent_graph
from agent_graph import State
from tests.support.command import eventually, is_gone
from tests.support.providers import (
    EXAMPLES,
    action,
    action_file,
    graph,
    refused,
    snapshot,
    terminal,
)

REVISION = "sha256:" + "1" * 64
NOTES = EXAMPLES / "release-notes"


@pytest.fixture
def materialize(provider, tmp_path):
    def run(command, **options):
        view = {
            "schema": "agent-graph.resource.graph-action.v1",
            "id": "view",
            "kind": "context-view",
        }
        view |= {"mediaType": "text/plain", "materializer": "m.json"}
        files = {"view.json": view, "m.json": action_file("m", runner="command", command=command)}
        node = action("a", resources={"required": ["view.json"]})
        loaded = provider(graph([node, terminal()]), files=files)
        folders = {"cache": tmp_path / "cache", "workspace": tmp_path}
        return loaded.materialize("view", revision=REVISION, **folders, **options)

    return run


def test_output_is_stored_under_its_digest_with_a_receipt(materialize, tmp_path):
    location = materialize("echo hello")
    stem = location.digest.removeprefix("sha256:")
    assert location.file_path.read_text() == "hello\n"
    assert sorted(os.listdir(tmp_path / "cache")) == [f"{stem}.receipt.json", f"{stem}.txt"]


def test_a_materializer_sees_only_a_small_environment(materialize, monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    command = 'echo "$SECRET|$ADDED|$AGENT_GRAPH_INPUT|$(cat)"'
    location = materialize(command, input={"b": 1.0, "a": 2}, environment={"ADDED": "y"})
    assert location.file_path.read_text() == '|y|{"b":1,"a":2}|\n'


def test_a_child_that_is_left_on_stdout_is_not_waited_for(materialize, tmp_path):
    location = materialize("sleep 600 & echo $! > child; echo done", timeout_ms=500_000)
    assert location.file_path.read_text() == "done\n"
    assert eventually(lambda: is_gone(int((tmp_path / "child").read_text())))


@pytest.mark.parametrize(
    ("code", "command", "limit"),
    [
        ("materializer-timeout", "sleep 600", {"timeout_ms": 1000}),
        ("materializer-output-limit", "yes", {"max_output_bytes": 100}),
        ("materializer-error-limit", "yes >&2", {"max_error_bytes": 100}),
        ("materializer-timeout", "exec >&- 2>&-; sleep 600", {"timeout_ms": 1000}),
        ("materializer-failed", "exit 3", {}),
        ("materializer-failed", "sleep 600 & exit 3", {}),
    ],
)
def test_a_failure_leaves_no_process_and_no_file(materialize, tmp_path, code, command, limit):
    with refused(code):
        materialize(f"sleep 600 >/dev/null 2>&1 & echo $! > child; {command}", **limit)
    assert eventually(lambda: is_gone(int((tmp_path / "child").read_text())))
    assert sorted(os.listdir(tmp_path)) == ["child", "p0"]


@pytest.mark.parametrize(
    ("code", "resource", "revision"),
    [
        ("revision-invalid", "notes.changes", "1"),
        ("resource-static", "resources/style.md", REVISION),
        ("materializer-host-required", "notes.issues", REVISION),
        ("resource-missing", "notes.other", REVISION),
        ("path-outside-provider", "../x", REVISION),
    ],
)
def test_what_cannot_be_materialized(tmp_path, code, resource, revision):
    with refused(code):
        agent_graph.load(NOTES / "provider.yaml").materialize(
            resource, cache=tmp_path, revision=revision
        )
    assert snapshot(tmp_path) == {}


@pytest.fixture
def notes():
    return agent_graph.load(NOTES / "provider.yaml").graph("notes")


def result_for(location, **output):
    return {
        "schema": "agent-graph.host-action-result.v1",
        "handler": "tracker.search",
        "input_digest": agent_graph.host_input_digest(location),
        "output": {"schema": "example.tracker-issues.v1", **output},
        "receipt": {"adapter": "test", "adapter_version": "1.0.0"},
    }


@pytest.mark.parametrize(
    "output",
    [
        {"inline": ["é", "b"]},
        {"inline": []},
        {"resource": {"ref": "r", "digest": REVISION}},
    ],
)
def test_a_stored_result_stays_valid_until_the_revision_moves_on(notes, output):
    location = notes.route().resources.required[2]
    result = result_for(location, **output)
    receipt = agent_graph.accept_host_result(
        location, json.loads(json.dumps(result, sort_keys=True))
    )
    assert receipt.digest == agent_graph.host_output_digest(result)
    routes = (notes.route(state, receipts=[receipt]) for state in (State(), State({"new": 1})))
    assert [route.resources.required[2].read_state for route in routes] == [
        "current",
        "read-required",
    ]


@pytest.mark.parametrize(
    ("code", "wrong"),
    [
        ("schema-invalid", {"receipt": {}}),
        ("host-action-handler-mismatch", {"handler": "other"}),
        ("host-action-input-stale", {"input_digest": REVISION}),
        ("host-action-output-schema-mismatch", {"output": {"schema": "other.v1", "inline": 1}}),
    ],
)
def test_a_result_for_another_request(notes, code, wrong):
    file, _, location = notes.route().resources.required
    result = result_for(location, inline=[]) | wrong
    with refused(code):
        agent_graph.validate_host_result(location, result)
    with refused("host-action-location-invalid"):
        agent_graph.validate_host_result(file, result)


@pytest.mark.parametrize("output", [{"error": "rate limited"}, None, ["a", 1]])
def test_an_inline_output_that_breaks_its_schema_gets_no_receipt(notes, command, output):
    location = notes.route().resources.required[2]
    result = result_for(location, inline=output)
    with refused("schema-invalid") as caught:
        agent_graph.accept_host_result(location, result)
    assert "output.inline does not fit" in caught.value.message
    given = "resource", "accept", location.id, "--result", json.dumps(result), "--format", "json"
    assert command("-m", NOTES / "provider.yaml", *given).error["code"] == "schema-invalid"


def test_an_inline_output_that_is_not_json_is_refused(notes):
    location = notes.route().resources.required[2]
    with pytest.raises(agent_graph.AgentGraphError, match="set"):
        agent_graph.validate_host_result(location, result_for(location, inline=[{"a"}]))


def test_a_stored_location_cannot_vouch_for_an_inline_output(notes):
    stored = notes.route().resources.required[2].to_dict()
    with refused("host-action-location-invalid"):
        agent_graph.accept_host_result(stored, result_for(stored, inline={"error": "none"}))
    managed = result_for(stored, resource={"ref": "r", "digest": REVISION})
    assert agent_graph.accept_host_result(stored, managed).digest == REVISION


def test_the_example_host_drives_its_provider_to_the_end():
    printed = subprocess.check_output([sys.executable, NOTES / "host.py"], text=True)
    assert printed.splitlines()[-1] == "complete"
