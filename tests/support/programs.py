"""Programs that some tests need, and that a contributor may not have."""

import os

import pytest


def require(is_there, name):
    """Skip a test whose program is missing. In CI that is a failure."""
    if not is_there:
        assert not os.environ.get("CI"), f"Missing: {name}"
        pytest.skip(f"needs {name}")
