"""Runs, jobs and the inbox at a size that needs paging."""

import shutil

from playwright.sync_api import expect

from agentkit.runs import find_run
from agentkit.testing import call
from tests.support.browser import button

THERE_AND_BACK = """async (row) => {
  const next = (type) => new Promise((resolve) => addEventListener(type, resolve, { once: true }));
  row.scrollIntoView();
  await next("scroll");
  row.click();
  await next("hashchange");
  history.back();
}"""


def multiply(project, count):
    """Copy the latest run until there are that many like it."""
    run = find_run("last", project)
    for number in range(count - 1):
        copy = run.folder.with_name(f"{run.id}-{number:03}")
        shutil.copytree(run.folder, copy)
        if run.question:
            file = copy / "question.json"
            file.write_text(file.read_text().replace(run.question.id, f"q-{number}"))


def test_every_run_and_question_can_be_reached_and_the_address_keeps_the_place(
    serve, agentkit, model, project, visit
):
    model.add("Sencha.", call("order"))
    agentkit("run", "shop", "Which tea?")
    multiply(project, 95)
    agentkit("run", "shop", "Restock.", code=5)
    multiply(project, 206)
    page = visit(serve())
    for left in (186, 86):
        button(page, f"Show more ({left} left)").click()
    expect(page.get_by_role("article")).to_have_count(206)

    page.get_by_role("link", name="Runs").click()
    rows = page.locator("a.row")
    seen = []
    while True:
        expect(rows.first).to_be_visible()
        seen += rows.evaluate_all("rows => rows.map(row => row.hash)")
        if not page.get_by_role("link", name="Older").count():
            break
        page.get_by_role("link", name="Older").click()
        expect(page.locator(f'a[href="{seen[-1]}"]')).to_have_count(0)
    assert len(set(seen)) == len(seen) == 301

    page.get_by_role("searchbox").fill("SENCHA")
    page.get_by_label("Status").select_option("done")
    expect(rows).to_have_count(25)
    first = rows.first.get_attribute("href")
    page.get_by_role("link", name="Older").click()
    expect(rows.first).not_to_have_attribute("href", first)
    chosen = rows.nth(20).get_attribute("href")
    rows.nth(20).click()
    expect(page.get_by_role("log")).to_contain_text("Sencha.")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(f'a[href="{chosen}"]')).to_be_in_viewport()
        expect(page.get_by_role("searchbox")).to_have_value("SENCHA")
        expect(page.get_by_label("Status")).to_have_value("done")


def test_the_place_is_kept_after_more_is_shown_and_through_a_quick_way_back(
    serve, agentkit, model, project, visit
):
    model.add(call("order"))
    agentkit("run", "shop", "Restock.", code=5)
    multiply(project, 25)
    page = visit(serve())
    button(page, "Show more (5 left)").click()
    link = page.get_by_role("link", name="Restock.").nth(24)
    link.click()
    expect(page.get_by_role("log")).to_be_visible()
    page.go_back()
    expect(link).to_be_in_viewport()

    page.get_by_role("link", name="Runs").click()
    row = page.locator("a.row").nth(24)
    expect(row).to_be_visible()
    held = []
    page.route("**/v1/runs?*", lambda request: held.append(request))
    row.evaluate(THERE_AND_BACK)
    page.wait_for_timeout(500)  # The list is still to come when the scrolling counts as over.
    page.unroute("**/v1/runs?*")
    expect(row).to_be_in_viewport()


def test_jobs_appear_and_are_followed_with_no_polling(serve, agentkit, model, visit):
    page = visit(serve(), "jobs")
    expect(page.get_by_text("No jobs.")).to_be_visible()
    model.add(call("order"), "Ordered.")
    agentkit("jobs", "submit", "shop", "Restock.")
    expect(page.locator(".row")).to_contain_text("Queued")
    expect(page.get_by_text("No worker is running")).to_be_visible()
    agentkit.start("jobs", "worker")
    page.get_by_role("link", name="Restock. Waiting").click()
    button(page, "Yes").click()
    expect(page.get_by_role("log")).to_contain_text("Ordered.")
    expect(page.locator(".bar")).to_contain_text("Finished")

    agentkit("jobs", "schedule", "add", "yearly", "shop", "Count.", "--cron", "0 2 29 2 *")
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="Schedules").click()
    expect(page.locator(".row")).to_contain_text("0 2 29 2 *")

    def is_quiet():
        asked = []
        page.on("request", lambda request: asked.append(request))
        page.wait_for_timeout(3500)
        return not asked

    assert any(is_quiet() for _attempt in range(3))
