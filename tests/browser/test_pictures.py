"""The page in Chromium, Mermaid in Mermaid, and DOT in Graphviz."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution, awkward_provider

pytestmark = pytest.mark.browser
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must make no request of its own, open no dialog and log no error."""
    page, events = browser.new_page(), []
    page.on(
        "request", lambda request: request.is_navigation_request() or events.append(request.url)
    )
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", events.append)
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    yield page
    page.close()
    assert events == []


def show(page, tmp_path, html):
    (tmp_path / "why.html").write_text(html)
    page.goto((tmp_path / "why.html").as_uri())
    return page.locator("section:visible")


def test_choosing_a_node_shows_its_reasons(page, tmp_path, report):
    panel = show(page, tmp_path, report.explain_html(State({"report": {"digest": "d"}})))
    expect(panel).to_contain_text("approve is next")
    page.get_by_role("button", name="publish, action").click()
    expect(panel).to_contain_text("To get there: set report.approved = true")
    page.get_by_role("button", name="draft, action").focus()
    page.keyboard.press("Enter")
    expect(panel).to_contain_text("draft is not offered: it is completed")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("approve")


def test_the_page_follows_light_and_dark(page, tmp_path, report):
    show(page, tmp_path, report.explain_html())
    for scheme, colour in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 22, 29)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
        expect(page.locator(".paper")).to_have_css("fill", colour)


def test_text_stays_text_on_the_page(page, tmp_path):
    panel = show(page, tmp_path, awkward_execution(tmp_path).explain_html())
    for position, text in enumerate(TEXTS):
        page.locator(f"[data-id=n{position}]").click()
        expect(panel.locator("h2")).to_contain_text(text)


CASES = [(awkward_provider, ["end", "a/b.c", "subgraph", "class"]), (awkward_execution, TEXTS)]


@pytest.mark.parametrize(("make", "texts"), CASES)
def test_mermaid_draws_the_mermaid(page, tmp_path, make, texts):
    page.set_content("<body></body>")
    page.add_script_tag(path=os.environ["MERMAID_JS"])
    draw = "async (text) => { document.body.innerHTML = (await mermaid.render('p', text)).svg }"
    page.evaluate(draw, make(tmp_path).draw(State()))
    names = {label.splitlines()[0] for label in page.locator(".node .nodeLabel").all_inner_texts()}
    assert names >= set(texts)


@pytest.mark.parametrize(("make", "texts"), CASES)
def test_graphviz_draws_the_dot(tmp_path, make, texts):
    source = make(tmp_path).draw(State(), format="dot").encode()
    done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True)
    assert done.stderr == b""
    assert {element.text for element in ElementTree.fromstring(done.stdout).iter()} >= set(texts)
