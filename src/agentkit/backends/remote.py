"""A server's agents and runs."""

from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    nullcontext,
)
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkit.asking import Answer
from agentkit.backends.remote_session import RemoteSession
from agentkit.client import Client
from agentkit.errors import UsageError

if TYPE_CHECKING:
    from agentkit.runs import Run


class RemoteBackend:
    """Runs sessions on a server. `LocalBackend` has the same methods."""

    def __init__(self, address: str) -> None:
        self._client = Client(address)

    def open(self, agent: str | Path, **options: Any) -> AbstractAsyncContextManager[RemoteSession]:
        if "/" in str(agent):
            raise UsageError("A server runs only its own agents. Give a name, not a file.")
        return self._session(str(agent), None, options)

    def resume(self, run: str, **options: Any) -> AbstractAsyncContextManager[RemoteSession]:
        found = self._client.request("GET", "runs", run)
        return self._session(found["agent"], found, options)

    def runs(self) -> "Iterator[Run]":
        return map(self._as_run, self._client.request("GET", "runs", limit=200))

    def find(self, ref: str) -> "Run":
        return self._as_run(self._client.request("GET", "runs", ref))

    def id_and_agent(self, ref: str) -> tuple[str, str]:
        """Without making a `Run`, which would load pydantic."""
        run = self._client.request("GET", "runs", ref)
        return run["run"], run["agent"]

    def find_any(self, ref: str) -> "Run":
        return self.find(ref)

    def hand_over(self, run: "Run", answer: Answer) -> bool:
        """Send the answer if the run is live or a job's, and say whether it was sent.

        A parked run is not handed over: its session sends the answer, and follows the turn.
        """
        if run.status != "running" and not run.owner:
            return False
        run.post_answer(answer)
        return True

    def resuming(self, run: "Run") -> AbstractContextManager[None]:
        return nullcontext()

    def agents(self) -> dict[str, str]:
        served = self._client.request("GET", "agents")
        return {agent["name"]: f"{agent['name']}  {agent['description']}" for agent in served}

    def name_of(self, agent: str) -> str:
        return agent

    @asynccontextmanager
    async def _session(
        self, agent: str, run: dict[str, Any] | None, options: dict[str, Any]
    ) -> AsyncIterator[RemoteSession]:
        about = self._client.request("GET", "agents", agent)
        session = RemoteSession(self._client, about, run, **options)
        try:
            yield session
        finally:
            session.leave()

    def _as_run(self, fields: dict[str, Any]) -> "Run":
        from agentkit.backends.responses import as_run

        return as_run(fields, self._client)
