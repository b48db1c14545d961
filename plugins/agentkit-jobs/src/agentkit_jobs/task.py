"""What a job is to do, checked before it is stored."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit import UsageError
from agentkit.extending import prepare
from agentkit_jobs.secrecy import refuse_known, refuse_literals

# `Session.open` takes these beside the settings.
_NOT_SETTINGS = ("agent", "project", "asker", "schema", "env", "fork", "run")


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
    if _is_path(agent):
        path = Path(agent).resolve()
        if not path.is_relative_to(project):
            raise UsageError(f"{agent} is outside the project, where a worker cannot find it.")
        agent = f"./{path.relative_to(project)}"
    spec, _ = prepare(agent_in(project, agent), project=project, **settings)
    refuse_literals(settings, spec)
    refuse_known([prompt, settings], spec)
    return Task(agent, prompt, dict(settings))


def check_text(text: str, what: str) -> None:
    if not text.strip():
        raise UsageError(f"{what} is empty.")
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise UsageError(f"{what} is not UTF-8 text.")


def agent_in(project: Path, agent: str) -> str:
    """A stored agent, as this checkout names it."""
    return str(project / agent) if _is_path(agent) else agent


def parse_settings(pairs: Iterable[str], **flags: object) -> dict[str, Any]:
    """`--set KEY=VALUE` as the host reads it: a value is text, unless a TOML list or table."""
    settings: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise UsageError("--set takes KEY=VALUE, such as --set max_turns=10.")
        *parents, last = key.strip().split(".")
        table = settings
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        try:
            is_toml = text.startswith(("[", "{"))
            table[last] = tomllib.loads(f"value = {text}")["value"] if is_toml else text
        except (tomllib.TOMLDecodeError, RecursionError):
            raise UsageError(f"The value of {key} is not a TOML list or table.") from None
    return settings | {key: value for key, value in flags.items() if value is not None}


def _is_path(agent: str) -> bool:
    return "/" in agent or agent.lower().endswith(".md")
