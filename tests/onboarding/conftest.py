from contextlib import ExitStack, closing

import pytest

from tests.support.model_list import ModelList


@pytest.fixture(autouse=True)
def no_service_keys(monkeypatch):
    """The wizard contacts a hosted service only if it has a key, so no test may have one."""
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def listing():
    """Starts a server that lists these models."""
    with ExitStack() as stack:
        yield lambda *models, **options: stack.enter_context(closing(ModelList(*models, **options)))
