import pytest


@pytest.fixture(autouse=True)
def trusted(home, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")


@pytest.fixture
def no_key(monkeypatch):
    """Call it once the run has been recorded."""

    def forget():
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.delenv("ANTHROPIC_BASE_URL")

    return forget
