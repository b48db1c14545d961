"""For the tests of the host and of the plugins alike."""

import gc

import pytest

from tests.support.api_rules import api_rules  # noqa: F401


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the modules and the tests, which last to the end anyway."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
