"""What a job is to do, checked before it is stored."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit import UsageError
from agentkit.extending import parse_settings, refuse_secrets
from agentkit_jobs.location import quotes_password

# The host's functions take these beside the settings.
_NOT_SETTINGS = (
    *("agent", "project", "asker", "schema", "env", "fork", "run", "owner", "announce"),
    *("stored", "text", "result", "title", "once"),
)


@dataclass(frozen=True)
class Task:
    """An agent, a prompt and settings: what a job or a schedule runs."""

    agent: str
    """A name, or a markdown agent's path from the project."""
    prompt: str
    settings: dict[str, Any]


def check_task(project: Path, agent: str, prompt: str, settings: Mapping[str, Any]) -> Task:
    """Raise `UsageError` for whatever would stop the run, or put a secret in the database."""
    check_text(prompt, "The prompt")
    _check_settings(settings)
    if is_path(agent):
        agent = _relative_to_project(project, agent)
    refuse_secrets(prompt, agent_in(project, agent), project=project, **settings)
    if quotes_password(repr([prompt, settings])):
        raise UsageError("That holds the database's password, a secret, and would be stored.")
    return Task(agent, prompt, dict(settings))


def check_text(text: str, what: str) -> None:
    """Raise `UsageError` if the text is blank or cannot be stored. `what` names it in the error."""
    if not text.strip():
        raise UsageError(f"{what} is empty.")
    if is_misencoded(text) or "\0" in text:
        raise UsageError(f"{what} is not UTF-8 text.")


def is_misencoded(text: str) -> bool:
    """Whether it has a surrogate, which is how Python keeps a byte that was not UTF-8."""
    return any("\ud800" <= character <= "\udfff" for character in text)


def check_name(name: str, kind: str) -> None:
    """Raise `UsageError` unless that can name a schedule or a trigger."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise UsageError(f"A {kind}'s name is up to 64 letters, digits, dots and dashes.")


def agent_in(project: Path, agent: str) -> str:
    """A stored agent's name, or its full path in this checkout."""
    return str(project / agent) if is_path(agent) else agent


def settings_from(pairs: Iterable[str], **flags: object) -> dict[str, Any]:
    """Merge the `--set KEY=VALUE` pairs with the other flags that were given. Those flags win."""
    given = {key: value for key, value in flags.items() if value is not None}
    return parse_settings(pairs) | given


def is_path(agent: str) -> bool:
    """Whether the agent is given as a markdown file's path, and not by name."""
    return "/" in agent or agent.lower().endswith(".md")


def _check_settings(settings: Mapping[str, Any]) -> None:
    """Refuse the keywords that a session takes but a job must not have."""
    for key in _NOT_SETTINGS:
        if key in settings:
            raise UsageError(f"{key}: unknown setting.")
    if settings.get("on_ask") == "wait":
        raise UsageError("on_ask: a job cannot wait, since it would hold a worker. Use park.")


def _relative_to_project(project: Path, agent: str) -> str:
    """A markdown agent's path, in the form that any worker can find in its own checkout."""
    path = Path(agent).resolve()
    if not path.is_relative_to(project):
        raise UsageError(f"{agent} is outside the project, where a worker cannot find it.")
    return f"./{path.relative_to(project)}"
