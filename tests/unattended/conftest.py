import pytest

from tests.support.receiver import Pager, Receiver, stop_senders


@pytest.fixture
def priced(model, monkeypatch):
    """The scripted model, at $0.20 for each usual reply."""
    monkeypatch.setenv("AGENTKIT_PROVIDER__PRICE", "{ input = 0, output = 10000 }")
    return model


@pytest.fixture
def phone(project, monkeypatch):
    """A server that the project's notifications go to, by Apprise."""
    with Receiver() as receiver:
        monkeypatch.setenv("AGENTKIT_NOTIFY__URLS", receiver.apprise_url)
        yield receiver
        stop_senders(project)


@pytest.fixture
def pager(project, monkeypatch):
    """A command in the project that its notifications go to. It starts sooner than Apprise."""
    monkeypatch.setenv("AGENTKIT_NOTIFY__COMMAND", "./page me")
    yield Pager(project)
    stop_senders(project)
