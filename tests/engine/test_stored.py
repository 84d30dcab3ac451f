"""Files that an earlier release wrote still open, and give the identities that they gave then.

Nothing in `tests/stored` may be edited. The revisions, Route ids and bundle digest of its Provider
are also those of the JavaScript implementation, version 0.2.6.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import agent_graph
from agent_graph import ExecutionGraph, RunFile
from tests.support.providers import refused, snapshot

STORED = Path(__file__).parents[1] / "stored"
IN_TIME = datetime(2026, 1, 1, 0, 5, tzinfo=UTC)  # the stored leases still stand
AWKWARD = {
    "facts": {"Zeta": 1e21, "alpha": [0.1, 1e-7, None], "_x": {"10": 1, "9": 2, "é": "中"}},
    "outcomes": {"main/work": "pending"},
    "authorities": ["b", "a"],
}


@pytest.mark.parametrize("manifest", ["provider/provider.yaml", "bundle/manifest.json"])
def test_a_providers_cases_pass(manifest):
    report = agent_graph.load(STORED / manifest).test(STORED / "provider/tests")
    assert (report.total, report.passed) == (2, True)


@pytest.mark.parametrize(
    ("state", "revision", "route_id"),
    [
        (
            {},
            "3b6986e186a68bbd8af6848b455408d8e526b830534f468016457fe77db29af2",
            "e3fe0c0a1984d710bb45",
        ),
        (
            AWKWARD,
            "2af69f3f2650b6065dfdb3c2d9a7b196832ac44a2848bc2174b4d05f5765c172",
            "02f98bc0831e2d66ad9d",
        ),
    ],
)
def test_revisions_and_route_ids(state, revision, route_id):
    evaluation = agent_graph.load(STORED / "provider/provider.yaml").graph("main").evaluate(state)
    assert evaluation.revision == f"sha256:{revision}"
    assert evaluation.primary_route.route_id == f"route:{route_id}"


def test_a_bundle_is_built_as_it_was(tmp_path):
    bundle = agent_graph.load(STORED / "provider/provider.yaml").build(tmp_path / "bundle")
    assert (
        bundle.digest == "sha256:6e53a8b8802e0c1f32f1beeef72c63022ee39e75cc99ffbd87adc4ce88d820bb"
    )
    assert snapshot(tmp_path / "bundle") == snapshot(STORED / "bundle")


def test_a_run_and_its_checkpoint_open_whole(tmp_path):
    run = RunFile(STORED / "run.json").read()
    assert run.to_dict() == json.loads((STORED / "run.json").read_bytes())
    revision = run.evaluate(agent_graph.load(STORED / "provider/provider.yaml")).revision
    assert revision == "sha256:235b2e1d00522057ffbbfb507e02b8cc2639f5dc3b9268a0241a5e5702c8b5b3"
    resumed = RunFile(tmp_path / "run.json").resume(STORED / "checkpoint.json")
    assert (resumed.facts, resumed.outcomes) == (run.facts, run.outcomes)


def test_a_run_from_before_steps_can_be_stepped():
    provider = agent_graph.load(STORED / "provider/provider.yaml")
    run = RunFile(STORED / "run.json").read()
    stepped = run.reset(provider, "main/work").step(provider, "main/work", "completed")
    assert stepped.evaluate(provider).status_code == "complete"
    assert stepped.events[: len(run.events)] == run.events


def test_a_run_with_steps_and_history_opens_whole_and_goes_on():
    provider = agent_graph.load(STORED / "stepped/provider.yaml")
    run = RunFile(STORED / "stepped/run.json").read()
    assert run.to_dict() == json.loads((STORED / "stepped/run.json").read_bytes())
    timeline = json.loads((STORED / "stepped/timeline.json").read_bytes())
    assert run.timeline(provider).to_dict() == timeline
    assert run.status(provider).attempts == {"main/write": 2, "main/review": 2}

    run = run.step(provider, "main/write", "completed", patch={"sha": "c"})
    assert run.facts == {"sha": "c", "_laps": 1}
    assert run.evaluate(provider).primary_route.node == "test"
    assert run.timeline(provider).to_dict()["steps"][:-1] == timeline["steps"]


def test_to_migrate_such_a_run_starts_the_watch_on_its_evidence():
    provider = agent_graph.load(STORED / "stepped/provider.yaml")
    run = RunFile(STORED / "stepped/run.json").read().migrate(provider).patch_facts({"sha": "c"})
    assert run.evaluate(provider).primary_route.node == "test"


def claimed(name):
    provider, path = agent_graph.load(STORED / "claimed/provider.yaml"), STORED / f"claimed/{name}"
    run = RunFile(path).read()
    assert run.to_dict() == json.loads(path.read_bytes())
    return provider, run


def test_a_run_with_a_lap_and_open_claims_goes_on():
    provider, run = claimed("lapped.json")
    timeline = json.loads((STORED / "claimed/timeline.json").read_bytes())
    assert run.timeline(provider).to_dict() == timeline
    assert [(each.node, each.by) for each in run.status(provider).claims] == [
        ("main/lint", "one"),
        ("main/test", "two"),
    ]
    run = run.step(provider, "main/test", "completed", claim=9, now=IN_TIME)
    assert run.facts["checks"] == {"1": "a note"}  # that release left a null in the gap
    patch = {"checks": ["passed", "a note"]}
    run = run.step(provider, "main/lint", "completed", patch=patch, claim=7, now=IN_TIME)
    assert run.evaluate(provider).primary_route.node == "deploy"


def test_a_stored_claim_on_an_effect_is_held_to_the_guarantees():
    provider, run = claimed("deploying.json")
    with refused("run-busy"):
        run.patch_facts({"sha": "b"}, now=IN_TIME)
    assert run.tick().outcomes["main/deploy"]["outcome"] == "unverified"
    late = run.tick().step(provider, "main/deploy", "completed", claim=6)
    assert late.evaluate(provider).outcome == "completed"
    assert provider.test(STORED / "claimed/scenarios").passed


def test_properties_are_proved_as_they_were():
    provider = agent_graph.load(STORED / "stepped/provider.yaml")
    report = provider.verify(STORED / "stepped/properties.yaml")
    assert [each.result for each in report.results] == ["proved", "proved"]


def test_an_execution_graph_opens_whole():
    text = (STORED / "desk.json").read_text()
    assert ExecutionGraph.from_json(text).to_json() == text
    route = agent_graph.load(STORED / "desk.json").graph().evaluate().primary_route
    assert route.route_id == "route:b38ded871aac8eeb95e6"
