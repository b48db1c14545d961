"""A server's agents and runs, in the shapes that they have here."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from agentkit.asking import Answer, Question
from agentkit.client import Client
from agentkit.errors import UsageError
from agentkit.events import Usage, from_dict
from agentkit.remote.session import RemoteSession
from agentkit.runs import Run


@dataclass(frozen=True, kw_only=True)
class RemoteRun(Run):
    client: Client

    @property
    def is_open(self) -> bool:
        return self.status == "running"

    def transcript(self) -> Iterator[dict[str, Any]]:
        after = 0
        while (batch := self.client.request("GET", "runs", self.id, "transcript", after=after))[
            "entries"
        ]:
            after = batch["after"]
            yield from batch["entries"]

    def post_answer(self, answer: Answer) -> None:
        assert self.question
        self.client.answer(self.id, self.question.id, answer.text)


class Server:
    def __init__(self, address: str) -> None:
        self._client = Client(address)

    def open(self, agent: str | Path, **options: Any) -> AbstractAsyncContextManager[RemoteSession]:
        if "/" in str(agent):
            raise UsageError("A server runs only its own agents. Give a name, not a file.")
        return self._session(str(agent), None, options)

    def resume(self, run: str, **options: Any) -> AbstractAsyncContextManager[RemoteSession]:
        found = self._client.request("GET", "runs", run)
        return self._session(found["agent"], found, options)

    def runs(self) -> Iterator[Run]:
        return map(self._as_run, self._client.request("GET", "runs", limit=200))

    def find(self, ref: str) -> Run:
        return self._as_run(self._client.request("GET", "runs", ref))

    def agents(self) -> dict[str, str]:
        return {
            a["name"]: f"{a['name']}  {a['description']}"
            for a in self._client.request("GET", "agents")
        }

    def name_of(self, agent: str) -> str:
        return agent

    @asynccontextmanager
    async def _session(
        self, agent: str, run: dict[str, Any] | None, options: dict[str, Any]
    ) -> AsyncIterator[RemoteSession]:
        session = RemoteSession(
            self._client, self._client.request("GET", "agents", agent), run, **options
        )
        try:
            yield session
        finally:
            session.leave()

    def _as_run(self, fields: dict[str, Any]) -> Run:
        question = fields["question"] and from_dict({**fields["question"], "type": "question"})
        return RemoteRun(
            client=self._client,
            id=fields["run"],
            folder=Path(),
            **{key: fields[key] for key in ("agent", "title", "status", "error")},
            created=datetime.fromisoformat(fields["created"]),
            updated=datetime.fromisoformat(fields["updated"]),
            usage=Usage(**fields["usage"]),
            question=cast("Question | None", question),
        )
