from contextlib import closing

import pytest

from tests.support.chat_server import ChatServer


@pytest.fixture
def chat(monkeypatch):
    """A Chat Completions server, which the environment names as the provider."""
    with closing(ChatServer()) as server:
        monkeypatch.setenv("AGENTKIT_MODEL", "qwen3")
        monkeypatch.setenv("AGENTKIT_PROVIDER__KIND", "openai")
        monkeypatch.setenv("AGENTKIT_PROVIDER__BASE_URL", server.url)
        monkeypatch.setenv("AGENTKIT_PROVIDER__MAX_RETRIES", "1")
        yield server
    assert server.refusals == []


@pytest.fixture(params=["anthropic", "relayed", "openai"])
def any_model(request, monkeypatch):
    """A scripted model by each route: direct, relayed to a small server, and translated."""
    if request.param == "relayed":
        monkeypatch.setenv("AGENTKIT_MODEL", "qwen3")
    return request.getfixturevalue("chat" if request.param == "openai" else "model")
