"""The routes about the project as a whole. Handlers' docstrings are in the OpenAPI description."""

import asyncio
from dataclasses import asdict
from itertools import dropwhile, islice
from typing import Any

from pydantic_core import to_jsonable_python
from starlette.requests import Request

from agentkit.errors import describe
from agentkit.project.secrets.scrub import Scrubber
from agentkit.report.facts import Report, gather
from agentkit.runs import Run
from agentkit.runs.journal import shorten
from agentkit.runs.queues import JobInfo
from agentkit.runs.reading import describe_run
from agentkit.runs.selection import folded, parse_since
from agentkit.serve import responses
from agentkit.serve.callers import Caller, caller_of
from agentkit.serve.pool import SessionPool
from agentkit.serve.queries import number
from agentkit.serve.queues import Queues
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
_JOB_FILTERS = ("agent", "status", "search", "before")
_CALLS_IN_A_LEAD = 5


class ProjectApi:
    """The agents, the inbox, the report, and the jobs. A caller is shown only its own agents'."""

    def __init__(self, pool: SessionPool, queues: Queues) -> None:
        self._pool = pool
        self._queues = queues

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("GET", "/health", None, self.health, responses.Health),
            Endpoint("GET", "/v1/me", None, self.me, responses.Identity),
            Endpoint("GET", "/v1/agents", "read", self.agents, list[responses.Agent]),
            Endpoint("GET", "/v1/agents/{agent}", "read", self.agent, responses.AgentDetail),
            Endpoint("GET", "/v1/inbox", "read", self.inbox, responses.Inbox, query=("limit",)),
            Endpoint("GET", "/v1/report", "read", self.report, Report, text_query=("since",)),
            Endpoint(
                "GET",
                "/v1/jobs",
                "read",
                self.jobs,
                responses.Jobs,
                query=("limit",),
                text_query=_JOB_FILTERS,
            ),
            Endpoint("GET", "/v1/schedules", "read", self.schedules, list[responses.Schedule]),
        ]

    async def health(self, request: Request) -> Any:
        """Whether the server is up. Needs no token."""
        return {"status": "ok"}

    async def me(self, request: Request) -> Any:
        """The token's name, and what it allows."""
        caller = caller_of(request)
        has_jobs = bool(self._queues.sources)
        return {"name": caller.name, "can": sorted(caller.can), "has_jobs": has_jobs}

    async def agents(self, request: Request) -> Any:
        """The agents that are served."""
        listed = []
        for name in self._pool.agents_for(caller_of(request)):
            listed.append({"name": name, "description": description_of(self._pool.agents[name])})
        return listed

    async def agent(self, request: Request) -> Any:
        """An agent's header, slash commands and settings."""
        name = request.path_params["agent"]
        caller_of(request).require_agent(name)
        setup = self._pool.setup_of(name)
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

    async def inbox(self, request: Request) -> Any:
        """The open questions, oldest first, up to `limit` (50), each with what led to it."""
        limit = number(request, "limit", 50)
        caller = caller_of(request)

        def listed() -> dict[str, Any]:
            missing: list[str] = []
            waiting = self._pool.inbox.waiting(lambda error: missing.append(describe(error)))
            waiting = [run for run in waiting if self._pool.shows(run.agent, caller)]
            runs = [{**describe_run(run), "lead": _lead_of(run)} for run in waiting[:limit]]
            return {"runs": runs, "total": len(waiting), "missing": _missing_for(caller, missing)}

        return await asyncio.to_thread(listed)

    async def report(self, request: Request) -> Any:
        """What `agentkit report` says. `since` is a duration (24h), or a date or time."""
        since = parse_since(request.query_params.get("since") or "24h")
        caller = caller_of(request)
        agents = None if self._pool.shows_all(caller) else self._pool.agents_for(caller)
        report = await asyncio.to_thread(gather, self._pool.workspace, since, agents)
        report.missing = _missing_for(caller, report.missing)
        return asdict(report)

    async def jobs(self, request: Request) -> Any:
        """Jobs, newest first, up to `limit` (50).

        `agent`, `status` and `search`, in the prompt, filter them. For the next page, give the last
        job's id as `before`.
        """
        agent, status, search, before = map(request.query_params.get, _JOB_FILTERS)
        limit = number(request, "limit", 50)
        caller = caller_of(request)

        def is_wanted(job: JobInfo) -> bool:
            if (agent and job.agent != agent) or (status and job.status != status):
                return False
            if search and folded(search) not in folded(job.prompt):
                return False
            return job.id != before and self._pool.shows(job.agent, caller)

        def listed() -> dict[str, Any]:
            jobs = self._queues.jobs()
            if before:
                jobs = dropwhile(lambda job: job.id != before, jobs)
            page = to_jsonable_python(list(islice(filter(is_wanted, jobs), limit)))
            warnings = self._queues.warnings() if self._pool.shows_all(caller) else []
            return {"jobs": page, "warnings": warnings}

        return await asyncio.to_thread(listed)

    async def schedules(self, request: Request) -> Any:
        """The schedules and triggers that start jobs."""
        caller = caller_of(request)
        schedules = await asyncio.to_thread(self._queues.schedules)
        return to_jsonable_python([one for one in schedules if self._pool.shows(one.agent, caller)])


def _missing_for(caller: Caller, reasons: list[str]) -> list[str]:
    """Why something could not be read. A reason may name a run of any agent."""
    if reasons and caller.agents is not None:
        return ["Some runs could not be read. `agentkit report` on the server says why."]
    return reasons


def _lead_of(run: Run) -> responses.Lead:
    """The latest message to the agent, and what it has done and said since."""
    prompt = ""
    reply = ""
    calls: list[str] = []
    for entry in run.transcript():
        match entry:
            case {"type": "prompt", "text": prompt}:
                reply = ""
                calls = []
            case {"type": "reply", "text": text} if "subagent" not in entry:
                reply = text
            case {"type": "call", "verdict": "allow", "label": label}:
                calls.append(label)
    return {"prompt": shorten(prompt), "calls": calls[-_CALLS_IN_A_LEAD:], "reply": shorten(reply)}
