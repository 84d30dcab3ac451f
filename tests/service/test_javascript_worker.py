import os
import subprocess
from contextlib import contextmanager

import pytest

import agent_graph
from tests.support.command import eventually
from tests.support.providers import EXAMPLES

pytestmark = pytest.mark.slow

FACTS = {"table": "users", "replica": {"fresh": True}}


@pytest.fixture
def served():
    return agent_graph.load(EXAMPLES / "db-migration/provider.yaml")


@pytest.fixture
def worker(server, tokens):
    @contextmanager
    def working(**settings):
        words = ["node", EXAMPLES / "db-migration/worker.js", server.url]
        env = {"PATH": os.environ["PATH"], "AGENT_GRAPH_TOKEN": tokens["worker"], **settings}
        with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    return working


def test_it_takes_a_run_to_its_end(worker, by):
    by.host.post("/v1/runs", json={"graph": "migrate", "id": "team/7", "facts": FACTS})
    path = "/v1/runs/team%2F7"

    def once_it_is(status):
        return eventually(lambda: (now := by.viewer.get(path).json())["status"] == status and now)

    with worker() as process:
        for gate in ("migrate/review", "migrate/approve"):
            revision = once_it_is("waiting-user")["evaluation"]["revision"]
            decision = {"node": gate, "outcome": "completed", "revision": revision}
            assert by.approver.post(f"{path}/steps", json=decision).status_code == 200
        assert once_it_is("complete")["evaluation"]["outcome"] == "completed"
        process.terminate()
        assert (len(process.stdout.readlines()), process.wait()) == (7, 0)


def test_it_renews_its_lease(worker, store, served):
    run = store.run(store.start(served.graph("migrate"), id="one", facts=FACTS).id)
    with worker(LEASE_SECONDS="3", WORK_SECONDS="4") as process:
        assert process.stdout.readline() == "one migrate/write completed\n"
    assert [each["type"] for each in run.events(1)][:2] == ["node.claimed", "run.stepped"]


@pytest.mark.parametrize("loss", ["claim-stale", "the lease has ended"])
def test_it_stops_when_it_has_lost_its_lease(worker, server, store, served, loss):
    run = store.run(store.start(served.graph("migrate"), id="one", facts=FACTS).id)
    with worker(LEASE_SECONDS="2", WORK_SECONDS="600") as process:
        eventually(lambda: "renew" in server.log)
        run.reset("migrate/write") if loss == "claim-stale" else server.kill()
        assert process.stdout.readline().startswith(f"one migrate/write stopped: {loss}")
    assert "migrate/write" not in run.snapshot().outcomes
