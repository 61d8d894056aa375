"""Headless Chromium, from the PATH. Import both fixtures: `from tests.browser import browser, page`."""

import shutil
from urllib.parse import urlsplit

import pytest

LOCAL_HOSTS = {None, "localhost", "127.0.0.1"}
PATIENCE_MS = 60_000
"""Only a failing test waits this long, and a busy machine must not make one fail."""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("no chromium on the PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab that reaches only files and this machine. `page.problems` lists its errors and blocked requests."""

    def block(route):
        tab.problems.append(f"request for {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: urlsplit(url).hostname not in LOCAL_HOSTS, block)
        tab = context.new_page()
        tab.problems = []
        tab.on("pageerror", lambda error: tab.problems.append(str(error)))
        tab.on("console", lambda message: message.type == "error" and tab.problems.append(message.text))
        yield tab
