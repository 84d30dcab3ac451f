"""The page of one state, from a file, on a desktop and on a phone."""

import json
import re

import pytest
from playwright.sync_api import expect

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution
from tests.support.providers import EXAMPLES, action, graph, lanes, proven_chain, terminal

pytestmark = pytest.mark.browser
MIGRATION = EXAMPLES / "db-migration"
FLEET = {
    each["id"]: each
    for each in map(json.loads, (MIGRATION / "fleet.jsonl").read_text().splitlines())
}


def test_the_first_screen_has_the_answer_and_its_node(page, screen, show, current, provider):
    stuck = State({"ok": {f"n{i}": True for i in range(30)}}, {"main/n30": "failed"})
    headline = show(provider(proven_chain(40)).graph("main").explain_html(stuck))
    expect(headline).to_contain_text("n30 has failed")
    expect(headline).to_be_in_viewport(ratio=1)
    expect(current.locator(".name")).to_have_text("n30")
    expect(current.locator(".shape")).to_be_in_viewport(ratio=0.99)
    expect(current).to_be_focused()


def test_the_reasons_are_readable_with_subgraphs(page, screen, show, migrate):
    show(migrate.explain_html(FLEET["reports"], "migrate/production>rollout/apply"))
    assert min(each.bounding_box()["width"] for each in page.locator(".row p:visible").all()) > 300
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_wide_graph_can_be_fitted_zoomed_and_dragged(page, screen, show, provider):
    main = provider(lanes(12)).graph("main")
    show(main.explain_html(State({}, {"main/start": "completed"})))
    expect(page.locator(".offers").first.get_by_role("link")).to_have_count(11)
    page.get_by_role("button", name="Fit").click()
    for shape in page.locator(".shape").all():
        expect(shape).to_be_in_viewport(ratio=0.99)
    fitted = page.locator("svg").bounding_box()["width"]
    for _ in range(4):
        page.get_by_role("button", name="Zoom in").click()
    before, view = page.locator("svg").bounding_box(), page.locator("#view").bounding_box()
    assert before["width"] > 2 * fitted
    page.mouse.move(x := view["x"] + view["width"] / 2, y := view["y"] + view["height"] / 2)
    page.mouse.down()
    page.mouse.move(x - 100, y, steps=5)
    page.mouse.up()
    assert page.locator("svg").bounding_box()["x"] < before["x"] - 50
    assert "#" not in page.url


def test_every_fold_opens(page, screen, show, provider):
    main, state = (
        provider(proven_chain(30)).graph("main"),
        State({"ok": {f"n{i}": True for i in range(10)}}),
    )
    show(main.explain_html(state, "main/n29"))
    hidden = [page.get_by_text("set ok.n28 = true"), page.get_by_text("ok.n4 is true")]
    for each in hidden:
        expect(each).to_be_hidden()
    for summary in page.locator("summary").all():
        summary.click()
    for each in hidden:
        expect(each).to_be_visible()
    show(main.explain_html(state, "main/n29", unfold=True))
    for each in hidden:
        expect(each).to_be_visible()


def test_a_large_graph_says_why_it_has_no_remedy(page, show, provider):
    show(provider(proven_chain(201)).graph("main").explain_html(), "#main/n9")
    expect(page.locator(".remedy")).to_contain_text("over 200 nodes")


def test_each_node_has_an_address(page, screen, show, migrate):
    headline = show(migrate.explain_html(FLEET["prices"]), "#migrate/staging>rollout/apply")
    expect(headline).to_contain_text("staging>rollout/apply is not offered")
    page.locator("#panel").get_by_role("link", name="review").click()
    expect(page).to_have_url(re.compile("#migrate/review$"))
    page.reload()
    expect(headline).to_have_text("review is not offered: it is completed")
    page.evaluate("history.back()")
    expect(headline).to_contain_text("staging>rollout/apply is not offered")
    page.keyboard.press("Escape")
    expect(headline).to_have_text("staging>rollout/snapshot is next")


def test_a_node_is_chosen_by_mouse_or_keyboard(page, show, current, report):
    headline = show(report.explain_html(State({"report": {"digest": "d"}})))
    expect(headline).to_contain_text("approve is next")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".remedy")).to_contain_text("set report.approved = true")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    expect(current).to_contain_text("check-publication")
    page.locator("#n0").click()
    expect(headline).to_have_text("draft is not offered: it is completed")


def test_the_answer_needs_no_script(browser, tmp_path, migrate):
    (tmp_path / "why.html").write_text(migrate.explain_html(FLEET["users"]))
    with browser.new_context(java_script_enabled=False) as context:
        (page := context.new_page()).goto((tmp_path / "why.html").as_uri())
        expect(page.locator("h1")).to_contain_text("migrate is blocked")
        expect(page.get_by_text("set replica.fresh = true")).to_be_visible()


def test_the_page_follows_light_and_dark(browser, page, show, report):
    if browser.browser_type.name == "firefox":
        pytest.skip("Firefox's driver cannot set the colour scheme")
    show(report.explain_html())
    for scheme, colour in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 22, 29)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
        expect(page.locator(".paper").first).to_have_css("fill", colour)


def test_text_stays_text(page, show, tmp_path):
    headline = show(awkward_execution(tmp_path).explain_html())
    for position, text in enumerate(TEXTS):
        page.locator(f"#n{position}").click()
        expect(headline).to_contain_text(text)


def test_the_tools_cover_no_node(page, screen, show, migrate):
    show(migrate.explain_html())
    tools, view = (page.locator(each).bounding_box() for each in ("#tools", "#view"))
    assert tools["y"] + tools["height"] <= view["y"] + 0.5
    expect(page.locator("#n0 .shape")).to_be_in_viewport(ratio=0.99)


def test_a_node_chosen_far_down_the_text_brings_its_headline_into_view(page, screen, show, migrate):
    headline = show(migrate.explain_html(FLEET["reports"], "migrate/approve", unfold=True))
    for _ in range(2):  # the second time, the address does not change
        page.locator(".row > a").get_by_text("review", exact=True).last.click()
        expect(headline).to_have_text("review is not offered: it is completed")
        expect(headline).to_be_in_viewport(ratio=1)


def test_the_remedy_is_one_tab_from_any_node(page, show, current, provider):
    main = provider(lanes(12)).graph("main")
    html = main.explain_html(State({}, {"main/start": "completed"}))
    for name in ("start", "s0-1", "s11-2", "announce"):
        show(html, f"#main/{name}")
        expect(current).to_be_focused()
        page.keyboard.press("Tab")
        expect(page.locator(".remedy")).to_be_focused()


def test_the_arrow_keys_reach_every_node(page, show, migrate):
    show(migrate.explain_html())
    reached, nodes = set(), page.locator(".node").count()
    for _ in range(nodes):
        reached.add(page.evaluate("document.activeElement.id"))
        page.keyboard.press("ArrowRight")
    assert len(reached) == nodes


def test_each_source_line_names_its_node(page, show, report):
    show(report.explain_html(State({"report": {"digest": "d"}})), "#report/publish")
    expect(page.locator("#panel .source")).to_have_text(
        [
            "publish is defined at graphs/report.yaml:28",
            "approve is defined at graphs/report.yaml:16",
        ]
    )


@pytest.mark.parametrize(
    ("address", "unknown"),
    [("#nope", "nope"), ("#event=9&report/publish", "event=9"), ("#%3Cb%3E%", "%3Cb%3E%")],
)
def test_an_unknown_address_gets_a_notice(page, show, report, address, unknown):
    show(report.explain_html(), address)
    expect(page.get_by_role("alert")).to_contain_text(f'no "{unknown}"')
    page.locator("#n1").click()
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(
    ("node", "why"), [("staging", "a Subgraph call is never"), ("migrated", "a terminal is never")]
)
def test_a_node_that_is_never_offered_says_why_it_has_no_remedy(page, show, migrate, node, why):
    show(migrate.explain_html(), f"#migrate/{node}")
    expect(page.locator(".remedy")).to_contain_text(why)


def test_the_page_has_what_its_entry_can_reach(page, show, provider):
    main = provider(graph([action("a"), action("b"), terminal()], late="b")).graph("main", "late")
    headline = show(main.explain_html(node="main/a"))
    expect(page.locator(".node .name")).to_have_text(["b", "done"])
    expect(headline).to_contain_text('cannot be reached from the entry "late"')
