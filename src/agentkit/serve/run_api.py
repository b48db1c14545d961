"""The routes about runs. Each handler's docstring is its entry in the OpenAPI description."""

import asyncio
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agentkit.errors import AgentkitError, RunBusyError
from agentkit.runs import Run
from agentkit.runs.event_log import id_before_reply
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_from
from agentkit.runs.reading import describe_run
from agentkit.runs.selection import RunFilter
from agentkit.runs.undo.turns import undoable
from agentkit.serve import responses
from agentkit.serve.bodies import NewRun, NextMessage, RefusalError, Reply, Steering, Switch, Turn
from agentkit.serve.callers import caller_of
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.queries import number
from agentkit.serve.responses import Cursor, Nothing
from agentkit.serve.routing import Endpoint
from agentkit.serve.run_files import list_files, read_file

_FILTERS = ("agent", "status", "since", "search", "before")
_BYTES = "application/octet-stream"


class RunApi:
    """The handlers of the run API, over one pool of sessions."""

    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool

    def endpoints(self) -> list[Endpoint]:
        run = "/v1/runs/{run}"
        return [
            Endpoint(
                "GET",
                "/v1/runs",
                "read",
                self.runs,
                list[responses.Run],
                query=("limit", "waiting"),
                text_query=_FILTERS,
            ),
            Endpoint("POST", "/v1/runs", "run", self.start, Cursor, NewRun),
            Endpoint("GET", run, "read", self.run, responses.RunDetail),
            Endpoint("PATCH", run, "run", self.switch, Nothing, Switch),
            Endpoint("POST", f"{run}/messages", "run", self.send, Cursor, NextMessage),
            Endpoint("POST", f"{run}/steer", "run", self.steer, Nothing, Steering),
            Endpoint("POST", f"{run}/answer", "answer", self.answer, Cursor, Reply),
            Endpoint("POST", f"{run}/resume", "run", self.resume, Cursor, Turn),
            Endpoint("POST", f"{run}/interrupt", "run", self.interrupt, Nothing),
            Endpoint("POST", f"{run}/compact", "run", self.compact, Cursor, Turn),
            Endpoint("POST", f"{run}/undo", "run", self.undo, responses.Restored),
            Endpoint("POST", f"{run}/release", "run", self.release, Nothing),
            Endpoint(
                "GET",
                f"{run}/transcript",
                "read",
                self.transcript,
                responses.Transcript,
                query=("after",),
            ),
            Endpoint("GET", f"{run}/diff", "read", self.diff, responses.Diff, text_query=("turn",)),
            Endpoint("GET", f"{run}/files", "read", self.files, responses.Files, query=("limit",)),
            Endpoint("GET", f"{run}/file", "read", self.file, _BYTES, text_query=("path",)),
        ]

    async def runs(self, request: Request) -> Any:
        """Runs, newest first, up to `limit` (50). With `waiting=1`, those with an open question.

        `agent`, `status`, `since` and `search` filter them. For the next page, give the last
        run's id as `before`.
        """
        agent, status, since, search, before = map(request.query_params.get, _FILTERS)
        wanted = RunFilter.parse(agent, status, since, search)
        limit = number(request, "limit", 50)
        is_waiting = number(request, "waiting")
        caller = caller_of(request)
        failures: list[AgentkitError] = []

        def listed() -> list[dict[str, Any]]:
            if is_waiting:
                waiting = self._pool.inbox.waiting(failures.append)
                found: Iterable[Run] = filter(wanted.matches, _page_of(waiting[::-1], before))
            else:
                found = wanted.select(self._pool.workspace, before)
            shown = (run for run in found if self._pool.shows(run.agent, caller))
            return [describe_run(run) for run in islice(shown, limit)]

        runs = await asyncio.to_thread(listed)
        # A run source that is down must not hide the other questions, nor pass unnoticed.
        headers = {"X-Agentkit-Incomplete": "true"} if failures else None
        return Response(json.dumps(runs), headers=headers, media_type="application/json")

    async def start(self, request: Request, body: NewRun) -> EventCursor:
        """Begin a run. Its events follow the id `after`, and end with a `result`."""
        caller_of(request).require_agent(body.agent)
        return await self._pool.start(body)

    async def run(self, request: Request) -> Any:
        """A run, by id, unique prefix or `last`."""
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
            "after": id_before_reply(run.folder),
        }

    async def switch(self, request: Request, body: Switch) -> Any:
        """Change a run's mode or model, even during a turn. A looser mode needs `answer` too."""
        run = self._run_to_change(request, body)
        body.within(self._pool.usual(run.agent))
        session = await self._pool.session_of(run)
        if body.mode:
            await session.set_mode(body.mode)
        if body.model:
            await session.set_model(body.model)
        return {}

    async def send(self, request: Request, body: NextMessage) -> EventCursor:
        """Send another message, resuming the run if need be."""
        run = self._run(request) if body.fork else self._run_to_change(request, body.settings)
        return await self._pool.send(run, body)

    async def steer(self, request: Request, body: Steering) -> Any:
        """Say more during a turn that this server is running."""
        await self._pool.steer(self._run(request), body.text)
        return {}

    async def answer(self, request: Request, body: Reply) -> EventCursor:
        """Answer the open question of any run or job. The first answer wins, and others get 409."""
        return await self._pool.answer(self._run(request), body, caller_of(request), route="http")

    async def resume(self, request: Request, body: Turn) -> EventCursor:
        """Carry on a parked run whose question has been answered by another route."""
        run = self._run_to_change(request, body.settings)
        return await self._pool.act(run, body, lambda session: session.answer())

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
        run = self._run_to_change(request, body.settings)
        return await self._pool.act(run, body, lambda session: session.compact())

    async def undo(self, request: Request) -> Any:
        """Restore the files of the latest turn that changed any. Again goes one more back."""
        session = await self._pool.session_of(self._run(request))
        return {"restored": await session.undo()}

    async def release(self, request: Request) -> Any:
        """Stop holding a run now, rather than once it is idle, so that another process can."""
        self._pool.release(self._run(request).id)
        return {}

    async def transcript(self, request: Request) -> Any:
        """A run's timeline, whoever runs it. Ask again with the `after` that comes back."""
        return await asyncio.to_thread(_transcript, self._run(request), number(request, "after"))

    async def diff(self, request: Request) -> Any:
        """What a run has changed, as a patch. `turn` picks one changing turn: -1 is the latest."""
        turn = request.query_params.get("turn")
        if turn is not None and not re.fullmatch(r"-?[0-9]{1,9}", turn):
            raise RefusalError(400, "turn must be a whole number.")
        patch = await asyncio.to_thread(self._run(request).diff, int(turn) if turn else None)
        return {"diff": patch}

    async def files(self, request: Request) -> Any:
        """The files that a run's tools have made, up to `limit` (100), and what undo restores."""
        run = self._run(request)
        limit = number(request, "limit", 100)
        files = await asyncio.to_thread(lambda: list(list_files(run, self._pool.workspace.env)))
        undo = await asyncio.to_thread(undoable, run.folder)
        return {"files": files[:limit], "total": len(files), "undo": undo}

    async def file(self, request: Request) -> Response:
        """A file of up to 64 MiB, by its `path` in the run's list of files or in its transcript."""
        run = self._run(request)
        path = request.query_params.get("path", "")
        content = await asyncio.to_thread(read_file, run, path, self._pool.workspace.env)
        return Response(content, headers={"Content-Disposition": "attachment"}, media_type=_BYTES)

    def _run(self, request: Request) -> Run:
        """The run that the request's path names."""
        return self._pool.find(request.path_params["run"], caller_of(request))

    def _run_to_change(self, request: Request, settings: Switch) -> Run:
        """The same, if the caller may give it these settings."""
        run = self._run(request)
        if settings.would_decide_for_person(run):
            caller_of(request).require("answer")
        return run


def _page_of(waiting: list[Run], before: str | None) -> list[Run]:
    """Those after the run `before`. If that has been answered since, none is safe to skip."""
    ids = [run.id for run in waiting]
    if before in ids:
        return waiting[ids.index(before) + 1 :]
    return waiting


def _transcript(run: Run, after: int) -> responses.Transcript:
    """The next entries. A plugin's run may have gone further elsewhere than it has here."""
    batch = list(read_from(run.folder / TRANSCRIPT, after))
    if run.owner and not batch:
        offset = 0
        for entry in run.transcript():
            offset += len(json.dumps(entry)) + 1  # As it is written in the file.
            if offset > after:
                batch.append((offset, entry))
    return {
        "entries": [entry for _offset, entry in batch],
        "after": batch[-1][0] if batch else after,
    }
