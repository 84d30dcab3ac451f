"""The page in Chromium, from a file, on a desktop and on a phone."""

import io
import json
import re

import pytest
from playwright.sync_api import expect

import agent_graph
from agent_graph import Run, State
from tests.support.awkward import TEXTS, awkward_execution
from tests.support.providers import EXAMPLES, lanes, proven_chain

pytestmark = pytest.mark.browser
MIGRATION = EXAMPLES / "db-migration"
FLEET = {
    each["id"]: each
    for each in map(json.loads, (MIGRATION / "fleet.jsonl").read_text().splitlines())
}


@pytest.fixture
def migrate():
    return agent_graph.load(MIGRATION / "provider.yaml").graph("migrate")


@pytest.fixture(params=[(1280, 800), (768, 1024), (390, 740)], ids=["desktop", "tablet", "phone"])
def screen(request, page):
    page.set_viewport_size(dict(zip(("width", "height"), request.param, strict=True)))


@pytest.fixture
def show(page, tmp_path):
    def show(html, address=""):
        (tmp_path / "why.html").write_text(html)
        page.goto((tmp_path / "why.html").as_uri() + address)
        return page.locator("h1")

    return show


def current(page):
    return page.locator("[aria-current=true]")


def test_the_first_screen_has_the_answer_and_its_node(page, screen, show, provider):
    stuck = State({"ok": {f"n{i}": True for i in range(30)}}, {"main/n30": "failed"})
    headline = show(provider(proven_chain(40)).graph("main").explain_html(stuck))
    expect(headline).to_contain_text("n30 has failed")
    expect(headline).to_be_in_viewport(ratio=1)
    expect(current(page).locator(".name")).to_have_text("n30")
    expect(current(page).locator(".shape")).to_be_in_viewport(ratio=0.99)
    expect(current(page)).to_be_focused()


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
    page.go_back()
    expect(headline).to_contain_text("staging>rollout/apply is not offered")
    page.keyboard.press("Escape")
    expect(headline).to_have_text("staging>rollout/snapshot is next")


def test_a_node_is_chosen_by_mouse_or_keyboard(page, show, report):
    headline = show(report.explain_html(State({"report": {"digest": "d"}})))
    expect(headline).to_contain_text("approve is next")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".remedy")).to_contain_text("set report.approved = true")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(current(page)).to_contain_text("check-publication")
    page.locator("#n0").click()
    expect(headline).to_have_text("draft is not offered: it is completed")


def test_the_answer_needs_no_script(browser, tmp_path, migrate):
    (tmp_path / "why.html").write_text(migrate.explain_html(FLEET["users"]))
    with browser.new_context(java_script_enabled=False) as context:
        (page := context.new_page()).goto((tmp_path / "why.html").as_uri())
        expect(page.locator("h1")).to_contain_text("migrate is blocked")
        expect(page.get_by_text("set replica.fresh = true")).to_be_visible()


def test_the_page_follows_light_and_dark(page, show, report):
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


def test_the_page_of_a_batch(page, screen, show, migrate):
    migrate.batch(MIGRATION / "fleet.jsonl", html=(html := io.StringIO()))
    headline = show(html.getvalue())
    expect(headline).to_contain_text("12 states: 5 blocked")
    expect(current(page)).to_contain_text("3 stuck")
    page.get_by_role("row", name="replica.fresh is absent").get_by_role(
        "link", name="line 2"
    ).click()
    expect(headline).to_contain_text("rehearse is blocked")
    expect(current(page)).to_contain_text("action: blocked")
    page.go_back()
    page.locator("#panel").get_by_role("link", name="rehearse").first.click()
    expect(headline).to_have_text("rehearse is reached in 10 of 12 states")


def test_the_page_steps_through_a_runs_history(page, screen, show, report):
    run = Run.start(report, history=True).patch_facts({"report": {"digest": "d"}})
    run = run.patch_facts({"report": {"approved": True}})
    headline = show(run.explain_html(agent_graph.load()))
    expect(headline).to_have_text("publish is next")
    page.get_by_role("button", name="Previous").click()
    expect(page).to_have_url(re.compile("#event=2$"))
    expect(current(page)).to_contain_text("waits for a user")
    page.locator("#panel").get_by_role("link", name="draft").click()
    page.get_by_role("combobox").select_option(index=0)
    expect(page).to_have_url(re.compile("#event=1&report/draft$"))
    page.reload()
    expect(headline).to_have_text("draft is next")
