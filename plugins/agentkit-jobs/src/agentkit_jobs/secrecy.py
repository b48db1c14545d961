"""Keeping secrets out of the database. A reference, such as `{ env = "NAME" }`, may go in."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, SecretStr

from agentkit import AgentSpec, UsageError
from agentkit_jobs.location import VARIABLE

_SENSITIVE = re.compile(r"key|token|secret|passw|authorization|cookie", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/@\s:]*:([^/@\s]+)@")
_CREDENTIALS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
# A credential that is shorter than this is a stand-in, such as "ollama", and a common word.
_MIN_CREDENTIAL = 8


def refuse_literals(settings: Mapping[str, Any], agent: AgentSpec[Any]) -> None:
    """Refuse settings, already found valid, that spell a secret out."""
    for key in _literals(settings, agent):
        raise UsageError(
            f"{key} holds a secret, and a job's settings are stored in the database. "
            'Give a reference such as { env = "NAME" }, or put it in each worker\'s config.'
        )


def refuse_known(stored: object, agent: AgentSpec[Any] | None) -> None:
    """Refuse data that quotes one of the secrets known here."""
    texts = [str(value) for _, value in _leaves(stored)]
    if any(secret and secret in text for secret in _known(agent) for text in texts):
        raise UsageError(
            "That holds the value of a secret, and would be stored in the database. "
            "Write {{secret:NAME}} in its place."
        )


def _literals(settings: Mapping[str, Any], agent: AgentSpec[Any]) -> Iterator[str]:
    places: list[tuple[str, ...]] = [("provider", "api_key")]
    places += [("secrets", name) for name in settings.get("secrets", ())]
    places += [("config", *at) for at, v in _leaves(agent.config) if isinstance(v, SecretStr)]
    for at, value in _leaves(settings):
        is_literal = at in places or (at[-1] == "value" and at[:-1] in places)
        is_credential = (
            at[0] == "mcp_servers"
            and at[2:3] in (("env",), ("headers",))
            and _SENSITIVE.search(at[-1])
            and not re.search(r"\{\{\s*secret:", str(value))
        )
        if is_literal or is_credential or _PASSWORD_IN_URL.search(str(value)):
            yield ".".join(at)


def _known(agent: AgentSpec[Any] | None) -> Iterator[str]:
    credentials = [os.environ.get(name, "") for name in _CREDENTIALS]
    credentials += _PASSWORD_IN_URL.findall(os.environ.get(VARIABLE, ""))
    if agent is not None:
        if key := agent.settings.provider.api_key:
            credentials += _values(key, agent)
        for source in agent.settings.secrets.values():
            yield from _values(source, agent)
        yield from (
            v.get_secret_value() for _, v in _leaves(agent.config) if isinstance(v, SecretStr)
        )
    yield from (value for value in credentials if len(value) >= _MIN_CREDENTIAL)


def _values(source: Any, agent: AgentSpec[Any]) -> Iterator[str]:
    if source.value:
        yield source.value.get_secret_value()
    elif source.env:
        yield os.environ.get(source.env, "").strip()
    elif source.file:
        with suppress(OSError, UnicodeError, RuntimeError):
            yield (agent.settings.project / source.file.expanduser()).read_text("utf-8-sig").strip()


def _leaves(data: object, at: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(data, BaseModel | Mapping):
        for key, item in dict(data).items():
            yield from _leaves(item, (*at, str(key)))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _leaves(item, at)
    else:
        yield at, data
