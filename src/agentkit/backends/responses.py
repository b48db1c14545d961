"""A server's answers, in the shapes that a chat expects. One plain `run` needs none of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from agentkit.asking import Answer
from agentkit.client import Client
from agentkit.events import question_from, usage_from
from agentkit.project.config.layers import make_layer
from agentkit.runs import Run
from agentkit.spec.agent import AgentSpec, Header
from agentkit.spec.extension import SessionStatus
from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet
from agentkit.spec.settings import Settings

_UNKNOWN: dict[str, Any] = {
    "usage": {},
    "context_tokens": 0,
    "context_window": None,
    "models": (),
    "tools": (),
    "subagents": (),
    "commands": {},
    "extensions": {},
    "mcp_servers": {},
}


@dataclass(frozen=True, kw_only=True)
class _RemoteRun(Run):
    client: Client

    @property
    def is_open(self) -> bool:
        return self.status == "running"

    def transcript(self) -> Iterator[dict[str, Any]]:
        batch = {"after": 0}
        while entries := (batch := self._entries(batch["after"]))["entries"]:
            yield from entries

    def post_answer(self, answer: Answer) -> None:
        assert self.question
        self.client.answer(self.id, self.question.id, answer)

    def _entries(self, after: int) -> Any:
        return self.client.request("GET", "runs", self.id, "transcript", after=after)


def as_run(fields: Mapping[str, Any], client: Client) -> Run:
    return _RemoteRun(
        client=client,
        id=fields["run"],
        folder=Path(),
        **{key: fields[key] for key in ("agent", "title", "status", "error")},
        created=datetime.fromisoformat(fields["created"]),
        updated=datetime.fromisoformat(fields["updated"]),
        usage=usage_from(fields["usage"]),
        question=question_from(fields["question"]),
        owner=fields.get("owner"),
    )


def as_agent(about: Mapping[str, Any], settings: Mapping[str, Any]) -> AgentSpec[Any]:
    """It can read no file here."""
    spec = type("Remote", (AgentSpec,), {"name": about["name"], "__doc__": about["description"]})
    agent: AgentSpec[Any] = spec()
    agent.header = about["header"] and Header(**about["header"])
    agent.settings = Settings.model_validate(settings)
    nothing = PatternSet(())
    agent.files = FileScope(agent.settings.project, (), (), Path.home(), Path(), nothing, nothing)
    return agent


def as_status(live: Mapping[str, Any], settings: Mapping[str, Any]) -> SessionStatus:
    known = {key: live.get(key, unknown) for key, unknown in _UNKNOWN.items()}
    known["usage"] = usage_from(known["usage"])
    return SessionStatus(mode=settings["mode"], model=settings["model"], **known)


def as_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags are text until they are checked."""
    options = make_layer("flags", "That", flags).options
    return {key: getattr(options, key) for key in options.model_fields_set}
