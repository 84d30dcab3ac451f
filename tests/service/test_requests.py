"""What the requests answer, and what the server keeps to itself."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import agent_graph
from tests.support import command
from tests.support.command import eventually
from tests.support.providers import WEEKLY
from tests.support.serving import code_of
from tests.support.stores import at, release, to_deploy, to_review

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("id", ["team/repo#7?x=%2F", "a/steps", "é 😀 +"])
def test_a_run_from_start_to_end(by, id):
    started = by.host.post("/v1/runs", json={"graph": "main", "id": id})
    path = f"/v1/runs/{quote(id, safe='')}"
    assert (started.status_code, started.headers["location"]) == (201, path)

    def work(**report):
        claim = by.worker.post("/v1/claims", json={"lease": 60}).json()["claim"]
        renewed = by.worker.post(f"{path}/claims/{claim['number']}/renew", json={"lease": 600})
        assert renewed.json()["claim"]["expiresAt"] > claim["expiresAt"]
        step = {"node": claim["node"], "outcome": "completed", "claim": claim["number"]}
        return by.worker.post(f"{path}/steps", json=step | report).json()

    revision = work(patch={"sha": "a"})["evaluation"]["revision"]
    assert by.worker.post("/v1/claims").status_code == 204
    assert [run["id"] for run in by.viewer.get("/v1/runs?waiting=true").json()["runs"]] == [id]
    decision = {"node": "main/review", "outcome": "completed", "revision": revision}
    assert by.approver.post(f"{path}/steps", json=decision).json()["route"]["node"] == "deploy"
    assert work()["status"] == "complete"
    assert len(by.viewer.get(f"{path}/events?after=4").json()["events"]) == 2


def test_the_answers_are_those_of_the_commands(by, store, address, served, main, command):
    to_deploy(store, main, "one")
    for path, words in {
        "/v1/runs?at=main/deploy&at=main/write": "runs list --at main/deploy main/write",
        "/v1/stats": "runs stats",
        "/v1/runs/one": "run status --id one",
        "/v1/runs/one/explanation?node=main/write": "explain --id one --node main/write",
    }.items():
        printed = command("--format", "json", *words.split(), "--store", address).json
        if path == "/v1/runs/one":
            del printed["run"]["store"]
        assert by.viewer.get(path).json() == printed
    printed = command("--format", "json", "run", "events", "--id", "one", "--store", address).json
    assert by.viewer.get("/v1/runs/one/events?after=1").json()["events"] == printed["events"][1:]
    lines = b'{"facts": {"sha": "a"}}\nnot JSON\n{}\n'
    printed = command("-m", served.manifest, "batch", "main", stdin=lines).out.splitlines()
    answered = by.viewer.post("/v1/graphs/main/evaluate", content=lines).text.splitlines()
    assert (answered[::2], len(answered)) == (printed[::2], 3)


def test_an_idempotency_key_makes_a_request_safe_to_send_twice(by, store):
    def twice(client, path, body):
        first, second = (
            client.post(path, json=body, headers={"Idempotency-Key": path}) for _ in "12"
        )
        assert first.json() == second.json()
        return first.json()

    id = twice(by.host, "/v1/runs", {"graph": "main"})["id"]
    by.host.post("/v1/runs", json={"graph": "main"})
    twice(by.worker, "/v1/claims", {})
    twice(by.host, facts := f"/v1/runs/{id}/facts", {"patch": {"note": 1}})
    assert store.run(id).snapshot().sequence == 3
    other = by.host.post(facts, json={"patch": {"note": 2}}, headers={"Idempotency-Key": facts})
    assert code_of(other) == (409, "request-conflict")


def test_each_error_has_its_status_and_names_its_cause(by, store, main):
    to_deploy(store, main, "busy")
    store.claim(by="worker")
    for request, body, status, code, named in [
        ("POST /v1/runs", '{"graph": "main",}', 400, "json-invalid", "1:"),
        ("POST /v1/runs", "[]", 400, "json-object-required", "the body"),
        ("POST /v1/runs", '{"graph": "main", "fact": {}}', 400, "request-invalid", "body.fact"),
        ("POST /v1/runs", '{"graph": "main", "facts": 1}', 400, "json-object-required", "facts"),
        ("POST /v1/runs", '{"graph": "main", "id": ".."}', 400, "option-invalid", "URL"),
        ("POST /v1/runs", '{"graph": "mian"}', 404, "graph-missing", "mian"),
        ("POST /v1/runs", '{"graph": "main", "entry": "side"}', 404, "entry-missing", "side"),
        ("POST /v1/runs", '{"graph": "main", "id": "busy"}', 409, "run-exists", "busy"),
        ("POST /v1/claims", '{"lease": "60"}', 400, "request-invalid", "body.lease"),
        ("GET /v1/runs?state=blocked", "", 400, "request-invalid", "query.state"),
        ("GET /v1/runs/other", "", 404, "run-missing", "other"),
        ("GET /v1/nothing", "", 404, "path-missing", "openapi.json"),
        ("DELETE /v1/runs/busy", "", 405, "method-invalid", "DELETE"),
        ("POST /v1/runs/busy/facts", '{"patch": {"sha": "b"}}', 409, "run-busy", "main/deploy"),
        ("POST /v1/graphs/main/evaluate", "{}\n" * 100_001, 413, "limit-exceeded", "100,000"),
    ]:
        response = by.operator.request(*request.split(), content=body)
        assert code_of(response) == (status, code), request
        assert named in response.json()["error"]["message"]
        assert ("retry-after" in response.headers) == (code == "run-busy")
        agent_graph.validate_schema("error", response.json())


def test_many_explanations_at_once(by, store, main):
    store.run(store.start(main, id="stuck").id).step("main/write", "failed")
    paths = ["/v1/runs/stuck/explanation", "/timeline?id=stuck"] * 20
    with ThreadPoolExecutor(8) as pool:
        answers = [(each.status_code, each.text) for each in pool.map(by.viewer.get, paths)]
    assert answers == [(200, text) for _, text in answers[:2]] * 20


def test_facts_come_back_as_they_were_sent(by):
    facts = {"\ud800": ["\0", 2**70, 1.5, None, {"<script>": True}]}
    by.host.post("/v1/runs", content=json.dumps({"graph": "main", "facts": facts}))
    assert by.worker.post("/v1/claims").json()["facts"] == facts


def test_a_body_past_the_limit_is_refused_before_it_is_read(server, by, tokens):
    for path, size in (("/v1/runs", 32 * 2**20 + 1), ("/sign-in", 2**16 + 1)):
        with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
            headers = f"Host: x\r\nAuthorization: Bearer {tokens['host']}\r\nContent-Length: {size}"
            connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            assert connection.recv(4096).startswith(b"HTTP/1.1 413")
    chunks = (b" " * 2**20 for _ in range(33))
    assert code_of(by.host.post("/v1/runs", content=chunks)) == (413, "limit-exceeded")


def test_a_worker_can_fetch_the_files_of_a_bundle_and_no_others(serve, address, tokens, weekly):
    (weekly / "private.txt").write_text("not shipped")
    server = serve(address, agent_graph.load())
    (weekly / "resources/outline.md").write_text("an edit after the start")
    operator = server.client(tokens["operator"])
    operator.post("/v1/runs", json={"graph": "report"})
    work = operator.post("/v1/claims").json()
    assert all(operator.get(url).status_code == 200 for url in work["files"].values())
    outline = next(
        each for each in work["route"]["resources"]["required"] if "outline" in each["id"]
    )
    fetched = operator.get(work["files"][outline["filePath"]])
    assert fetched.content == (WEEKLY / "resources/outline.md").read_bytes()
    assert fetched.headers["content-type"] == "application/octet-stream"
    bundle = f"/v1/versions/{work['version']}/files"
    for path in (
        "private.txt",
        "..%2F..%2Fruns-0.db",
        quote(str(weekly / "private.txt"), safe=""),
        "%00",
    ):
        assert code_of(operator.get(f"{bundle}/{path}")) == (404, "file-missing")


def test_the_log_has_each_request_and_no_token_or_fact(server, by, tokens):
    by.host.post("/v1/runs", json={"graph": "main", "id": "one", "facts": {"sha": "hunter2"}})
    stale = {"patch": {"note": "hunter2"}, "about": {"sha": "hunter2!"}}
    assert "hunter2" in by.host.post("/v1/runs/one/facts", json=stale).text
    by.host.post("/v1/runs", content='{"hunter2')
    by.host.get(f"/v1/{tokens['host']}?hunter2")
    server.client().post("/sign-in", data={"token": tokens["host"]})
    eventually(lambda: server.log.count('"request"') == 5)
    assert not any(secret in server.log for secret in ("hunter2", "agt_"))
    refused = next(each for each in map(json.loads, server.log.splitlines()) if "run" in each)
    assert refused.items() >= {"run": "one", "by": "host", "code": "about-stale"}.items()


def test_metrics_count_requests_and_runs(by, store, main):
    to_review(store, main, "one")
    by.viewer.get("/v1/runs/one")
    lines = by.viewer.get("/metrics").text.splitlines()
    assert 'agent_graph_requests_total{route="GET /v1/runs/{id}",status="200"} 1.0' in lines
    assert (
        'agent_graph_runs_at_node{kind="waiting",node="main/review",provider="test"} 1.0' in lines
    )


def test_it_ends_leases_and_deadlines_by_itself(server, store, provider):
    main = release(provider, review={"deadline": 1}).graph("main")
    to_review(store, main, "overdue")
    store.start(main, id="abandoned", now=at(0))
    store.run("abandoned").claim(by="dead", lease=1)
    for id, kind in (("overdue", "run.gave-up"), ("abandoned", "claim.expired")):
        eventually(lambda id=id, kind=kind: store.run(id).read().events[-1]["type"] == kind)


def test_with_no_token_it_makes_one_for_an_operator(serve, address, store, main):
    store.start(main, id="one")
    first, second = serve(address), serve(address)
    assert (first.url.startswith("http://127.0.0.1:"), list(second.announced)) == (True, ["url"])
    operator = second.client(first.announced["token"])
    assert operator.post("/v1/runs/one/cancel").json()["status"] == "cancelled"
    assert code_of(operator.post("/v1/runs", json={"graph": "main"})) == (404, "provider-missing")


def test_what_stops_it_from_starting_is_a_clear_error(server, address, new_address, tmp_path):
    for code, words in {
        "store-missing": ["--store", new_address()],
        "listen-failed": ["--store", address, "--port", server.port],
        "option-invalid": ["--store", address, "--host", ""],
    }.items():
        out, err = command.start("serve", *words, cwd=tmp_path).communicate(timeout=60)
        assert (out, err.startswith(f"error[{code}]".encode())) == (b"", True), err
