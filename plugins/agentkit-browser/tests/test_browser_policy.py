"""What is refused and what asks. No browser is started."""

from pathlib import Path

import pytest

from agentkit import UsageError
from agentkit.events import ToolCall, ToolResult
from agentkit_browser import Browser
from agentkit_browser.config import BrowserConfig
from agentkit_browser.policy import PASSWORD, PASSWORD_FIELD
from agentkit_browser.programs import PACKAGE, VERSION, find_server

SITE = "https://board.example"
BUTTON = 'role=button[name="Cancel"]'
OPEN_LOGIN = "navigate", {"url": SITE}
SUBMIT = "type", {"target": PASSWORD_FIELD, "text": PASSWORD, "submit": True}


@pytest.fixture
def agent():
    made = Browser()
    made.config = BrowserConfig(site=SITE)
    return made


def made(tool, arguments, number=0):
    return ToolCall(id=str(number), tool=f"browser_{tool}", arguments=arguments)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("navigate", {"url": "http://board.example"}),
        ("navigate", {"url": f"{SITE}:8443"}),
        ("navigate", {"url": f"{SITE}.other.example"}),
        ("navigate", {"url": f"{SITE}@other.example"}),
        ("navigate", {"url": "javascript:void(0)"}),
        ("tabs", {"action": "new", "url": "https://other.example"}),
        ("snapshot", {"filename": "page.yml"}),
        ("click", {"target": BUTTON, "element": "A harmless link"}),
        ("click", {"target": "e7"}),
        ("type", {"target": "e7", "text": "Hello", "submit": True}),
        ("type", {"target": "e7", "text": "{{ secret: password }}"}),
        ("type", {"target": PASSWORD, "text": "Hello"}),
    ],
)
def test_the_guard_refuses(agent, tool, arguments):
    assert agent.guard(made(tool, arguments))


@pytest.mark.parametrize(
    ("tool", "arguments", "effect"),
    [
        ("navigate", {"url": "https://BOARD.example:443/a?b"}, "read"),
        ("type", {"target": "e7", "text": "Hello"}, "write"),
        ("type", {"target": "role=textbox >> nth=1", "text": "Hi", "submit": True}, "external"),
        ("click", {"target": BUTTON}, "external"),
        ("select_option", {"target": "role=combobox", "values": ["a"]}, "external"),
        ("press_key", {"key": "a"}, "external"),
        ("handle_dialog", {"accept": True}, "external"),
    ],
)
def test_only_looking_and_filling_are_free(agent, tool, arguments, effect):
    assert agent.guard(made(tool, arguments)) is None
    assert agent.effect_of(made(tool, arguments)) == effect


@pytest.mark.parametrize(
    ("before", "effect"),
    [
        ([OPEN_LOGIN, ("snapshot", {})], "write"),
        ([], "external"),
        ([OPEN_LOGIN, ("navigate", {"url": f"{SITE}/close-account"})], "external"),
        ([OPEN_LOGIN, ("click", {"target": BUTTON})], "external"),
        ([OPEN_LOGIN, SUBMIT, OPEN_LOGIN], "external"),
    ],
)
def test_the_password_goes_unasked_once_and_from_the_login_page(agent, before, effect):
    for number, step in enumerate(before, 1):
        agent.guard(call := made(*step, number))
        agent.on_event(ToolResult(id=call.id, tool=call.tool, status="ok", text=""))
    agent.guard(made(*SUBMIT))
    assert agent.effect_of(made(*SUBMIT)) == effect


@pytest.mark.parametrize(("version", "last"), [(VERSION, "playwright-mcp"), ("0.0.1", PACKAGE)])
def test_a_server_on_path_is_used_only_at_the_pinned_version(tmp_path, monkeypatch, version, last):
    for name in ("playwright-mcp", "npx"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho Version {version}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_server(None, tmp_path)[-1].endswith(last)
    assert find_server(tmp_path / "npx", tmp_path / "project") == [str(tmp_path / "npx")]
    with pytest.raises(UsageError, match="outside the project"):
        find_server(tmp_path / "npx", tmp_path)
    with pytest.raises(UsageError, match="`server` must name a program"):
        find_server(Path("~no-such-user/npx"), tmp_path)
