"""The page of a batch."""

import io
import json

import pytest
from playwright.sync_api import expect

from tests.support.awkward import TEXTS
from tests.support.providers import EXAMPLES, action, gate, graph, lanes, terminal, write_files

pytestmark = pytest.mark.browser


def page_of(graph, source, **options):
    if isinstance(source, list):
        source = io.StringIO("".join(json.dumps(state) + "\n" for state in source))
    graph.batch(source, html=(html := io.StringIO()), **options)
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
    expect(page.locator("#notice")).to_contain_text("s9-0, with 3 states stalled: it failed")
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


def stalled(*ends):
    return [{"outcomes": {"main/start": "completed", f"main/s{n}-0": word}} for n, word in ends]


def test_nodes_are_ranked_and_shaded_by_all_their_states(page, show, current, provider):
    ends = [(0, "failed")] * 3 + [(1, each) for each in ("failed", "skipped", "partial")] * 2
    show(page_of(provider(lanes(3)).graph("main"), stalled(*ends, (2, "failed"))))
    expect(page.locator("#notice")).to_contain_text("Look first at s1-0, with 6 states stalled")
    expect(page.locator("tr").nth(1).locator(".number")).to_have_text(["6", "60%"])
    fills = [
        page.locator(f".node:has-text('s{n}-0') .shape").evaluate("e => getComputedStyle(e).fill")
        for n in range(3)
    ]
    assert len(set(fills)) == 3
    causes = page.get_by_role("row", name="it failed, and nothing follows, at 3 nodes")
    expect(causes.locator(".number").first).to_have_text("6")


def test_it_says_which_states_were_selected_and_how_they_split(page, show, provider):
    states = [{"team": TEXTS[1], **each} for each in stalled((0, "failed"))]
    where = {"status": "actionable"}
    show(page_of(provider(lanes(2)).graph("main"), states, where=where, by="team"))
    expect(page.locator("#about")).to_have_text('the states that meet {"status":"actionable"}')
    assert "all the states" not in page.locator("body").inner_text().lower()
    expect(page.get_by_role("row", name="1 stalled at s0-0")).to_contain_text(
        "1 state: 1 actionable"
    )


@pytest.mark.parametrize("by_link", [False, True])
def test_an_example_stands_alone_and_leads_back_to_its_row(page, screen, show, provider, by_link):
    show(page_of(provider(lanes(24)).graph("main"), stalled(*((n, "failed") for n in range(24)))))
    page.get_by_text("and 14 more").click()
    (link := page.get_by_role("link", name="line 23")).click()
    expect(page.locator("#notice")).to_be_hidden()
    if by_link:
        page.get_by_role("link", name="Back to all the states").click()
    else:
        page.evaluate("history.back()")
    expect(link).to_be_in_viewport()
    expect(page.locator("#notice")).not_to_be_hidden()


def test_an_example_never_denies_a_remedy_that_was_not_sought(page, show, provider):
    show(page_of(provider(lanes(2)).graph("main"), stalled((0, "failed"))), "#example=1&main/s1-2")
    expect(page.locator(".remedy h2")).to_have_text("Remedy not sought")


def test_a_join_that_no_state_reaches_says_how_far_they_get(page, show, provider):
    show(page_of(provider(lanes(2)).graph("main"), [{}]), "#main/announce")
    expect(page.locator("#panel")).to_contain_text("No state gets this far")
    expect(page.locator("#panel tr a")).to_have_text(["s0-2", "s1-2"])


def test_controls_are_large_enough_for_a_finger(page, show, provider):
    page.set_viewport_size({"width": 390, "height": 740})
    show(page_of(provider(lanes(12)).graph("main"), stalled(*((n, "failed") for n in range(12)))))
    controls = page.locator(":is(button, select, summary):visible").all()
    assert (
        min(min(each.bounding_box()[side] for side in ("width", "height")) for each in controls)
        >= 44
    )


def test_a_batch_in_which_nothing_waits_says_so(page, show, report):
    show(page_of(report, [{}]))
    expect(page.locator("#panel")).to_contain_text("No state is stuck, is stalled or waits")


@pytest.mark.parametrize("text", TEXTS[1:3])
def test_an_id_stays_text(page, show, report, text):
    show(page_of(report, [{"id": text, "outcomes": {"report/draft": "failed"}}]))
    page.get_by_role("link", name=text).click()
    expect(page.locator("#about")).to_contain_text(text)
