"""The page of a batch."""

import io
import json

import pytest
from playwright.sync_api import expect

from tests.support.awkward import TEXTS
from tests.support.providers import EXAMPLES, action, gate, graph, lanes, terminal, write_files

pytestmark = pytest.mark.browser


def page_of(graph, source):
    if isinstance(source, list):
        source = io.StringIO("".join(json.dumps(state) + "\n" for state in source))
    graph.batch(source, html=(html := io.StringIO()))
    return html.getvalue()


def test_a_stuck_state_is_explained_by_an_example(page, screen, show, current, migrate):
    headline = show(page_of(migrate, EXAMPLES / "db-migration/fleet.jsonl"))
    expect(headline).to_contain_text("12 states: 5 blocked")
    expect(current).to_contain_text("3 stuck")
    expect(page.locator("table").first.locator("th")).to_have_text(
        ["where, and why", "states", "of 5 blocked"]
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    row = page.get_by_role("row", name="replica.fresh is absent")
    row.get_by_role("link", name="users (line 2, in fleet.jsonl)").click()
    expect(headline).to_contain_text("rehearse is blocked")
    expect(headline).to_be_in_viewport(ratio=1)
    expect(current).to_contain_text("stuck")
    page.evaluate("history.back()")
    page.locator("#panel").get_by_role("link", name="rehearse").first.click()
    expect(headline).to_have_text("rehearse is reached in 10 of 12 states")


def test_it_opens_on_the_largest_pile_of_stalled_lanes(page, screen, show, current, provider):
    failed = [*range(12), 9, 9]
    states = [{"outcomes": {"main/start": "completed", f"main/s{n}-0": "failed"}} for n in failed]
    headline = show(page_of(provider(lanes(12)).graph("main"), [{}, *states]))
    expect(headline).to_have_text("15 states: 15 actionable; 14 with a stalled branch")
    expect(page.locator("#notice")).to_contain_text("3 states stalled at s9-0: it failed")
    expect(current).to_contain_text("3 stalled")
    expect(current.locator(".shape")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("tr").nth(1).locator(".number")).to_have_text(["3", "21%"])
    page.get_by_text("and 2 more").click()
    page.get_by_role("link", name="line 13").click()
    expect(headline).to_contain_text("s11-0 is not offered: it is failed")
    expect(page.locator(".remedy")).to_contain_text("main/s11-0")


def test_it_says_where_and_why_states_wait(page, screen, show, current, provider, tmp_path):
    nodes = [gate("plan"), gate("publish", "editor"), action("send"), terminal()]
    planned = {"outcomes": {"main/plan": "completed"}}
    files = {"a.json": {}, "b.json": {"id": "docs", **planned}, "c.json": planned}
    write_files(tmp_path / "export", {**files, "d.json": {**planned, "authorities": ["editor"]}})
    headline = show(page_of(provider(graph(nodes)).graph("main"), tmp_path / "export"))
    expect(current).to_contain_text("3 offered,2 of them waiting")
    largest = page.locator("tr").nth(1)
    expect(largest).to_contain_text("publish: a user must decide: authority editor is not held")
    expect(largest).to_contain_text("docs (line 2, in export/b.json)")
    largest.get_by_role("link", name="publish").click()
    expect(page.locator("#panel")).to_contain_text(
        "It is offered in 3 states. Those are among the states in which it is pending."
    )
    page.get_by_role("link", name="docs").click()
    expect(headline).to_have_text("publish is next, and waits for a user")


def test_a_batch_in_which_nothing_waits_says_so(page, show, report):
    show(page_of(report, [{}]))
    expect(page.locator("#panel")).to_contain_text("No state is stuck, is stalled or waits")


@pytest.mark.parametrize("text", TEXTS[1:3])
def test_an_id_stays_text(page, show, report, text):
    show(page_of(report, [{"id": text, "outcomes": {"report/draft": "failed"}}]))
    page.get_by_role("link", name=text).click()
    expect(page.locator("#about")).to_contain_text(text)
