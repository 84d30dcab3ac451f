"""Every request, with every role and with no token."""

from itertools import count

import pytest

from tests.support.serving import ROLES, code_of
from tests.support.stores import sql, to_review

EVERYBODY = set(ROLES)
WRITTEN = {"node": "main/write", "outcome": "completed", "patch": {"sha": "a"}}
APPROVED = {"node": "main/review", "outcome": "completed", "about": {"sha": "a"}}

# What is sent, where the Run stands before that, and who besides an operator may send it.
REQUESTS = [
    ("GET /openapi.json", None, "new", EVERYBODY),
    ("GET /metrics", None, "new", EVERYBODY),
    ("GET /v1/runs", None, "new", EVERYBODY),
    ("GET /v1/stats", None, "new", EVERYBODY),
    ("GET /v1/runs/{id}", None, "new", EVERYBODY),
    ("GET /v1/runs/{id}/events", None, "new", EVERYBODY),
    ("GET /v1/runs/{id}/explanation", None, "new", EVERYBODY),
    ("GET /v1/versions/{version}/files/{path}", None, "new", EVERYBODY),
    ("POST /v1/graphs/{graph}/evaluate", {}, "new", EVERYBODY),
    ("POST /v1/runs", {"graph": "main"}, "new", {"host"}),
    ("POST /v1/runs/{id}/facts", {"patch": {"note": 1}}, "new", {"host"}),
    ("POST /v1/runs/{id}/authorities", {"authorities": ["ship"]}, "new", {"host"}),
    ("POST /v1/claims", {}, "new", {"worker"}),
    ("POST /v1/runs/{id}/claims/{claim}/renew", {}, "own claim", {"worker"}),
    ("POST /v1/runs/{id}/claims/{claim}/release", {}, "own claim", {"worker"}),
    ("POST /v1/runs/{id}/steps", WRITTEN | {"claim": 2}, "own claim", {"worker"}),
    ("POST /v1/runs/{id}/claims/{claim}/renew", {}, "another's claim", set()),
    ("POST /v1/runs/{id}/claims/{claim}/release", {}, "another's claim", set()),
    ("POST /v1/runs/{id}/steps", WRITTEN | {"claim": 2}, "another's claim", set()),
    ("POST /v1/runs/{id}/steps", WRITTEN | {"about": {"sha": None}}, "new", set()),
    ("POST /v1/runs/{id}/steps", APPROVED, "in review", {"approver"}),
    ("POST /v1/runs/{id}/reset", {"node": "main/write"}, "in review", set()),
    ("POST /v1/runs/{id}/cancel", {}, "new", set()),
    ("POST /v1/runs/{id}/migrate", {}, "new", set()),
]


def test_every_request_with_every_role_and_with_none(server, store, main, tokens):
    revoked = store.tokens.create("former operator", "operator")
    store.tokens.revoke("former operator")
    strangers = {
        "nobody": None,
        "a guesser": "agt_guess",
        "revoked": revoked,
        "a cookie's thief": store.tokens.session_key(tokens["operator"]),
    }
    clients = {name: server.client(token) for name, token in (tokens | strangers).items()}
    ids = map(str, count())

    def run_that_is(stage, name):
        if stage == "in review":
            return to_review(store, main, next(ids))
        run = store.start(main, id=next(ids))
        if "claim" in stage:
            return store.run(run.id).claim(by=name if stage == "own claim" else "another")[0]
        return run

    for request, body, stage, allowed in REQUESTS:
        method, pattern = request.split()
        for name, client in clients.items():
            run = run_that_is(stage, name)
            parts = {"claim": 2, "graph": "main", "path": "provider.yaml"}
            path = pattern.format(id=run.id, version=run.version, **parts)
            before = store.stats(), store.run(run.id).snapshot()
            response = client.request(method, path, json=body)
            if name in allowed | {"operator"}:
                assert response.status_code in (200, 201), (request, name, response.text)
                continue
            expected = (401, "token-invalid") if name in strangers else (403, "role-forbidden")
            assert code_of(response) == expected, (request, stage, name)
            assert (store.stats(), store.run(run.id).snapshot()) == before

    paths = clients["viewer"].get("/openapi.json").json()["paths"]
    documented = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert documented - {request for request, *_ in REQUESTS} == {"GET /healthz"}
    assert clients["nobody"].get("/healthz").json() == {"status": "ok"}
    for path in ("/", "/inbox", "/runs", "/run?id=0", "/timeline?id=0", "/time", "/docs", "/v1/x"):
        assert clients["nobody"].get(path).status_code == 401


@pytest.mark.slow
def test_an_approver_must_say_what_they_saw(by, store, main):
    to_review(store, main, "one")
    for vague in ({}, {"about": {}}, {"revision": ""}):
        decision = {"node": "main/review", "outcome": "completed"} | vague
        response = by.approver.post("/v1/runs/one/steps", json=decision)
        assert code_of(response) == (400, "request-invalid")
    by.host.post("/v1/runs/one/facts", json={"patch": {"sha": "b"}})
    assert code_of(by.approver.post("/v1/runs/one/steps", json=APPROVED)) == (409, "about-stale")


@pytest.mark.slow
def test_a_claim_is_good_only_for_its_own_node(by, store, main):
    store.start(main, id="one")
    number = by.worker.post("/v1/claims").json()["claim"]["number"]
    elsewhere = {"node": "main/deploy", "outcome": "completed", "claim": number}
    assert code_of(by.worker.post("/v1/runs/one/steps", json=elsewhere)) == (403, "role-forbidden")


@pytest.mark.slow
def test_an_event_is_by_the_name_of_the_token(by):
    by.host.post("/v1/runs", json={"graph": "main", "id": "one", "by": "the boss"})
    by.worker.post("/v1/claims", json={"by": "the boss"})
    by.worker.post("/v1/runs/one/steps", json=WRITTEN | {"claim": 2, "by": "the boss"})
    events = by.viewer.get("/v1/runs/one/events").json()["events"]
    assert [event["detail"]["by"] for event in events] == ["host", "worker", "worker"]


def test_tokens_are_made_listed_and_revoked(address, command, store):
    def token(*words):
        return command("--format", "json", "token", *words, "--store", address)

    assert token("list").error["code"] == "store-missing"
    assert token("create", "ci", "--role", "admin").error["code"] == "option-invalid"
    made = token("create", "ci", "--role", "host").json["token"]
    assert token("create", "ci", "--role", "host").error["code"] == "token-exists"
    assert [(each["name"], each["role"]) for each in token("list").json["tokens"]] == [
        ("ci", "host")
    ]
    assert store.tokens.holder(made).name == "ci"
    kept = str(sql(address, "SELECT * FROM tokens"))
    assert not any(secret in kept for secret in (made, store.tokens.session_key(made)))
    assert token("revoke", "ci").status == 0
    assert store.tokens.holder(made) is None
    assert token("revoke", "ci").error["code"] == "token-missing"
