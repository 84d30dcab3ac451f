"""Servers are killed under load, and no answered step is lost."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest

from agent_graph import Store
from tests.support.command import eventually
from tests.support.ledger import check_against, payments
from tests.support.postgres import running
from tests.support.serving import code_of

pytestmark = pytest.mark.slow


def work_until(is_over, clients, said, rng):
    """As behind a load balancer: each try goes to any server, and is sent again if it is cut."""

    def post(path, body):
        key = {"Idempotency-Key": str(uuid4())}
        while not is_over.is_set():
            try:
                return rng.choice(clients).post(path, json=body, headers=key)
            except httpx.TransportError:
                time.sleep(0.02)
        return httpx.Response(204)

    while not is_over.is_set():
        claimed = post("/v1/claims", {"lease": 5, "wait": 0.1})
        if claimed.status_code == 204:
            continue
        id, claim = claimed.json()["id"], claimed.json()["claim"]
        said.append(f"handed {id} {claim['node']} {claim['number']}")
        step = {"node": claim["node"], "outcome": "completed", "claim": claim["number"]}
        stepped = post(f"/v1/runs/{id}/steps", step)
        if stepped.status_code == 200:
            said.append(f"answered {id} {claim['node']} {claim['number']}")
        elif stepped.status_code != 204:
            said.append(f"error {code_of(stepped)[1]}")


def test_two_servers_are_killed_under_load(serve, store, address, tokens, provider):
    main = payments(provider).graph("main")
    servers = [serve(address), serve(address)]
    clients = [server.client(tokens["worker"]) for server in servers]
    is_over, said = threading.Event(), []
    with ThreadPoolExecutor(8) as pool:
        workers = [
            pool.submit(work_until, is_over, clients, said, random.Random(n)) for n in range(8)
        ]
        try:
            for victims in ([0], [1], [0, 1], [0], [1]):
                known = len(said)
                for _ in range(60):
                    store.start(main)
                eventually(lambda known=known: len(said) > known + 60)
                for at in victims:
                    servers[at].kill()
                for at in victims:
                    servers[at] = serve(address, port=servers[at].port)
            eventually(lambda: not store.list(status=["actionable"], limit=1).runs)
        finally:
            is_over.set()
    assert [worker.exception() for worker in workers] == [None] * 8
    assert check_against(store, said) <= {"claim-stale"}
    assert store.stats().by_status == {"complete": 300}


@pytest.mark.postgres
def test_it_outlasts_its_database(serve, main):
    with running() as database, Store(database.url) as store:
        token = store.tokens.create("worker", "worker")
        store.start(main, id="one")
        server = serve(database.url)
        worker = server.client(token)
        database.kill()
        for response in (worker.post("/v1/claims"), server.client().get("/healthz")):
            assert code_of(response) == (503, "store-unavailable")
            assert "127.0.0.1" not in response.text
        database.start()
        assert worker.post("/v1/claims").json()["id"] == "one"
        assert database.password not in server.log
