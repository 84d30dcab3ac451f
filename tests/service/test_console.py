"""The console's forms and sessions, without a browser. `tests/browser` has it with one."""

import html
import re

import pytest

from tests.support.providers import action, call, equals, exists, gate, graph, terminal
from tests.support.serving import ROLES
from tests.support.stores import sql, to_review

pytestmark = pytest.mark.slow


@pytest.fixture
def signed_in(server, tokens):
    def sign_in(role, at=server):
        client = at.client()
        client.headers["Accept"] = "text/html"
        assert client.post("/sign-in", data={"token": f" {tokens[role]}\n"}).status_code == 303
        return client

    return sign_in


def form_in(page, action):
    """The hidden fields of the first form that posts there."""
    form = re.search(f'<form action="{action}".*?</form>', page.text, re.S)[0]
    hidden = re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)">', form)
    return {name: html.unescape(value) for name, value in hidden}


def approval(client):
    return form_in(client.get("/inbox"), "/decide") | {"outcome": "completed"}


def test_a_page_offers_only_what_its_role_may_do_and_a_form_takes_no_more(signed_in, store, main):
    forms = {"/decide": {"approver", "operator"}, "/reset": {"operator"}, "/cancel": {"operator"}}
    operator = signed_in("operator")
    for role in ROLES:
        client = signed_in(role)
        key = re.search('name="key" value="(.*?)"', client.get("/").text)[1]
        for path, allowed in forms.items():
            run = to_review(store, main, f"{role}{path}")
            shown = {"url": "/run", "params": {"id": run.id}}
            assert (f'action="{path}"' in client.get(**shown).text) == (role in allowed)
            fields = {"key": key, "node": "main/review", "outcome": "completed"}
            response = client.post(path, data=form_in(operator.get(**shown), path) | fields)
            assert response.status_code == (303 if role in allowed else 403)
            assert (store.run(run.id).snapshot() != run) == (role in allowed)


def test_another_site_cannot_decide(signed_in, store, main, tokens):
    run = to_review(store, main, "one")
    approver = signed_in("approver")
    form = approval(approver)
    for fields, headers in [
        ({"key": ""}, {}),
        ({"key": approval(signed_in("approver"))["key"]}, {}),
        ({}, {"Sec-Fetch-Site": "cross-site"}),
        ({}, {"Sec-Fetch-Site": "same-site"}),
        ({}, {"Origin": "http://127.0.0.1:1"}),
        ({}, {"Origin": "null"}),
    ]:
        assert approver.post("/decide", data=form | fields, headers=headers).status_code == 403
    step = {"node": "main/review", "outcome": "completed", "about": {"sha": "a"}}
    assert approver.post("/v1/runs/one/steps", json=step).status_code == 401
    assert store.run("one").snapshot() == run
    foreign = {"data": {"token": tokens["viewer"]}, "headers": {"Sec-Fetch-Site": "cross-site"}}
    assert approver.post("/sign-in", **foreign).status_code == 403
    assert "frame-ancestors 'none'" in approver.get("/inbox").headers["content-security-policy"]


def test_a_session_holds_at_every_server_until_its_token_is_revoked(
    serve, address, signed_in, store
):
    client = signed_in("viewer")
    other = serve(address)
    assert client.get(f"{other.url}/time").status_code == 200
    store.tokens.revoke("viewer")
    page = client.get("/run?id=a%2Fb")
    assert (page.status_code, form_in(page, "/sign-in")) == (401, {"back": "/run?id=a%2Fb"})


def test_the_cookie_is_guarded_and_leads_to_no_other_site(server, tokens):
    def sign_in(back, **headers):
        fields = {"token": tokens["viewer"], "back": back}
        return server.client().post("/sign-in", data=fields, headers=headers).headers

    cookie = sign_in("/", **{"X-Forwarded-Proto": "https"})["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert tokens["viewer"] not in cookie
    for back in ("//example.invalid", "/\\example.invalid", "/\t/example.invalid", "https://x"):
        assert sign_in(back)["location"] == "/"


def test_approval_brings_the_evidence_of_the_gate_once(signed_in, store, provider):
    checks = [*equals("results.1", "approved"), *exists("ticket"), *exists("objection", False)]
    main = provider(graph([gate("review", satisfiedBy=checks), action("go"), terminal()])).graph(
        "main"
    )
    store.start(main, id="one", facts={"results": ["kept"], "objection": "old"})
    approver = signed_in("approver")
    form = approval(approver)
    assert approver.post("/decide", data=form).status_code == 409
    for _ in range(2):  # a double click
        assert approver.post("/decide", data=form | {"fact:ticket": "T-1"}).status_code == 303
    run = store.run("one").snapshot()
    assert (run.facts, run.sequence) == ({"results": ["kept", "approved"], "ticket": "T-1"}, 2)
    assert run.status().route.node == "go"


def test_approval_does_not_make_up_what_the_host_must_observe(signed_in, store, provider):
    nodes = [gate("review", satisfiedBy=equals("applied"), resolutionAction="write.json")]
    store.start(provider(graph([*nodes, terminal()])).graph("main"), id="one")
    approver = signed_in("approver")
    assert "once the host reports" in approver.get("/inbox").text
    assert approver.post("/decide", data=approval(approver)).status_code == 303
    assert store.run("one").snapshot().facts == {}
    assert store.run("one").patch_facts({"applied": True}).status().status == "complete"


def test_lists_come_in_pages_and_a_damaged_run_hides_no_other(signed_in, store, address, main):
    ids = [to_review(store, main, f"run-{number}").id for number in range(60)]
    sql(address, "UPDATE runs SET head = '{' WHERE id = 'run-3'")
    viewer = signed_in("viewer")
    for path in ("/inbox", "/runs?at=main/review"):
        pages = [viewer.get(path).text]
        while link := re.search('rel="next" href="(.*?)"', pages[-1]):
            pages.append(viewer.get(html.unescape(link[1])).text)
        assert len(pages) > 1
        assert set(re.findall(r"run-\d+", "".join(pages))) == set(ids)


def test_a_subgraph_call_leads_to_the_runs_inside_it(signed_in, store, provider):
    inner = graph([action("work"), terminal()], id="inner")
    store.start(
        provider(graph([call("part", "inner"), terminal()]), inner).graph("main"), id="inside"
    )
    viewer = signed_in("viewer")
    link_of_call = re.search('id="n0" href="(.*?)"', viewer.get("/").text)[1]
    assert "id=inside" in viewer.get(html.unescape(link_of_call)).text


def test_an_address_that_makes_no_sense_gets_a_page_that_says_so(server, signed_in):
    viewer = signed_in("viewer")
    for path in ("/", "/inbox", "/runs", "/time", "/?graph=gone"):
        assert viewer.get(path).status_code == 200
    assert (
        server.client().get("/", headers={"Host": "[oops", "Accept": "text/html"}).status_code
        == 401
    )
    for path in ("/run", "/run?id=x", "/timeline?id=x", "/runs?status=x", "/inbox?after=x", "/x"):
        page = viewer.get(path)
        assert (page.status_code in (400, 404), 'role="alert"' in page.text) == (True, True)
