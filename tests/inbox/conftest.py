from contextlib import ExitStack
from functools import cached_property

import pytest

from agentkit import inbox
from tests.support.command import wait_for


class Site:
    """A project, with whichever of its front ends a test needs."""

    def __init__(self, agentkit, model, serve, stack):
        self.agentkit = agentkit
        self.project = agentkit.cwd
        self.model = model
        self.stack = stack
        self._serve = serve

    @cached_property
    def server(self):
        return self._serve("shop")

    def asking(self, text=""):
        """Wait for the one open question to be about that, and return its run."""

        def found():
            runs = inbox.waiting(self.project)
            assert len(runs) <= 1
            return runs and text in runs[0].question.detail and runs[0]

        return wait_for(found)

    def reaches(self, run, status):
        def found():
            now = inbox.find(run.id, self.project)
            return now.status == status and not now.is_open and now

        return wait_for(found)


@pytest.fixture
def site(agentkit, model, serve):
    with ExitStack() as stack:
        yield Site(agentkit, model, serve, stack)
        agentkit.close()
