"""Checks on typed answers. Each returns what is wrong, or None."""

import re
from collections.abc import Callable

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.config.layers import make_layer
from agentkit.project.secrets.vault import check_length
from agentkit.terminal.prompts import Check


def setting_check(as_table: Callable[[str], dict[str, object]]) -> Check:
    """A check that accepts an answer if `as_table` makes valid settings of it."""

    def check(text: str) -> str | None:
        try:
            make_layer("flags", "", as_table(text))
        except UsageError as error:
            return str(error).removeprefix(": ").splitlines()[0]
        return None

    return check


def check_address(address: str) -> str | None:
    """Accept one plain address. This is stricter than the file, which may hold a query."""
    if address.count("://") > 1:
        return _("That is two addresses in one.")
    # A password or a query could put a key in the file.
    if re.search(r"[ @?#\\]", address) or not address.isprintable():
        return _("Give the address alone, with no spaces, password or query.")
    check = setting_check(lambda text: {"provider": {"base_url": text}})
    problem = check(address)
    if problem is None:
        return None
    return problem.removeprefix("provider.base_url: ")


def check_secret(value: str) -> str | None:
    """Accept a secret that is long enough to scrub."""
    try:
        check_length("", value)
    except UsageError:
        return _("That is too short for a secret.")
    return None


def check_variable_name(name: str) -> str | None:
    """Accept the name of an environment variable."""
    # A key pasted here by mistake must not end up in the file.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        return _("Use capitals, digits and _.")
    return None
