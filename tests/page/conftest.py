import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.command import REPO
from tests.support.programs import require

PATIENCE_MS = 40_000


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens the page in a new profile. Afterwards no script may have failed or left the server."""
    pages = []
    faults = []

    def visit(served, route="", *, token="test-token", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        own = (served.url, f"blob:{served.url}")
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        if token:
            page.goto(f"{served.url}/#token={token}")
            page.get_by_role("heading", name="Inbox").wait_for()
        if route or not token:
            page.goto(f"{served.url}/#/{route}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def axe():
    """Lists what axe finds wrong with a page as it stands."""
    source = REPO / "node_modules/axe-core/axe.min.js"
    require(source.exists(), "`npm install`")

    def violations(page):
        if not page.evaluate("() => 'axe' in window"):
            page.evaluate(source.read_text())
        found = page.evaluate("() => axe.run({ preload: false, resultTypes: ['violations'] })")
        return [(one["id"], node["html"]) for one in found["violations"] for node in one["nodes"]]

    return violations
