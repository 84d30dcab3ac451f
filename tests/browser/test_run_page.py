"""The page of a Run."""

import re

import pytest
from playwright.sync_api import expect

from agent_graph import Run
from agent_graph.explanation.page.run import run_page
from tests.support.awkward import TEXTS
from tests.support.providers import (
    action,
    edge,
    equals,
    exists,
    graph,
    proven_chain,
    repeat,
    terminal,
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
    run = run.patch_facts({"ci": {"lint": "passed"}}).patch_facts({"ci": {"tests": "passed"}})
    return run.set_authorities(["release"])


def test_it_opens_on_since_when_the_run_is_stuck(page, screen, show, current, ship):
    headline = show(reworked(ship).explain_html(ship))
    expect(headline).to_contain_text("merge is blocked")
    expect(page.locator(".event")).to_contain_text("release granted")
    since = page.get_by_role("link", name="Stuck since event 7")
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
    expect(page.locator("#notice")).to_contain_text("Stuck since event 8, or before")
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
    show(run_page(ship.graph("main")._program, run, at=1, headline=text))
    expect(page.locator("#notice")).to_contain_text(text)
    for _ in range(3):
        expect(page.locator(".event")).to_contain_text(text)
        page.get_by_role("button", name="Next").click(force=True)
