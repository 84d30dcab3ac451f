"""Workers that wait for work."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import eventually
from tests.support.serving import code_of
from tests.support.stores import release, to_deploy

pytestmark = pytest.mark.slow


@pytest.fixture
def pool():
    with ThreadPoolExecutor(60) as threads:
        yield threads


@pytest.fixture
def until_waiting(by):
    def wait(count):
        line = f"agent_graph_waiting_workers {count}.0"
        eventually(lambda: line in by.viewer.get("/metrics").text.splitlines())

    return wait


def waiting(pool, client, **wanted):
    return pool.submit(client.post, "/v1/claims", json={"wait": 60} | wanted)


def test_more_wait_than_there_are_threads_and_each_gets_its_own(
    by, store, main, pool, until_waiting
):
    claims = [waiting(pool, by.worker, handlers=["do.write"]) for _ in range(50)]
    deployer = waiting(pool, by.worker, nodes=["main/deploy"])
    until_waiting(51)
    ids = {store.start(main).id for _ in claims}
    assert {each.result().json()["id"] for each in claims} == ids
    until_waiting(1)
    id = min(ids)
    store.run(id).step("main/write", "completed", patch={"sha": "a"}, claim=2)
    store.run(id).step("main/review", "completed")
    assert deployer.result().json()["id"] == id


def test_a_wait_ends(by):
    assert by.worker.post("/v1/claims", json={"wait": 0.2}).status_code == 204


def test_one_who_is_barred_does_not_keep_work_from_another(
    by, store, provider, pool, until_waiting
):
    main = release(provider, deploy={"notBy": ["main/write"]}).graph("main")
    to_deploy(store, main, "own", by="worker")
    barred = waiting(pool, by.worker, nodes=["main/deploy"])
    until_waiting(1)
    assert waiting(pool, by.operator).result().json()["id"] == "own"
    to_deploy(store, main, "another's", by="colleague")
    assert barred.result().json()["id"] == "another's"


def test_a_client_that_has_gone_takes_no_claim(server, tokens, store, main, until_waiting):
    body = json.dumps({"wait": 60})
    headers = f"Host: x\r\nAuthorization: Bearer {tokens['worker']}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"POST /v1/claims HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        until_waiting(1)
    until_waiting(0)
    eventually(lambda: "POST /v1/claims" in server.log)
    assert store.run(store.start(main).id).snapshot().sequence == 1


def test_a_token_that_is_revoked_while_it_waits_gets_nothing(by, store, main, pool, until_waiting):
    claim = waiting(pool, by.worker)
    until_waiting(1)
    store.tokens.revoke("worker")
    id = store.start(main).id
    assert code_of(claim.result()) == (401, "token-invalid")
    assert store.run(id).snapshot().sequence == 1


def test_sigterm_sends_those_who_wait_away(server, by, pool, until_waiting):
    claim = waiting(pool, by.worker)
    until_waiting(1)
    server.process.terminate()
    assert (claim.result().status_code, server.process.wait()) == (204, 0)
