"""Claims, by which several workers share a Run."""

import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from agent_graph import Run, RunFile
from tests.support.providers import EXAMPLES, lanes, refused
from tests.support.shipping import CHECKED, offered, shipping

NOW = datetime(2026, 1, 1, tzinfo=UTC)
WORKER = """
import os, sys, time, agent_graph
provider, file = agent_graph.load(sys.argv[1]), agent_graph.RunFile(sys.argv[2])
while True:
    run, claim = file.claim(provider, by=str(os.getpid()), lease=2)
    if run.evaluate(provider).status_code == "complete":
        break
    time.sleep(0.05)
    try:
        claim and file.step(provider, claim.node, "completed", claim=claim.number)
    except agent_graph.AgentGraphError as error:
        assert error.code == "claim-stale"
"""


@pytest.fixture
def ship(provider):
    return shipping(provider)


@pytest.fixture
def run(ship):
    return Run.start(ship.graph("main"), facts={"change": {"sha": "a"}})


def test_workers_take_the_best_free_node_until_none_is_left(ship, run):
    taken = []
    for worker in "abc":
        run, claim = run.claim(ship, by=worker, now=NOW)
        taken.append(claim and (claim.number, claim.route.node, claim.attempt, claim.expires_at))
    until = "2026-01-01T00:10:00.000Z"
    assert taken == [(2, "lint", 1, until), (3, "test", 1, until), None]


def test_a_lease_ends_unless_it_is_renewed(ship, run):
    run, first = run.claim(ship, by="a", lease=10, now=NOW)
    later = NOW + timedelta(seconds=10)
    renewed, _ = run.claim(ship, first.node, by="a", lease=10, now=NOW + timedelta(seconds=5))
    with refused("node-claimed"):
        renewed.claim(ship, first.node, by="b", now=later)
    assert (
        renewed.step(ship, first.node, "failed", claim=first.number).events[-1]["detail"]["by"]
        == "a"
    )
    with refused("claim-stale"):
        run.claim(ship, first.node, by="b", now=later)[0].step(
            ship, first.node, "failed", claim=first.number
        )


def test_claimed_rework_starts_its_lap_though_its_asker_has_since_passed(ship):
    run = Run.start(ship.graph("main"), facts=CHECKED | {"ci": {"lint": True}})
    run, claim = run.step(ship, "main/test", "failed").claim(ship, by="a")
    run = run.patch_facts({"ci": {"test": True}}).step(
        ship, "main/write", "completed", claim=claim.number
    )
    assert offered(run, ship) == ["lint", "test"]


@pytest.mark.parametrize(
    "options", [{"lease": 0}, {"lease": float("nan")}, {"lease": 1e30}, {"by": " "}]
)
def test_a_claim_needs_a_name_and_a_lease(ship, run, options):
    with refused("option-invalid"):
        run.claim(ship, **{"by": "a"} | options)


@pytest.mark.slow
def test_eight_workers_record_each_node_once_though_some_are_killed(provider, tmp_path):
    loaded, rng = provider(lanes(12)), random.Random(0)
    (file := RunFile(tmp_path / "runs/run.json")).start(loaded.graph("main"))

    def worker():
        return subprocess.Popen([sys.executable, "-c", WORKER, loaded.manifest, file.path])

    workers = [worker() for _ in range(8)]
    try:
        for events in range(6, 60, 9):
            while len((run := file.read()).events) < events:
                assert any(each.poll() is None for each in workers)
                time.sleep(0.01)
            claims = [event for event in run.events if event["type"] == "node.claimed"]
            busy = [each for each in workers if str(each.pid) == claims[-1]["detail"]["by"]]
            victim = rng.choice(busy or workers)
            victim.kill()
            victim.wait()
            workers[workers.index(victim)] = worker()
        assert [each.wait(120) for each in workers] == [0] * 8
    finally:
        for each in workers:
            each.kill()
    steps = Counter(event["node"] for event in file.read().events if event["type"] == "run.stepped")
    assert (len(steps), set(steps.values())) == (38, {1})
    assert sorted(path.name for path in file.path.parent.iterdir()) == [
        ".run.json.lock",
        "run.json",
    ]


@pytest.mark.slow
def test_the_example_host_migrates_each_database_once_though_a_worker_is_killed(tmp_path):
    host = EXAMPLES / "db-migration/host.py"
    subprocess.run([sys.executable, host, tmp_path / "run.json"], check=True, timeout=120)
    assert RunFile(tmp_path / "run.json").read().facts["_laps"] == 1
    for name in ("staging", "production"):
        with closing(sqlite3.connect(tmp_path / f"run.databases/{name}.db")) as database:
            assert database.execute("SELECT count(*) FROM migrations").fetchone() == (1,)
            assert database.execute("SELECT email FROM users").fetchall() == []
