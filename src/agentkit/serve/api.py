"""The run API. Each handler's docstring is its entry in the OpenAPI description."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response, StreamingResponse
from starlette.websockets import WebSocket, WebSocketDisconnect

from agentkit.errors import AgentkitError, RunBusyError
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs import Run
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_from
from agentkit.runs.reading import describe_run
from agentkit.runs.selection import RunFilter
from agentkit.serve.bodies import NewRun, NextMessage, RefusalError, Reply, Switch, Turn
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.routing import Endpoint
from agentkit.spec.agent import description_of

_SHOWN_SETTINGS = {
    "project",
    "mode",
    "model",
    "language",
    "theme",
    "timeout",
    "max_budget_usd",
    "on_ask",
    "ask_expires",
}
_FILTERS = ("agent", "status", "since", "search", "before")


class RunApi:
    """The handlers of the run API, over one pool of sessions."""

    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool

    def endpoints(self) -> list[Endpoint]:
        run = "/v1/runs/{run}"
        return [
            Endpoint("GET", "/health", self.health),
            Endpoint("GET", "/v1/agents", self.agents),
            Endpoint("GET", "/v1/agents/{agent}", self.agent),
            Endpoint("GET", "/v1/runs", self.runs, query=("limit", "waiting"), text_query=_FILTERS),
            Endpoint("POST", "/v1/runs", self.start, NewRun),
            Endpoint("GET", run, self.run),
            Endpoint("PATCH", run, self.switch, Switch),
            Endpoint("POST", f"{run}/messages", self.send, NextMessage),
            Endpoint("POST", f"{run}/answer", self.answer, Reply),
            Endpoint("POST", f"{run}/resume", self.resume, Turn),
            Endpoint("POST", f"{run}/interrupt", self.interrupt),
            Endpoint("POST", f"{run}/compact", self.compact, Turn),
            Endpoint("POST", f"{run}/undo", self.undo),
            Endpoint("POST", f"{run}/release", self.release),
            Endpoint("GET", f"{run}/transcript", self.transcript, query=("after",)),
            Endpoint("GET", f"{run}/events", self.events, query=("after",)),
        ]

    async def health(self, request: Request) -> Any:
        """Whether the server is up. Needs no token."""
        return {"status": "ok"}

    async def agents(self, request: Request) -> Any:
        """The agents that are served."""
        listed = []
        for name, spec in sorted(self._pool.agents.items()):
            listed.append({"name": name, "description": description_of(spec)})
        return listed

    async def agent(self, request: Request) -> Any:
        """An agent's header, slash commands and settings."""
        setup = self._pool.setup_of(request.path_params["agent"])
        agent = setup.agent
        shown = {
            "description": description_of(type(agent)),
            "header": asdict(agent.header) if agent.header else None,
            "commands": {name: command.help for name, command in setup.commands.items()},
        }
        settings = agent.settings.model_dump(mode="json", include=_SHOWN_SETTINGS)
        return {
            "name": agent.name,
            "settings": settings,
            **Scrubber(setup.vault.values).data(shown),
        }

    async def runs(self, request: Request) -> Any:
        """Runs, newest first, up to `limit` (50). With `waiting=1`, those with an open question.

        `agent`, `status`, `since` and `search` filter them. For the next page, give the last
        run's id as `before`.
        """
        agent, status, since, search, before = map(request.query_params.get, _FILTERS)
        wanted = RunFilter.parse(agent, status, since, search)
        limit = _number(request, "limit", 50)
        is_waiting = _number(request, "waiting")
        failures: list[AgentkitError] = []

        def listed() -> list[dict[str, Any]]:
            if is_waiting:
                waiting = self._pool.inbox.waiting(failures.append)
                found: Iterable[Run] = filter(wanted.matches, _page_of(waiting[::-1], before))
            else:
                found = wanted.select(self._pool.workspace, before)
            served = filter(self._pool.serves, found)
            return [describe_run(run) for run in islice(served, limit)]

        runs = await asyncio.to_thread(listed)
        # A run source that is down must not hide the other questions, nor pass unnoticed.
        headers = {"X-Agentkit-Incomplete": "true"} if failures else None
        return Response(json.dumps(runs), headers=headers, media_type="application/json")

    async def start(self, request: Request, body: NewRun) -> EventCursor:
        """Begin a run. Its events follow the id `after`, and end with a `result`."""
        return await self._pool.start(body)

    async def run(self, request: Request) -> Any:
        """A run, by id, unique prefix or `last`. `live` is its status while it is held here."""
        run = self._run(request)
        held = self._pool.held.get(run.id)
        live = None
        if held:
            live = asdict(await held.session.status())
        return {
            **describe_run(run),
            "mode": run.options.get("mode"),
            "model": run.options.get("model"),
            "live": live,
        }

    async def switch(self, request: Request, body: Switch) -> Any:
        """Change a run's mode or model, even during a turn."""
        run = self._run(request)
        body.within(self._pool.usual(run.agent))
        session = await self._pool.session_of(run)
        if body.mode:
            await session.set_mode(body.mode)
        if body.model:
            await session.set_model(body.model)
        return {}

    async def send(self, request: Request, body: NextMessage) -> EventCursor:
        """Send another message, resuming the run if need be."""
        return await self._pool.send(self._run(request), body)

    async def answer(self, request: Request, body: Reply) -> EventCursor:
        """Answer the open question of any run or job. The first answer wins, and others get 409."""
        return await self._pool.answer(self._run(request), body, by="http")

    async def resume(self, request: Request, body: Turn) -> EventCursor:
        """Carry on a parked run whose question has been answered by another route."""
        return await self._pool.act(self._run(request), body, lambda session: session.answer())

    async def interrupt(self, request: Request) -> Any:
        """End the turn that this server is running."""
        run = self._run(request)
        if held := self._pool.held.get(run.id):
            await held.session.interrupt()
        elif run.status == "running":
            raise RunBusyError("The run is in another process. Interrupt it there.")
        return {}

    async def compact(self, request: Request, body: Turn) -> EventCursor:
        """Summarise the conversation, as a turn."""
        return await self._pool.act(self._run(request), body, lambda session: session.compact())

    async def undo(self, request: Request) -> Any:
        """Restore the files of the latest turn that changed any."""
        session = await self._pool.session_of(self._run(request))
        return {"restored": await session.undo()}

    async def release(self, request: Request) -> Any:
        """Stop holding a run now, rather than once it is idle, so that another process can."""
        self._pool.release(self._run(request).id)
        return {}

    async def transcript(self, request: Request) -> Any:
        """A run's timeline, whoever runs it. Ask again with the `after` that comes back."""
        after = _number(request, "after")
        path = self._run(request).folder / TRANSCRIPT
        entries = []
        for offset, entry in read_from(path, after):
            entries.append(entry)
            after = offset
        return {"entries": entries, "after": after}

    async def events(self, request: Request) -> StreamingResponse:
        """Server-sent events, from `after` or Last-Event-ID. A WebSocket here gives the same."""
        run = self._run(request)
        after = _after(request)
        self._pool.outside_turns.catch_up(run)

        async def lines() -> AsyncIterator[str]:
            async for id, event in self._pool.event_log.follow(run.id, after):
                if event:
                    yield f"id: {id}\ndata: {json.dumps(event)}\n\n"
                else:
                    yield ":\n\n"  # A comment, which keeps the connection alive.

        return StreamingResponse(
            lines(), headers={"Cache-Control": "no-store"}, media_type="text/event-stream"
        )

    async def socket(self, socket: WebSocket) -> None:
        """Send a run's events over a WebSocket, until the client leaves."""
        try:
            run = self._run(socket)
            after = _after(socket)
        except AgentkitError:
            await socket.close()
            return
        self._pool.outside_turns.catch_up(run)
        subprotocol = "agentkit" if "agentkit" in socket.scope["subprotocols"] else None
        await socket.accept(subprotocol)

        async def forward() -> None:
            with suppress(WebSocketDisconnect):
                async for id, event in self._pool.event_log.follow(run.id, after):
                    if event:
                        await socket.send_text(json.dumps({"id": id, "event": event}))
                await socket.close()

        forwarding = asyncio.create_task(forward())
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            forwarding.cancel()

    def _run(self, request: HTTPConnection) -> Run:
        """The run that the request's path names."""
        return self._pool.find(request.path_params["run"])


def _page_of(waiting: list[Run], before: str | None) -> list[Run]:
    """Those after the run `before`. If that has been answered since, none is safe to skip."""
    ids = [run.id for run in waiting]
    if before in ids:
        return waiting[ids.index(before) + 1 :]
    return waiting


def _after(request: HTTPConnection) -> int:
    """The id of the last event that the client has: from Last-Event-ID, or else `after`."""
    last = request.headers.get("last-event-id", "")
    if last.isdecimal() and len(last) < 16:
        return int(last)
    return _number(request, "after")


def _number(request: HTTPConnection, name: str, default: int = 0) -> int:
    """A query parameter that must be a whole number."""
    text = request.query_params.get(name, str(default))
    if not (text.isdecimal() and len(text) < 13):
        raise RefusalError(400, f"{name} must be a whole number.")
    return int(text)
