import random

import pytest

from tests.faults.story import Story
from tests.providers.conftest import chat  # noqa: F401
from tests.support.logins import configure, log_in
from tests.support.oauth_server import Protected
from tests.unattended.conftest import pager, priced  # noqa: F401


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("seeds"):
        is_full = metafunc.config.getoption("--all-faults")
        metafunc.parametrize("seed", range(marker.kwargs["full" if is_full else "short"]))


@pytest.fixture
def story(seed, agentkit, project, scratch, model):
    return Story(random.Random(seed), project, scratch, model)


@pytest.fixture
def desk(home, project):
    """An MCP server that the user has logged in to, whose token must now be renewed."""
    with Protected() as server:
        configure(home, server)
        log_in(server, project)
        server.expire()
        yield server
