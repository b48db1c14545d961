"""Programs that some tests need, and that a contributor may not have."""

import os

import pytest

AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
"""Before a command, it makes root a user with no privileges, who still owns root's files."""


def require(is_there, name):
    """Skip a test whose program is missing. In CI that is a failure."""
    if not is_there:
        assert not os.environ.get("CI"), f"Missing: {name}"
        pytest.skip(f"needs {name}")
