"""Each screen, with one of everything on it: what it says, how it fits, and what axe finds."""

import pytest
from playwright.sync_api import expect

from tests.support import scene
from tests.support.browser import PHONE

OPEN_EVERY_FOLD = "() => document.querySelectorAll('details').forEach(fold => { fold.open = true })"


@pytest.mark.timeout(300)
def test_every_screen(serve, agentkit, model, project, visit, axe, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    scene.write_project(project)
    served = serve()
    runs = scene.play(project, served.client, model)
    agentkit("jobs", "submit", "shop", "Count the cocoa.")
    agentkit("jobs", "schedule", "add", "nightly", "shop", "Restock.", "--cron", "0 2 * * *")
    screens = {
        "inbox": ["expires in 12 hours", "Read stock.md", "I will add them", "+Green tea: 14 tins"],
        "runs": ["Provider error", "The prompt was refused."],
        "jobs": ["Count the cocoa.", "Queued"],
        "schedules": ["nightly", "next: "],
        "overview": [
            "planner $3.77",
            "Daily budget $4.00",
            "$4.13",
            "deliveries.md",
            "denied path",
        ],
        "chat": ["Answers questions"],
        f"runs/{runs.restock}": ["Refused by a limit", "is a denied path", "Allowed by the mode"],
        f"runs/{runs.edit}": ["+Green tea: 14 tins", "+Green tea: 12 tins", "tea,14"],
        f"runs/{runs.result}": ["Name the risks", "Order green tea today.", "days_left"],
    }
    page = visit(served, token=None, viewport=PHONE)
    page.get_by_label("Token").fill("test-token")
    assert axe(page) == []
    page.keyboard.press("Enter")
    for route, texts in screens.items():
        page.goto(f"{served.url}/#/{route}")
        expect(page.get_by_role("main")).to_contain_text(texts[0])
        if runs.edit in route:
            expect(page.get_by_text("count.csv")).to_be_visible()
            expect(page.locator("main img")).to_have_js_property("naturalWidth", 96)
        if runs.restock in route:
            expect(page.locator(".steps .steps")).to_contain_text('stock(item="green tea")')
        page.evaluate(OPEN_EVERY_FOLD)
        for text in texts:
            expect(page.get_by_role("main")).to_contain_text(text)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"], route
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert axe(page) == [], (route, scheme)
    page.evaluate("() => document.querySelector('main').append(document.createElement('input'))")
    assert [rule for rule, _element in axe(page)] == ["label"]

    page = visit(served, "runs")
    for language, heading, yes in (
        ("de", "Eingang", "Ja"),
        ("es", "Bandeja", "Sí"),
        ("fr", "À traiter", "Oui"),
    ):
        page.locator("footer select").select_option(language)
        page.get_by_role("link", name=heading).click()
        expect(page.get_by_role("button", name=yes, exact=True)).to_have_count(2)
        expect(page.locator("html")).to_have_attribute("lang", language)
    page = visit(served, token=None, locale="de-AT")
    expect(page.get_by_role("heading")).to_have_text("Anmelden")
