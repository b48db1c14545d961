import tomllib

import pytest

from agentkit.project.files.workspace import Workspace
from tests.support.command import stored_text
from tests.support.keychain import ENV

DOWN, CLEAR, BACKSPACE = "\x1b[B", "\x15", "\x7f"
FREE = {"input": 0, "output": 0}

EARLIER = """\
model = "old-model"  # Mine.

[provider]
kind = "openai"
base_url = "{url}/v1"
api_key = {{ env = "OLD_KEY" }}
context_tokens = 4096
max_output_tokens = 1000
max_retries = 2

[provider.price]
input = 1
output = 2
"""


def answer(screen, question, keys):
    screen.see(question)
    screen.type(keys)


def choose(screen, label):
    screen.wait(lambda: "› " in screen.visible and label in screen.visible)
    while f"› {label}" not in screen.visible:
        before = screen.visible
        screen.type(DOWN)
        screen.wait(lambda before=before: screen.visible != before)
    screen.type("\r")


def start(terminal, way, *flags, env=None):
    screen = terminal("wizard", "assistant", *flags, env=env)
    choose(screen, way)
    return screen


def start_at(terminal, address, *flags, protocol="OpenAI Chat", env=None):
    screen = start(terminal, "Another server", *flags, env=env)
    answer(screen, "address:", f"{address}\r")
    choose(screen, protocol)
    return screen


def save(screen, project):
    answer(screen, "More paths", "\r")
    answer(screen, "limit):", "\r")
    answer(screen, "before it acts?", "\r")
    answer(screen, "Save that", "\r")
    screen.finish()
    assert "not trusted" not in screen.text
    return tomllib.loads((project / "agentkit.toml").read_text())


@pytest.fixture
def earlier(project, listing, monkeypatch):
    """The server that the project is already set up for."""
    server = listing("old-model", "new-model")
    (project / "agentkit.toml").write_text(EARLIER.format(url=server.url))
    monkeypatch.setenv("OLD_KEY", "the-old-key")
    return server


@pytest.mark.parametrize(
    ("way", "address", "variable"),
    [
        ("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    ],
)
def test_a_service_replaces_the_earlier_one(terminal, project, earlier, way, address, variable):
    screen = start(terminal, way)
    choose(screen, "Read it from")
    answer(screen, f"name: {variable}", "\r")
    screen.see(f"{variable} is not set")
    answer(screen, "name there:", "large\r")
    config = save(screen, project)
    assert config["model"] == "large"
    assert config["provider"] == {
        "kind": "openai",
        "base_url": address,
        "api_key": {"env": variable},
        "max_retries": 2,
    }
    assert "Asking the server" not in screen.text


def test_ollama_at_an_address_typed_over_the_default(terminal, project, listing):
    server = listing("[red]big", "\x1b]0;title\x07", {"id": "tiny", "context_length": 8192})
    screen = start(terminal, "Ollama", env={"ANTHROPIC_API_KEY": "sk-ant-mine"})
    answer(screen, "address: http://localhost:11434/v1", server.url)
    screen.see(f"address: {server.url}\n")
    screen.type("\r")
    screen.see("[red]big")
    choose(screen, "tiny")
    config = save(screen, project)
    assert config["model"] == "tiny"
    assert config["provider"] == {
        "kind": "openai",
        "base_url": f"{server.url}/v1",
        "context_tokens": 8192,
        "price": FREE,
    }
    assert b"\x1b]0;" not in screen.raw
    assert "sk-ant" not in str(server.requests[0])


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ("\x1b[200~http://pasted\x1b[201~", "http://pasted"),
        (BACKSPACE + "2", "{url}/v2"),
        ("\x1b[C/more", "{url}/v1/more"),
    ],
)
def test_a_default_is_pasted_over_or_edited(terminal, earlier, keys, shown):
    screen = start(terminal, "Another server")
    answer(screen, f"address: {earlier.url}/v1", keys)
    screen.see(f"address: {shown.format(url=earlier.url)}\n")


def test_wrong_answers_are_corrected_on_the_way(terminal, project, listing, home):
    server = listing("tiny", key="the-right-key")
    screen = start(terminal, "Another server", env=ENV)
    answer(screen, "address:", f"{server.url}/v1{server.url}\r")
    answer(screen, "two addresses", f"{CLEAR}{server.url}\r")
    choose(screen, "OpenAI Chat")
    choose(screen, "Type it now")
    answer(screen, "The value:", "sk-ant-mine\r")
    answer(screen, "never sent", f"{CLEAR}the-wrong-key\r")
    screen.see("Check the key")
    choose(screen, "Give another key")
    choose(screen, "Type it now")
    screen.see("The value:", times=2)
    screen.type("the-right-key\r")
    choose(screen, "tiny")
    provider = save(screen, project)["provider"]
    assert provider["base_url"] == f"{server.url}/v1"
    assert set(provider["api_key"]) == {"keyring"}
    assert "the-right-key" in (home / "keychain.json").read_text()
    for key in ("the-right-key", "the-wrong-key"):
        assert key not in screen.text + stored_text(project)
    assert "sk-ant" not in "".join(map(str, server.requests))


@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "RENAMED"])
def test_a_variable_with_an_anthropic_key_is_refused(terminal, listing, variable):
    server = listing("tiny")
    env = {"ANTHROPIC_AUTH_TOKEN": "a-plain-token", "RENAMED": "sk-ant-mine"}
    screen = start_at(terminal, server.url, env=env)
    choose(screen, "Read it from")
    answer(screen, "variable's name:", f"{variable}\r")
    screen.see("never sent")
    assert server.requests == []


def test_with_no_list_the_name_is_typed_and_the_old_key_stays_behind(
    terminal, project, listing, earlier
):
    server = listing(reply=(500, {}, b""))
    screen = start_at(terminal, f"{server.url}/v1")
    choose(screen, "Leave it unset")
    screen.see("HTTP 500")
    choose(screen, "Go on without")
    answer(screen, "name there:", "\r")
    answer(screen, "A value is needed", "typed\r")
    config = save(screen, project)
    assert config["model"] == "typed"
    assert config["provider"] == {
        "kind": "openai",
        "base_url": f"{server.url}/v1",
        "price": FREE,
        "max_retries": 2,
    }
    assert "Authorization" not in server.requests[0]


def test_a_long_list_is_searched(terminal, project, listing):
    server = listing(*(f"maker/model-{number}" for number in range(300)), "other/needle")
    screen = start_at(terminal, server.url)
    choose(screen, "Leave it unset")
    screen.see("maker/model-0")
    answer(screen, "search all 301", "need\r")
    screen.see("does not list need")
    choose(screen, "No")
    screen.see("search all 301", times=2)
    screen.type("need")
    answer(screen, "other/needle", DOWN + "\r")
    assert save(screen, project)["model"] == "other/needle"


def test_a_local_proxy_for_claude_is_not_free(terminal, project, listing):
    server = listing("claude-sonnet-4-5")
    env = {"ANTHROPIC_API_KEY": "sk-ant-mine"}
    screen = start_at(terminal, f"{server.url}/v1", protocol="Anthropic Messages", env=env)
    choose(screen, "Leave it unset")
    choose(screen, "claude-sonnet")
    screen.see("ANTHROPIC_API_KEY is set")
    assert save(screen, project)["provider"] == {"base_url": server.url}
    assert "sk-ant" not in str(server.requests[0])


def test_another_model_on_the_same_server_keeps_the_key(terminal, agentkit, project, earlier):
    agentkit("trust")
    screen = start_at(terminal, "")
    choose(screen, "Keep what is set")
    choose(screen, "new-model")
    provider = save(screen, project)["provider"]
    assert earlier.requests[0]["Authorization"] == "Bearer the-old-key"
    assert provider["api_key"] == {"env": "OLD_KEY"}
    assert provider["price"] == {"input": 1, "output": 2}
    assert "context_tokens" not in provider


def test_an_untrusted_file_cannot_have_a_secret_sent(terminal, earlier):
    screen = start_at(terminal, "")
    choose(screen, "Keep what is set")
    screen.see("Which model?")
    assert "Authorization" not in earlier.requests[0]


def test_back_to_anthropic(terminal, project, earlier):
    screen = start(terminal, "An Anthropic API key")
    choose(screen, "Read it from")
    answer(screen, "name: ANTHROPIC_API_KEY", "\r")
    config = save(screen, project)
    assert config["provider"] == {"api_key": {"env": "ANTHROPIC_API_KEY"}, "max_retries": 2}
    assert "model" not in config


def test_an_agent_with_its_own_provider_leaves_the_others_alone(terminal, project, listing):
    server = listing("tiny")
    (project / "agentkit.toml").write_text(
        'model = "opus"\n[agents.assistant.provider]\nkind = "vertex"\n'
    )
    screen = start_at(terminal, server.url, "--model", "flagged")
    choose(screen, "Leave it unset")
    config = save(screen, project)
    assert (config["model"], "provider" in config) == ("opus", False)
    own = config["agents"]["assistant"]
    assert (own["model"], own["provider"]["price"]) == ("flagged", FREE)


def test_flags_that_name_another_provider_clear_the_earlier_one(agentkit, project, earlier):
    env = {"ANTHROPIC_API_KEY": "sk-ant-mine"}
    agentkit("wizard", "assistant", "--set", "provider.kind=anthropic", env=env)
    config = tomllib.loads((project / "agentkit.toml").read_text())
    assert config == {"provider": {"kind": "anthropic", "max_retries": 2}}


def test_an_inherited_address_is_overridden_and_the_rest_is_named(agentkit, project, earlier):
    user_file = Workspace.find(project).user_config_file
    user_file.parent.mkdir(parents=True, exist_ok=True)
    (project / "agentkit.toml").rename(user_file)
    env = {"ANTHROPIC_API_KEY": "sk-ant-mine"}
    done = agentkit("wizard", "assistant", "--set", "provider.kind=anthropic", env=env)
    config = tomllib.loads((project / "agentkit.toml").read_text())
    assert config["provider"]["base_url"] == "https://api.anthropic.com"
    assert "provider.price" in done.stderr


def test_a_limit_given_as_a_flag_is_kept_and_the_server_is_still_asked_for(
    terminal, project, listing
):
    server = listing("tiny")
    screen = start_at(terminal, f"{server.url}/v1", "--set", "provider.max_output_tokens=200")
    choose(screen, "Leave it unset")
    choose(screen, "tiny")
    provider = save(screen, project)["provider"]
    assert (provider["base_url"], provider["max_output_tokens"]) == (f"{server.url}/v1", 200)
