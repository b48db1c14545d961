from playwright.sync_api import expect

from tests.support.browser import button
from tests.support.server import write_tokens

TOKEN = "a/b+cdef=="


def test_every_way_of_pasting_a_token_has_a_way_in(serve, project, visit, monkeypatch):
    write_tokens(project, monkeypatch, ci='can = "run"')
    monkeypatch.setenv("AGENTKIT_TOKEN", TOKEN)
    served = serve()
    page = visit(served, "runs", token=None)

    def paste(text):
        page.get_by_label("Token").fill(text)
        page.keyboard.press("Enter")

    for wrong, why in (
        ("a/b…", "cut short"),
        ("tökén", "That is not a token"),
        ("stale", "does not know that token"),
        ("secret-of-ci", "needs a token that can read"),
    ):
        paste(wrong)
        expect(page.get_by_role("alert")).to_contain_text(why)
    for right in (
        " a/b\u200b+cdef== ",
        f"Serving at {served.url}/#token={TOKEN}",
        "a%2Fb%2Bcdef%3D%3D",
    ):
        paste(right)
        expect(page.get_by_text("There are no runs yet.")).to_be_visible()
        button(page, "Sign out").click()
    assert page.evaluate("() => localStorage.length") == 0

    with page.expect_websocket() as opening:
        page.goto(f"{served.url}/#token={TOKEN}")
    opening.value.wait_for_event("framereceived")
    page.goto(f"{served.url}/#token=…")  # A broken link signs nobody out.
    page.reload()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert "token" not in page.url

    page.goto(f"{served.url}/#/runs/nothing")
    expect(page.get_by_role("alert")).to_contain_text("no runs yet")
    page.get_by_role("link", name="New chat").click()
    page.get_by_label("Message").fill("Half a thought")
    expect(page.get_by_role("alert")).to_have_count(0)

    served.process.terminate()
    served.process.wait()
    monkeypatch.setenv("AGENTKIT_TOKEN", "another-one")
    serve("--port", served.url.rpartition(":")[2])
    expect(page.get_by_role("alert")).to_contain_text("no longer accepted")
    paste("another-one")
    expect(page.get_by_label("Message")).to_have_value("Half a thought")


def test_a_late_refusal_of_an_earlier_token_signs_nobody_out(serve, visit):
    page = visit(serve())
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    held = []
    page.route("**/v1/inbox*", lambda request: held.append(request))
    page.route("**/v1/report*", lambda request: held.append(request))
    page.evaluate("() => localStorage['agentkit/token'] = 'earlier-token'")
    page.get_by_role("link", name="Overview").click()
    while not held:
        page.wait_for_timeout(20)
    page.evaluate("() => localStorage['agentkit/token'] = 'test-token'")

    with page.expect_response(lambda response: response.status == 401):
        for request in held:
            request.continue_()
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.get_by_text("There are no runs yet.")).to_be_visible()
