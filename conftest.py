"""For the tests of the host and of the plugins alike."""

from tests.support.api_rules import api_rules  # noqa: F401
