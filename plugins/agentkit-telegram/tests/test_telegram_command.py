"""The command, as a person starts it."""

import asyncio
import subprocess
import sys

import pytest

from agentkit import AgentkitError, UsageError
from agentkit_telegram.bot import serve
from agentkit_telegram.command import telegram
from agentkit_telegram.options import Options

COMMAND = [sys.executable, "-m", "agentkit", "telegram", "assistant"]


def test_it_serves_until_it_is_stopped(api, model, project, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", api.token)
    monkeypatch.setenv("TELEGRAM_ALLOWED_USERS", f"{api.owner},{api.friend}")
    model.add("Hello there.")
    api.fail("getUpdates", (502, "Bad Gateway"))
    api.write("Hello.", user=api.friend)
    with subprocess.Popen(COMMAND, cwd=project, stderr=subprocess.PIPE, text=True) as process:
        try:
            api.expect("Hello there.", chat=api.friend)
        finally:
            process.terminate()
        log = process.communicate()[1]
    assert process.returncode == 0, log
    assert "Serving assistant as @loop_bot" in log
    assert "Traceback" not in log


def test_with_no_listed_ids_it_refuses_to_start(api, project, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", api.token)
    done = subprocess.run(COMMAND, cwd=project, capture_output=True, text=True)
    assert done.returncode == 2
    assert "No user is listed" in done.stderr
    assert api.calls == []


@pytest.mark.parametrize(
    ("token", "changes", "message"),
    [
        ("", {}, "Set TELEGRAM_BOT_TOKEN"),
        ("hunter2", {}, "does not hold"),
        (None, {"allow": ["@ada"]}, "positive numbers"),
        (None, {"api_url": "nowhere"}, "--api-url"),
        (None, {"agent": "nobody"}, "nobody"),
        ("4242:hunter2_hunter2_hunter2", {}, "rejected the token"),
    ],
)
def test_bad_input_is_a_usage_error(api, model, project, monkeypatch, token, changes, message):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", api.token if token is None else token)
    given = {"agent": "assistant", "allow": ["1"], "project": project, "api_url": api.url}
    with pytest.raises(UsageError, match=message) as caught:
        telegram(**given | changes)
    assert "hunter2" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_a_second_poller_ends_it(api, model, project):
    api.fail("getUpdates", (409, "Conflict: terminated by other getUpdates request"))
    options = Options(
        agent="assistant", users=(1,), token=api.token, api_url=api.url, project=project
    )
    with pytest.raises(AgentkitError, match="Another program"):
        asyncio.run(serve(options))


def test_the_top_module_imports_nothing_heavy():
    code = "import sys, agentkit_telegram; print({'telegram', 'claude_agent_sdk'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
