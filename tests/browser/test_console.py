"""The console, in a real browser against a real server."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent_graph import Store
from tests.support.providers import action, exists, gate, graph, terminal
from tests.support.serving import tokens_for_every_role

pytestmark = pytest.mark.browser

HOSTILE = "</title></textarea>\"'><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "runs.db") as opened:
        yield opened


@pytest.fixture
def tokens(store):
    return tokens_for_every_role(store)


@pytest.fixture
def server(serve, store, tokens):
    return serve(store.name)


@pytest.fixture
def page(browser, server):
    """A page that must ask nothing of another site, open no dialog and have no script fail."""
    page, events = browser.new_page(), []
    allowed = server.url, "data:", "http://127.0.0.1:"
    page.on("request", lambda each: each.url.startswith(allowed) or events.append(each.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: events.append(error))
    page.set_default_timeout(20_000)
    yield page
    page.close()
    assert events == []


@pytest.fixture
def sign_in(page, server, tokens):
    def sign_in(role, path="/"):
        page.goto(server.url + path)
        page.get_by_label("Token").fill(tokens[role])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").wait_for()

    return sign_in


@pytest.fixture
def in_review(store, migrate):
    def start(id):
        run = store.run(store.start(migrate, id=id, facts={"replica": {"fresh": True}}).id)
        run.step("migrate/write", "completed", patch={"migration": {"digest": "first-commit"}})
        run.patch_facts({"lint": {"problems": 0}, "rehearsal": {"status": "passed"}})
        return run

    return start


def says(page, text):
    page.locator("main").get_by_text(text).first.wait_for()


def test_signing_in_and_out(page, server, sign_in):
    page.goto(f"{server.url}/time")
    page.get_by_label("Token").fill("a guess")
    page.keyboard.press("Enter")
    says(page, "no token of this store")
    sign_in("viewer", "/time")
    says(page, "Time, in 0 Runs")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()
    page.goto(f"{server.url}/time")
    assert page.locator("h1").inner_text() == "Sign in"


def test_approving_from_the_inbox_by_keyboard(page, sign_in, in_review):
    older, newer = in_review("older"), in_review("newer")
    sign_in("approver", "/inbox")
    first = page.locator("article").first
    assert {"older", '"first-commit"', "safe"} <= set(first.inner_text().split())
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.name") == "reason":
            break
    page.keyboard.type("It only adds a column.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    says(page, "Your decision is recorded in older")
    page.get_by_role("button", name="Reject").click()
    says(page, "Nothing waits for a user")
    approved, rejected = (run.read().events[-1] for run in (older, newer))
    assert (approved["outcome"], rejected["outcome"]) == ("completed", "failed")
    assert approved["detail"]["by"] == "approver"
    assert approved["detail"]["detail"] == {"reason": "It only adds a column."}


def test_an_approval_is_refused_because_a_new_commit_came_first(page, sign_in, in_review):
    run = in_review("one")
    sign_in("approver", "/inbox")
    run.step("migrate/review", "failed", by="a colleague")
    run.step("migrate/write", "completed", patch={"migration": {"digest": "second-commit"}})
    run.step("migrate/lint", "completed", patch={"lint": {"problems": 0}})
    run.step("migrate/rehearse", "completed", patch={"rehearsal": {"status": "passed"}})
    page.get_by_label("Reason").fill("Looks good.")
    page.get_by_role("button", name="Approve").click()
    says(page, "has changed since you saw it")
    changed = page.locator(".changes tr", has_text="migration.digest").inner_text().split()
    assert changed == ["migration.digest", '"first-commit"', '"second-commit"']
    assert "migrate/review" not in run.snapshot().outcomes
    assert page.get_by_label("Reason").input_value() == "Looks good."
    page.get_by_role("button", name="Approve").click()
    says(page, "Your decision is recorded")
    assert run.snapshot().outcomes["migrate/review"]["outcome"] == "completed"


def test_from_the_picture_to_a_run_whose_node_is_reset(page, sign_in, in_review):
    run = in_review("team/7")
    sign_in("operator")
    page.locator("svg a", has_text="1 waiting").click()
    page.get_by_role("link", name="team/7").click()
    timeline = page.frame_locator("iframe")
    timeline.locator("h1", has_text="review is next").wait_for()
    assert page.evaluate("document.activeElement.tagName") != "IFRAME"
    timeline.get_by_label("Previous").press("Enter")
    timeline.locator("h1", has_text="lint is next").wait_for()
    page.get_by_text("Reset a node").click()
    page.locator("select[name=node]").select_option("migrate/rehearse")
    page.get_by_role("button", name="Reset").click()
    says(page, "node.outcome-cleared")
    assert run.snapshot().status().route.node == "rehearse"
    page.get_by_text("Cancel this Run").click()
    page.get_by_role("button", name="Cancel the Run").click()
    says(page, "run.cancelled")


def test_another_site_cannot_decide_even_with_a_copy_of_the_form(
    page, server, sign_in, in_review, tmp_path
):
    run = in_review("one")
    sign_in("approver", "/inbox")
    form = page.locator("article form").evaluate("form => form.outerHTML")
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text(form.replace("/decide", f"{server.url}/decide"))
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        page.get_by_role("button", name="Approve").click()
        says(page, "sent by another site")
        other.shutdown()
    assert "migrate/review" not in run.snapshot().outcomes


def test_text_stays_text_and_fits_the_screen(
    page, screen, server, store, tokens, sign_in, provider
):
    asking = gate("review", description=HOSTILE)
    asking["gate"]["prompt"] = HOSTILE
    nodes = [action("write", satisfiedBy=exists("sha")), asking, terminal()]
    run = store.run(store.start(provider(graph(nodes)).graph("main"), id=HOSTILE).id)
    patch = {"sha": HOSTILE + "\ud800" + "x" * 300, HOSTILE: 1}
    run.step("main/write", "completed", patch=patch, by=HOSTILE, detail={"reason": HOSTILE})
    tokens["hostile"] = store.tokens.create(HOSTILE, "operator")
    sign_in("hostile")

    def check():
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    for path in ("/", "/runs", "/time", "/inbox"):
        page.goto(server.url + path)
        check()
    assert page.locator("h3").inner_text() == HOSTILE
    page.get_by_label("A Run's id").fill(HOSTILE)
    page.keyboard.press("Enter")
    says(page, "Who did what")
    check()
    run.patch_facts({HOSTILE: HOSTILE})
    page.get_by_label("Reason").first.fill(HOSTILE)
    page.get_by_role("button", name="Reject").click()
    says(page, "What changed")
    check()
    assert page.get_by_label("Reason").input_value() == HOSTILE
