"""Secrets in the operating system's keychain."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import keyring
from keyring.errors import KeyringError, NoKeyringError

from agentkit.errors import NotConfiguredError, describe

_SERVICE = "agentkit"
# A keychain cannot list its entries, so one more entry holds their names.
_INDEX = ".index"


def is_available() -> bool:
    """Whether this machine has a keychain that can be read."""
    try:
        names()
    except NotConfiguredError:
        return False
    return True


def get(name: str) -> str | None:
    with _explained():
        return keyring.get_password(_SERVICE, name)


def put(name: str, value: str) -> None:
    with _explained():
        keyring.set_password(_SERVICE, name, value)
        _save_names({*names(), name})


def delete(name: str) -> None:
    if get(name) is None:
        raise NotConfiguredError(f"The keychain has no '{name}'. See `agentkit secrets list`.")
    with _explained():
        keyring.delete_password(_SERVICE, name)
        _save_names(set(names()) - {name})


def names() -> list[str]:
    """The names of the secrets that agentkit has stored."""
    return list(json.loads(get(_INDEX) or "[]"))


def _save_names(known: set[str]) -> None:
    keyring.set_password(_SERVICE, _INDEX, json.dumps(sorted(known)))


@contextmanager
def _explained() -> Iterator[None]:
    """Turn the keychain's errors into messages that say what to do."""
    try:
        yield
    except NoKeyringError:
        raise NotConfiguredError(
            "This machine has no keychain. In agentkit.toml, refer to a variable or a file "
            'instead: { env = "NAME" } or { file = "path" }.'
        ) from None
    except KeyringError as error:
        raise NotConfiguredError(f"The keychain refused: {describe(error)}. Unlock it.") from None
