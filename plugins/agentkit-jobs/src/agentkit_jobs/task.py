"""What a job is to do, checked before it is stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit import UsageError
from agentkit.extending import parse_settings, refuse_secrets
from agentkit_jobs.location import quotes_password

# `Session.open` takes these beside the settings.
_NOT_SETTINGS = ("agent", "project", "asker", "schema", "env", "fork", "run", "owner", "stored")


@dataclass(frozen=True)
class Task:
    agent: str
    """A name, or a markdown agent's path from the project."""
    prompt: str
    settings: dict[str, Any]


def check_task(project: Path, agent: str, prompt: str, settings: Mapping[str, Any]) -> Task:
    """Raise `UsageError` for whatever would stop the run, or put a secret in the database."""
    check_text(prompt, "The prompt")
    if unknown := [key for key in _NOT_SETTINGS if key in settings]:
        raise UsageError(f"{unknown[0]}: unknown setting.")
    if settings.get("on_ask") == "wait":
        raise UsageError("on_ask: a job cannot wait, since it would hold a worker. Use park.")
    if is_path(agent):
        path = Path(agent).resolve()
        if not path.is_relative_to(project):
            raise UsageError(f"{agent} is outside the project, where a worker cannot find it.")
        agent = f"./{path.relative_to(project)}"
    refuse_secrets(prompt, agent_in(project, agent), project=project, **settings)
    if quotes_password(repr([prompt, settings])):
        raise UsageError("That holds the database's password, a secret, and would be stored.")
    return Task(agent, prompt, dict(settings))


def check_text(text: str, what: str) -> None:
    if not text.strip():
        raise UsageError(f"{what} is empty.")
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise UsageError(f"{what} is not UTF-8 text.")


def agent_in(project: Path, agent: str) -> str:
    """A stored agent, as this checkout names it."""
    return str(project / agent) if is_path(agent) else agent


def settings_from(pairs: Iterable[str], **flags: object) -> dict[str, Any]:
    """What `--set KEY=VALUE` gives, under those of the other flags that were given."""
    given = {key: value for key, value in flags.items() if value is not None}
    return parse_settings(pairs) | given


def is_path(agent: str) -> bool:
    return "/" in agent or agent.lower().endswith(".md")
