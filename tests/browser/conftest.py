import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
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
