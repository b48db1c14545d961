"""A server's JSON, as the objects that the chat expects. A plain `run` needs none of them."""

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

_STATUS_DEFAULTS: dict[str, Any] = {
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
    """A run on a server, read and answered through the client."""

    client: Client

    @property
    def is_open(self) -> bool:
        return self.status == "running"

    def transcript(self) -> Iterator[dict[str, Any]]:
        after = 0
        while True:
            batch = self.client.request("GET", "runs", self.id, "transcript", after=after)
            if not batch["entries"]:
                return
            yield from batch["entries"]
            after = batch["after"]

    def diff(self, turn: int | None = None) -> str:
        query = {} if turn is None else {"turn": turn}
        return str(self.client.request("GET", "runs", self.id, "diff", **query)["diff"])

    def post_answer(self, answer: Answer) -> None:
        assert self.question
        self.client.answer(self.id, self.question.id, answer)


def as_run(fields: Mapping[str, Any], client: Client) -> Run:
    return _RemoteRun(
        client=client,
        id=fields["run"],
        folder=Path(),
        agent=fields["agent"],
        title=fields["title"],
        status=fields["status"],
        error=fields["error"],
        created=datetime.fromisoformat(fields["created"]),
        updated=datetime.fromisoformat(fields["updated"]),
        usage=usage_from(fields["usage"]),
        question=question_from(fields["question"]),
        owner=fields.get("owner"),
    )


def as_agent(about: Mapping[str, Any], settings: Mapping[str, Any]) -> AgentSpec[Any]:
    """A stand-in for the server's agent. It can read no file on this machine."""
    spec = type("Remote", (AgentSpec,), {"name": about["name"], "__doc__": about["description"]})
    agent: AgentSpec[Any] = spec()
    agent.header = Header(**about["header"]) if about["header"] else None
    agent.settings = Settings.model_validate(settings)
    nothing = PatternSet(())
    agent.files = FileScope(agent.settings.project, (), (), Path.home(), Path(), nothing, nothing)
    return agent


def as_status(live: Mapping[str, Any], settings: Mapping[str, Any]) -> SessionStatus:
    known = {key: live.get(key, default) for key, default in _STATUS_DEFAULTS.items()}
    known["usage"] = usage_from(known["usage"])
    return SessionStatus(mode=settings["mode"], model=settings["model"], **known)


def as_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Check the flags, and convert them from text to the settings' own types."""
    options = make_layer("flags", "That", flags).options
    return {key: getattr(options, key) for key in options.model_fields_set}
