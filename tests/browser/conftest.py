import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

import agent_graph
from tests.support.providers import EXAMPLES

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
SCREENS = {"desktop": (1280, 800), "tablet": (768, 1024), "phone": (390, 740)}


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"these tests need {names[0]} on the PATH"
    return found


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    """The system's own browsers. Playwright drives a stock Firefox by WebDriver BiDi."""
    with sync_playwright() as playwright:
        if request.param == "chromium":
            path = program("chromium", "chromium-browser")
            yield playwright.chromium.launch(executable_path=path, args=QUIET)
        else:
            path = program("firefox-esr", "firefox")
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=OFFLINE
            )


@pytest.fixture
def page(browser):
    """A page that must make no request of its own, open no dialog and log no error."""
    page, events = browser.new_page(), []
    page.on(
        "request", lambda request: request.is_navigation_request() or events.append(request.url)
    )
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    yield page
    page.close()
    assert events == []


@pytest.fixture(params=SCREENS)
def screen(request, page):
    page.set_viewport_size(dict(zip(("width", "height"), SCREENS[request.param], strict=True)))


@pytest.fixture
def show(page, tmp_path):
    """Opens a page from a file, and gives its headline."""
    numbers = count()

    def show(html, address=""):
        (file := tmp_path / f"{next(numbers)}.html").write_text(html)
        page.goto(file.as_uri() + address)
        return page.locator("h1")

    return show


@pytest.fixture
def current(page):
    return page.locator("[aria-current=true]")


@pytest.fixture
def migration():
    return agent_graph.load(EXAMPLES / "db-migration/provider.yaml")


@pytest.fixture
def migrate(migration):
    return migration.graph("migrate")
