"""The page of a Run."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import agent_graph
from agent_graph import PropertyResult, Run
from agent_graph.explanation.page.run import run_page
from tests.support.awkward import TEXTS
from tests.support.providers import (
    EXAMPLES,
    action,
    edge,
    equals,
    exists,
    graph,
    proven_chain,
    repeat,
    terminal,
    write_files,
)

pytestmark = pytest.mark.browser


@pytest.fixture
def ship(provider):
    nodes = [
        action("implement", satisfiedBy=exists("change.sha")),
        action("tests", satisfiedBy=equals("ci.tests", "passed"), priority=1),
        action("lint", satisfiedBy=equals("ci.lint", "passed"), priority=2),
        action("merge", requiresFacts=exists("token")),
        terminal(),
    ]
    edges = [edge("implement", "tests"), edge("implement", "lint"), edge("merge", "done")]
    edges += [edge("tests", "merge"), edge("lint", "merge"), repeat("tests", "implement", "failed")]
    return provider(graph(nodes, edges))


def reworked(ship, *, history=True):
    """Its tests fail once, so event 5 starts a lap. It is stuck from event 7."""
    run = Run.start(ship.graph("main"), history=history)
    run = run.step(ship, "main/implement", "completed", patch={"change": {"sha": "a1"}})
    run = run.step(ship, "main/lint", "completed", patch={"ci": {"lint": "passed"}})
    run = run.step(ship, "main/tests", "failed")
    run = run.step(ship, "main/implement", "completed", patch={"change": {"sha": "b2"}}, by="bot-2")
    for check in ("lint", "tests"):
        run = run.patch_facts({"ci": {check: "passed"}}, about={"change": {"sha": "b2"}})
    return run.set_authorities(["release"])


def test_it_opens_on_since_when_the_run_is_stuck(page, screen, show, current, ship):
    headline = show(reworked(ship).explain_html(ship))
    expect(headline).to_contain_text("merge is blocked")
    expect(page.locator(".event")).to_contain_text("release granted")
    since = page.get_by_role("link", name="Stuck at merge because of event 7")
    expect(since).to_be_in_viewport(ratio=1)
    since.click()
    expect(page.locator(".event")).to_contain_text('ci.tests: absent → "passed"')
    expect(page.locator(".remedy")).to_contain_text("set token")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_event_shows_what_it_changed_and_what_its_lap_set_aside(page, show, ship):
    show(reworked(ship).explain_html(ship, at=5))
    for words in (
        "implement completed, by bot-2",
        "attempt 2",
        'change.sha: "a1" → "b2"',
        "the outcome of tests, which was failed",
        'ci.lint, which was "passed"',
        "lint: completed → pending",
    ):
        expect(page.locator(".event")).to_contain_text(words)
    expect(page.locator(".event")).not_to_contain_text("_laps")
    expect(page.locator("#panel")).to_contain_text("lint is offered again")
    changed = page.locator(".node:has(.badge:visible) .name")
    assert sorted(changed.all_text_contents()) == ["implement", "lint", "tests"]
    page.get_by_role("button", name="Next").click()
    expect(changed).to_have_text(["lint"])


def test_all_events_are_listed_by_lap_with_their_status(page, screen, show, ship):
    headline = show(reworked(ship).explain_html(ship))
    events = page.get_by_role("navigation", name="Events")
    expect(events.get_by_role("heading")).to_have_text(["From the start", "Lap 1"])
    expect(events.get_by_role("list").last.locator("small")).to_have_text(
        ["lint is next", "tests is next", "stuck at merge", "stuck at merge"]
    )
    assert len(set(events.get_by_role("link").all_text_contents())) == 8
    events.get_by_role("link", name="tests failed").click()
    expect(headline).to_have_text("implement is next")
    expect(headline).to_be_in_viewport(ratio=1)
    expect(events.locator("[aria-current]")).to_contain_text("tests failed")


def test_stepping_moves_no_button_keeps_the_node_and_renames_the_tab(page, screen, show, ship):
    headline = show(reworked(ship).explain_html(ship), "#main/merge")
    box = page.get_by_role("button", name="Previous").bounding_box()
    for event in range(7, 0, -1):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page).to_have_url(re.compile(f"#event={event}&main/merge$"))
        expect(page).to_have_title(re.compile(f"^main: {event}\\. .*: merge is not offered"))
    page.reload()
    expect(headline).to_have_text("merge is not offered: it waits for implement")
    page.get_by_role("combobox").select_option(index=7)
    expect(headline).to_have_text("merge is not offered: it is blocked")


def test_without_history_it_says_which_states_are_not_known(page, show, ship):
    headline = show(reworked(ship, history=False).explain_html(ship))
    expect(page.locator("#notice")).to_contain_text("because of event 8, or before")
    expect(page.locator("#notice")).to_contain_text("The states before event 8 are not known")
    page.get_by_role("link", name="by bot-2").click()
    expect(headline).to_have_text("The state after event 5 is not known")
    expect(page.locator(".event")).to_contain_text('ci.lint, which was "passed"')
    expect(page.locator(".node:not(.plain)")).to_have_count(0)


def test_a_long_history_has_every_event_and_says_where_it_has_no_reasons(page, show, provider):
    chain = provider(proven_chain(60))
    run = Run.start(chain.graph("main"), history=True)
    for number in range(59):
        run = run.patch_facts({"ok": {f"n{number}": True}})
    headline = show(run.explain_html(chain), "#event=3")
    expect(headline).to_have_text("n2 is next")
    expect(page.locator(".event")).to_contain_text("ok.n1: absent → true")
    page.locator("#n1").click()
    expect(headline).to_have_text("n1 (action: completed)")
    expect(page.locator(".remedy")).to_contain_text("explain --at 3")


def test_text_stays_text(page, show, ship):
    text = TEXTS[1] + TEXTS[2]
    run = Run.start(ship.graph("main"), facts={text: text}, authorities=[text], history=True)
    run = run.record(text, "failed", text).step(ship, "main/implement", "failed", by=text)
    result = PropertyResult(text, "violated", "", "main", None, Path(), reason=text, advice=(text,))
    show(run_page(ship.graph("main")._program, run, at=1, violated=result))
    expect(page.locator("#notice")).to_contain_text(text)
    for _ in range(3):
        expect(page.locator(".event")).to_contain_text(text)
        page.get_by_role("button", name="Next").click(force=True)


def test_it_names_the_event_that_caused_the_dead_end_and_not_the_last(page, show, current, ship):
    run = Run.start(ship.graph("main"), facts={"change": {"sha": "a1"}}, history=True)
    run = run.step(ship, "main/lint", "failed")
    run = run.step(ship, "main/tests", "completed", patch={"ci": {"tests": "passed"}})
    show(run.explain_html(ship))
    notice = page.locator("#notice")
    expect(notice).to_have_text("Stuck at lint because of event 2 (lint failed).")
    notice.get_by_role("link").click()
    expect(page.locator(".event")).to_contain_text("lint failed")


def test_a_fact_that_was_lost_before_its_node_was_reached_is_the_cause(page, show, ship):
    run = Run.start(ship.graph("main"), facts={"token": "t"}, history=True)
    run = run.patch_facts({"token": None}).patch_facts({"change": {"sha": "a1"}})
    show(run.patch_facts({"ci": {"lint": "passed", "tests": "passed"}}).explain_html(ship))
    expect(page.locator("#notice")).to_have_text(
        "Stuck at merge because of event 2 (token removed)."
    )


def test_an_earlier_event_never_denies_a_remedy_that_was_not_sought(page, show, ship):
    run = Run.start(ship.graph("main"), facts={"change": {"sha": "a1"}}, history=True)
    html = run.step(ship, "main/lint", "failed").set_authorities(["a"]).explain_html(ship)
    show(html, "#event=2&main/merge")
    expect(page.locator(".remedy h2")).to_have_text("Remedy not sought")
    expect(page.locator(".remedy")).to_contain_text("explain --at 2 and --node")
    show(html, "#event=2&main/lint")
    expect(page.locator(".remedy h2")).to_have_text("To get there")
    show(html, "#event=2&main/done")
    expect(page.locator(".remedy h2")).to_have_text("No remedy")


def test_a_counterexample_has_the_step_numbers_of_its_story(page, show, ship, tmp_path):
    rule = {"name": "once", "never": {"all": [{"done": "main/lint"}, {"done": "main/tests"}]}}
    written = {"schema": "agent-graph.properties.v1", "graph": "main", "over": "runs"}
    written["without"] = ["observations", "new-values"]
    write_files(tmp_path, {"once.json": {**written, "properties": [rule]}})
    (result,) = ship.verify(tmp_path / "once.json", html=tmp_path / "found.html").results
    told = re.findall(r"\d+\. \S+ \w+", result.explanation)
    show((tmp_path / "found.html").read_text())
    listed = page.get_by_role("option").all_text_contents()
    assert len(told) == 3 and [each for each in listed if each[0].isdigit()] == told
    expect(page.locator("#notice")).to_contain_text(result.reason)
    page.get_by_role("link", name=told[1]).click()
    expect(page.locator(".event h2")).to_have_text("Step 2")
    expect(page.locator("#about")).to_contain_text("after step 2")


def test_a_counterexample_says_what_is_violated_and_what_to_edit(page, show, tmp_path):
    example = EXAMPLES / "db-migration"
    agent_graph.load(example / "provider.yaml").verify(
        example / "run-questions.yaml", html=tmp_path / "found.html"
    )
    show((tmp_path / "found.html").read_text())
    notice = page.locator("#notice")
    expect(notice).to_contain_text(
        "Violated at a move after step 3: staging is never restored twice"
    )
    expect(notice).to_contain_text("provider.policy.yaml gives migrate/staging>rollout/restore")
    expect(page.get_by_role("link", name="the host: ")).to_have_count(1)
    assert "To get moving" not in page.content()


def test_a_later_attempt_is_not_given_the_reason_of_the_first(page, show, provider):
    nodes = [action("write", satisfiedBy=exists("sha")), action("test"), terminal()]
    edges = [edge("write", "test"), edge("test", "done"), repeat("test", "write", "failed")]
    codes = [
        {"code": f"route.{name}", "kind": "route-reason", "summary": "It has not been done yet."}
        for name in ("write", "test")
    ]
    catalog = {"codes.json": {"schema": "agent-graph.code-catalog.v1", "codes": codes}}
    work = provider(graph(nodes, edges), files=catalog, catalogs={"codes": "codes.json"})
    run = Run.start(work.graph("main"), history=True)
    run = run.step(work, "main/write", "completed", patch={"sha": "a"})
    run = run.step(work, "main/test", "failed")
    html = run.step(work, "main/write", "completed", patch={"sha": "b"}).explain_html(work)
    show(html, "#event=2")
    expect(page.locator("#panel")).to_contain_text("Reason: It has not been done yet.")
    for event, name in (3, "write"), (4, "test"):
        show(html, f"#event={event}&main/{name}")
        expect(page.locator("#panel")).to_contain_text(f"{name} is offered again")
        expect(page.locator("#panel")).not_to_contain_text("not been done")


def test_a_long_value_is_shown_from_where_it_changed(page, show, ship):
    run = Run.start(ship.graph("main"), facts={"token": "x" * 500 + "old"}, history=True)
    show(run.patch_facts({"token": "x" * 500 + "new"}).explain_html(ship))
    lead = "..." + "x" * 20
    expect(page.locator(".event li code")).to_have_text([f'{lead}old"', f'{lead}new"'])


@pytest.mark.parametrize("history", [True, False])
def test_only_the_facts_that_the_graph_checks_are_in_the_page(page, show, ship, history):
    facts = {"secret-1": "secret-2", "token": {"key": "secret-3"}}
    run = Run.start(ship.graph("main"), facts=facts, history=history)
    run = run.patch_facts({"secret-4": 1}).record("main/lint", "skipped", "secret-5")
    for sha in ["secret-6"], "b2":
        run = run.patch_facts({"change": {"sha": sha, "by": f"secret-{len(sha)}"}})
    html = run.explain_html(ship)
    assert "secret" not in html
    if history:
        show(html)
        expect(page.locator(".event")).to_contain_text('change.sha: [...] → "b2"')
        expect(page.locator(".event")).to_contain_text("Left out: 1 fact that the Graph does not")
        show(run.explain_html(ship, all_facts=True))
        expect(page.locator(".event")).to_contain_text('change.by: "secret-1" → "secret-2"')
