"""Steps and resets."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import agent_graph
from agent_graph import Run, RunFile
from tests.support.command import COMMAND
from tests.support.providers import EXAMPLES, action, edge, graph, refused, repeat, terminal


@pytest.fixture
def migration():
    return agent_graph.load(EXAMPLES / "db-migration/provider.yaml")


@pytest.fixture
def run(migration):
    return Run.start(migration.graph("migrate"), facts={"replica": {"fresh": True}})


def test_a_change_is_a_pure_function(migration, run):
    before, patch, now = (
        run.to_dict(),
        {"migration": {"digest": "d"}},
        datetime(2026, 1, 31, tzinfo=UTC),
    )
    one, other = (
        run.step(migration, "migrate/write", "completed", patch=patch, now=now) for _ in "12"
    )
    patch["migration"]["digest"] = "edited later"
    assert (run.to_dict(), one) == (before, other)
    assert (one.facts["migration"], one.updated_at) == ({"digest": "d"}, "2026-01-31T00:00:00.000Z")
    assert [event["type"] for event in one.events] == ["run.started", "run.stepped"]
    agent_graph.validate_schema("run", one)


@pytest.mark.parametrize(
    ("key", "options", "code"),
    [
        ("migrate/wirte", {}, "node-missing"),
        ("migrate/lint", {}, "route-stale"),
        ("migrate/write", {"revision": "sha256:0"}, "route-revision-stale"),
        ("migrate/write", {"patch": [1]}, "json-object-required"),
    ],
)
def test_a_wrong_step_is_refused(migration, run, key, options, code):
    with refused(code):
        run.step(migration, key, "completed", **options)


def test_a_patch_merges_at_every_depth(run):
    patched = run.patch_facts(
        {"replica": {"age": 3, "fresh": None}, "new": {"gone": None, "list": [None]}}
    )
    assert patched.facts == {"replica": {"age": 3}, "new": {"list": [None]}}


def test_a_lap_also_clears_a_node_that_asks_from_elsewhere(provider):
    edges = [edge("try", "done"), repeat("try", "mend", "failed")]
    loaded = provider(graph([action("try"), action("mend"), terminal()], edges))
    run = Run.start(loaded.graph("main")).step(loaded, "main/try", "failed")
    assert run.step(loaded, "main/mend", "completed").evaluate(loaded).primary_route.node == "try"


def test_a_reset_removes_inner_and_later_outcomes(migration, run):
    keys = ["review", "staging>rollout/snapshot", "approve", "production>rollout/apply", "tpyo"]
    for key in keys:
        run = run.record(f"migrate/{key}", "completed")

    def removed(key, **options):
        left = run.reset(migration, f"migrate/{key}", **options).outcomes
        return [each for each in keys if f"migrate/{each}" not in left]

    assert removed("staging") == keys[1:2]
    assert removed("staging", downstream=True) == keys[1:4]
    assert removed("tpyo", downstream=True) == ["tpyo"]
    with refused("node-missing"):
        removed("stagign")


@pytest.mark.slow
def test_concurrent_patches_are_all_kept_and_one_step_wins(weekly, report):
    revision = RunFile("r.json").start(report).evaluate(agent_graph.load()).revision

    def statuses(commands):
        with ThreadPoolExecutor(8) as pool:
            finished = pool.map(
                lambda words: subprocess.run(
                    [*COMMAND, "run", *words, "--state", "r.json"], capture_output=True
                ),
                commands,
            )
            return sorted(each.returncode for each in finished)

    steps = (["step", "report/draft", "partial", "--revision", revision] for _ in range(4))
    assert statuses(steps) == [0, 1, 1, 1]
    assert (
        statuses(["facts", "--patch", json.dumps({"ci": {f"job{n}": n}})] for n in range(24))
        == [0] * 24
    )
    assert len(RunFile("r.json").read().facts["ci"]) == 24
