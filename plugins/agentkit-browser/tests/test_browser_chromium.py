"""The agent in real Chromium."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from agentkit.testing import call, rehearse
from agentkit_browser import Browser
from agentkit_browser.policy import PASSWORD, PASSWORD_FIELD, TOOLS

POST = [
    call("browser_type", target='role=textbox[name="Message"]', text="Hello"),
    call("browser_click", target='role=button[name="Post"]'),
]


def log_in(site):
    return [
        call("browser_navigate", url=f"{site.url}/login"),
        call("browser_type", target='role=textbox[name="User"]', text="ada"),
        call("browser_type", target=PASSWORD_FIELD, text=PASSWORD),
        call("browser_snapshot"),
        call("browser_type", target=PASSWORD_FIELD, text=PASSWORD, submit=True),
        call("browser_snapshot"),
    ]


def files_holding(text, *folders):
    found = []
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(OSError):  # The browser is running, and its files come and go.
            data = path.read_bytes() if path.is_file() else b""
            if text.encode() in data or text.encode("utf-16-le") in data:
                found.append(path)
    return found


@pytest.fixture
def scratch(monkeypatch):
    """Holds the browser's profile. `tmp_path` is too long for Chromium's socket."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


def test_it_logs_in_and_parks_before_posting_with_the_password_nowhere(site, scratch, tmp_path):
    stem, meanwhile = site.password[:9], {}  # The stem is the same however it is escaped.

    def look_then_post(request):
        meanwhile["profiles"] = list(scratch.glob("browser-*/*profile*"))
        meanwhile["leaks"] = files_holding(stem, scratch, tmp_path)
        return POST[1]

    script = [*log_in(site), POST[0], look_then_post]
    run = rehearse(Browser, "Say hello.", script=script, config=site.config, project=tmp_path)

    assert [c.status for c in run.calls] == ["ok"] * 7 + ["pending"]
    assert "Welcome, Ada" in run.sent
    assert run.result.status == "parked"
    assert 'role=button[name="Post"]' in run.result.question.detail
    assert site.posts == []
    assert stem not in run.sent
    assert meanwhile["profiles"]
    assert meanwhile["leaks"] == files_holding(stem, scratch, tmp_path) == []
    assert not list(tmp_path.rglob("downloads/*"))
    assert not list(scratch.glob("browser-*"))


def test_a_yes_posts_and_a_download_becomes_a_source(site, tmp_path):
    def save(request):
        path = re.search(r"/[^\s\"']+/downloads/may\.txt", str(request["messages"]))
        return call("save_to_sources", path=path[0])

    download = [
        call("browser_navigate", url=f"{site.url}/minutes"),
        call("browser_wait_for", time=1),
    ]
    script = [*log_in(site), *POST, *download, save, "Done."]
    run = rehearse(
        Browser, "Post.", script=script, answers=["yes"], config=site.config, project=tmp_path
    )

    assert run.result.status == "done"
    assert len(run.questions) == 1
    assert site.posts == ["Hello"]
    assert (tmp_path / "sources" / "may.txt").read_text() == "We met."


def test_it_keeps_to_the_site_and_its_tools_and_can_ask_for_a_hand(site, stranger, tmp_path):
    (tmp_path / "note.txt").write_text("Not for the browser.")
    script = [
        call("browser_navigate", url=stranger.url),
        call("browser_navigate", url=(tmp_path / "note.txt").as_uri()),
        call("browser_navigate", url=f"{site.url}/embeds"),
        call("browser_navigate", url=f"{site.url}/away"),
        call("request_manual_step"),
        "Done.",
    ]
    config = {"site": site.url, "headless": True}
    run = rehearse(Browser, "Look.", script=script, answers=["yes"], config=config)

    assert [c.status for c in run.calls] == ["denied", "denied", "ok", "error", "ok"]
    assert {"/embeds", "/away"} <= set(site.visits)
    assert stranger.visits == []
    assert [question.kind for question in run.questions] == ["manual"]
    offered = {t["name"].split("__")[-1]: t["input_schema"] for t in run.requests[0]["tools"]}
    browsing = {n: set(s["properties"]) for n, s in offered.items() if n.startswith("browser_")}
    assert browsing == {name: set(arguments) for name, arguments in TOOLS.items()}
    code = {"browser_evaluate", "browser_run_code_unsafe", "Bash"}
    assert not offered.keys() & {*code, "download_to_sources"}
