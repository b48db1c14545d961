"""Each agent as an MCP tool. Only a person can answer a question: no argument of the tool can."""

import re
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from pydantic import BaseModel, ConfigDict, ValidationError

from agentkit.asking import Question
from agentkit.errors import AgentkitError
from agentkit.events import Result, ToolCall, to_dict
from agentkit.runs import Run
from agentkit.runs.reading import open_question
from agentkit.serve.bodies import NewRun, NextMessage, RefusalError, Reply
from agentkit.serve.callers import Caller
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.turns import attended, parked_notice
from agentkit.spec.agent import description_of
from agentkit.spec.tools import json_schema

Context = ServerRequestContext[Any, Any]

# From this version on a server cannot call its client, and asks by returning its question.
_ASKS_BY_RETURNING = "2026-07-28"


# The calling model reads this schema, docstrings included.
class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    prompt: str
    """What the agent should do."""
    run: str = ""
    """The id of an earlier run, to continue it. If it has a question, only that is asked."""


class AgentTools:
    """Lists the served agents as tools, and runs one when it is called."""

    def __init__(self, pool: SessionPool, caller: Caller) -> None:
        self._pool = pool
        self._caller = caller
        self._agents: dict[str, str] = {}
        """By the names of their tools."""
        for name in pool.agents_for(caller):
            self._agents[re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)] = name

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        schema = json_schema(_Arguments)
        tools = []
        for tool, agent in self._agents.items():
            description = description_of(self._pool.agents[agent]) or agent
            tools.append(types.Tool(name=tool, description=description, input_schema=schema))
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in self._agents:
            raise MCPError(types.INVALID_PARAMS, "No such agent is served here.")
        call = _AgentCall(self._pool, self._caller, context, self._agents[params.name])
        try:
            return await call.run(params)
        except ValidationError:
            return _text("Give `prompt`, and at most `run` beside it.", is_error=True)
        except AgentkitError as error:
            return _text(str(error), is_error=True)


class _AgentCall:
    """One call of an agent's tool: a turn, and the questions that the person is asked in it."""

    def __init__(self, pool: SessionPool, caller: Caller, context: Context, agent: str) -> None:
        self._pool = pool
        self._caller = caller
        self._context = context
        self._agent = agent
        self._steps = 0

    async def run(
        self, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        context = self._context
        result = await self._begin(params)
        while result.question and "answer" in self._caller.can and _can_ask(context):
            form = _form(result.question)
            if context.protocol_version >= _ASKS_BY_RETURNING:
                requests: types.InputRequests = {
                    result.question.id: types.ElicitRequest(params=form)
                }
                return types.InputRequiredResult(input_requests=requests, request_state=result.run)
            reply = await context.session.elicit_form(
                form.message, form.requested_schema, context.request_id
            )
            if reply.action == "cancel":  # The person put it aside, so the run stays parked.
                break
            result = await self._answer(self._find(str(result.run)), result.question.id, reply)
        return _outcome(result)

    async def _begin(self, params: types.CallToolRequestParams) -> Result:
        """Start a run, continue one, or take up a reply, and follow the turn to its result."""
        given = _Arguments.model_validate(params.arguments or {})
        if params.request_state:
            self._caller.require("answer")
            return await self._take_reply(self._find(params.request_state), params)
        # As piped text, since a calling model's words must not be remembered as the person's.
        message: dict[str, Any] = {
            "piped": given.prompt,
            "settings": self._pool.never_waiting(self._agent),
        }
        if not given.run:
            self._caller.require("run")
            return await self._follow(await self._pool.start(NewRun(agent=self._agent, **message)))
        run = self._find(given.run)
        if run.question and not run.answer:  # The question comes first, whoever holds the run.
            if "answer" not in self._caller.can:
                self._caller.require("read")
            return _parked(run)
        self._caller.require("run")
        return await self._follow(await self._pool.send(run, NextMessage(**message)))

    async def _take_reply(self, run: Run, params: types.CallToolRequestParams) -> Result:
        """The call has come again, with the person's reply to the question that it returned."""
        for question_id, reply in (params.input_responses or {}).items():
            if isinstance(reply, types.ElicitResult) and reply.action != "cancel":
                return await self._answer(run, question_id, reply)
        open_question(run, None)
        raise RefusalError(409, parked_notice(_parked(run)))

    async def _answer(self, run: Run, question_id: str, reply: types.ElicitResult) -> Result:
        said = ""  # Where consent is at stake, that is a no.
        if reply.action == "accept" and reply.content:
            said = str(reply.content.get("answer") or "")
        body = Reply(question=question_id, answer=said)
        cursor = await self._pool.answer(run, body, self._caller, route="mcp")
        return await self._follow(cursor, is_callers=run.status != "running")

    async def _follow(self, cursor: EventCursor, *, is_callers: bool = True) -> Result:
        """Report a turn's progress until it ends. Someone else's may wait on a question instead."""
        async with aclosing(attended(self._pool, cursor, is_callers=is_callers)) as events:
            async for event in events:
                if isinstance(event, Question) and not is_callers:
                    return replace(_parked(self._find(cursor.run)), question=event)
                if event is None or event.type in ("start", "tool_call"):
                    self._steps += 1
                    doing = event.label if isinstance(event, ToolCall) else f"Run {cursor.run}"
                    await self._context.session.report_progress(self._steps, None, doing)
        assert isinstance(event, Result)
        return event

    def _find(self, ref: str) -> Run:
        run = self._pool.find(ref, self._caller)
        if run.agent != self._agent:
            raise RefusalError(400, f"That run is {run.agent}'s.")
        return run


def _parked(run: Run) -> Result:
    return Result(
        run=run.id, agent=run.agent, status="parked", question=run.question, usage=run.usage
    )


def _can_ask(context: Context) -> bool:
    """Whether the client can show the person a form, through MCP's elicitation."""
    capabilities = context.session.client_capabilities
    asking = capabilities.elicitation if capabilities else None
    return asking is not None and (asking.form is not None or asking.url is None)


def _form(question: Question) -> types.ElicitRequestFormParams:
    """A question as an elicitation form with one field, `answer`."""
    field: dict[str, Any] = {"type": "string", "title": question.title}
    message = f"{question.title}\n\n{question.detail}".strip()
    if question.kind == "choice":  # The person's own words will do too, so it is not a fixed list.
        for number, option in enumerate(question.options, 1):
            message += f"\n{number}. {option}"
    else:
        field |= {"enum": ["yes", "no"]}
    schema = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


def _outcome(result: Result) -> types.CallToolResult:
    """A turn's result as the tool's."""
    text = result.text or result.error or ""
    if result.question:
        text = parked_notice(result)
    outcome = _text(
        f"{text}\n\n(run {result.run}: {result.status})", is_error=result.status != "done"
    )
    outcome.structured_content = to_dict(result, with_type=False)
    return outcome


def _text(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
