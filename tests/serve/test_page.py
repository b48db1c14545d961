import shutil

import pytest
from playwright.sync_api import expect

from agentkit.testing import call, delegate
from tests.support.browser import browser_page
from tests.support.shop import ledger

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

MARKUP = '<img src=x onerror="document.title=1"><b>tea</b>'
PATIENT = {"timeout": 40_000}


def test_a_run_parked_by_the_command_is_approved_in_the_browser_by_keyboard(
    serve, agentkit, model, project
):
    model.add(
        delegate("scout", "Look.", [call("stock"), "Seen."]),
        call("order", item=MARKUP),
        f"Ordered {MARKUP}",
    )
    agentkit("run", "shop", "Restock.", code=5)
    served = serve()
    with browser_page() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{served.url}/#token=test-token")
        expect(page.locator("pre")).to_have_text(f"item: {MARKUP}\ntakes: 0", **PATIENT)
        assert "token" not in page.url
        expect(page.get_by_role("button", name="Yes", exact=True)).to_be_enabled()
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_text("Nothing is waiting")).to_be_visible(**PATIENT)

        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_text("done")).to_be_visible(**PATIENT)
        page.get_by_role("link", name="Restock.").click()
        expect(page.get_by_text(f"Ordered {MARKUP}")).to_be_visible()
        expect(page.get_by_text("scout: stock() allowed")).to_be_visible()
        assert page.locator("main img, main b").count() == 0
    assert all(url.startswith(served.url) for url in fetched)
    assert ledger(project) == ["stock tea", f"order {MARKUP}"]


def test_signing_in_and_chatting_on_a_phone(serve, model, project):
    model.add(call("order", item="x" * 300), "Not ordered.", "Welcome.")
    served = serve("shop")
    with browser_page(viewport={"width": 360, "height": 640}, color_scheme="dark") as page:
        page.goto(served.url)
        page.get_by_label("The token").fill("test-token")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="New chat").click()
        expect(page.get_by_label("Agent")).to_have_value("shop", **PATIENT)
        page.get_by_label("Message").fill("Restock.")
        page.keyboard.press("Enter")
        page.get_by_label("Or say why not").fill("too many", **PATIENT)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
        page.keyboard.press("Enter")
        expect(page.get_by_text("Not ordered.")).to_be_visible(**PATIENT)
        expect(page.get_by_text("done", exact=True)).to_be_visible(**PATIENT)
        page.get_by_label("Message").fill("Thanks.")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_text("Welcome.")).to_be_visible(**PATIENT)
    assert (ledger(project), "too many" in model.sent) == ([], True)
