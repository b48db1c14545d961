"""Each agent as an MCP tool. Its arguments have no way to answer a question: only a person has."""

import re
from contextlib import aclosing
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from pydantic import BaseModel, ConfigDict, ValidationError

from agentkit.asking import Question
from agentkit.errors import AgentkitError
from agentkit.events import Result, ToolCall, to_dict
from agentkit.serve.bodies import NewRun, NextMessage, RefusalError, Reply
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.turns import attended, parked_notice
from agentkit.spec.agent import description_of
from agentkit.spec.tools import json_schema

Context = ServerRequestContext[Any, Any]

# From this version on a server cannot call its client, and asks by returning its question.
_ASKS_BY_RETURNING = "2026-07-28"


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    prompt: str
    """What the agent should do."""
    run: str = ""
    """The id of an earlier run, to continue it."""


class AgentTools:
    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool
        self._agents = {re.sub(r"[^\w.-]", "_", name, flags=re.ASCII): name for name in pool.agents}

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        about = {
            tool: description_of(self._pool.agents[name]) or name
            for tool, name in self._agents.items()
        }
        schema = json_schema(_Arguments)
        return types.ListToolsResult(
            tools=[types.Tool(name=n, description=d, input_schema=schema) for n, d in about.items()]
        )

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in self._agents:
            raise MCPError(types.INVALID_PARAMS, "No such agent is served here.")
        try:
            result, steps = await self._begin(context, params)
            while result.question and _can_ask(context):
                form = _form(result.question)
                if context.protocol_version >= _ASKS_BY_RETURNING:
                    request = types.ElicitRequest(params=form)
                    return types.InputRequiredResult(
                        input_requests={result.question.id: request}, request_state=result.run
                    )
                reply = await context.session.elicit_form(
                    form.message, form.requested_schema, context.request_id
                )
                if not (cursor := await self._answered(str(result.run), result.question, reply)):
                    break
                result, steps = await self._watch(context, cursor, steps)
        except ValidationError:
            return _text("Give `prompt`, and at most `run` beside it.", is_error=True)
        except (RefusalError, AgentkitError) as error:
            return _text(str(error), is_error=True)
        return _outcome(result)

    async def _begin(
        self, context: Context, params: types.CallToolRequestParams
    ) -> tuple[Result, int]:
        agent, given = self._agents[params.name], _Arguments.model_validate(params.arguments or {})
        # As piped text, since a calling model's words must not be remembered as the person's.
        message: dict[str, Any] = {
            "piped": given.prompt,
            "settings": self._pool.never_waiting(agent),
        }
        if not (ref := params.request_state or given.run):
            return await self._watch(
                context, await self._pool.start(NewRun(agent=agent, **message)), 0
            )
        run = self._pool.find(ref)
        if run.agent != agent:
            raise RefusalError(400, f"That run is {run.agent}'s.")
        if not params.request_state:
            return await self._watch(context, await self._pool.send(run, NextMessage(**message)), 0)
        reply = (params.input_responses or {}).get(run.question.id if run.question else "")
        if not (run.question and isinstance(reply, types.ElicitResult)):
            raise RefusalError(409, "That question is no longer open.")
        if cursor := await self._answered(run.id, run.question, reply):
            return await self._watch(context, cursor, 0)
        raise RefusalError(
            409,
            parked_notice(Result(run=run.id, agent=agent, status="parked", question=run.question)),
        )

    async def _answered(
        self, run: str, question: Question, reply: types.ElicitResult
    ) -> EventCursor | None:
        """None if the person put the question aside, so that the run stays parked."""
        if reply.action == "cancel":
            return None
        said = (reply.content or {}).get("answer", "") if reply.action == "accept" else ""
        answer = str(said or ("" if question.kind == "choice" else "no"))
        return await self._pool.answer(
            self._pool.find(run), Reply(question=question.id, answer=answer)
        )

    async def _watch(self, context: Context, cursor: EventCursor, steps: int) -> tuple[Result, int]:
        async with aclosing(attended(self._pool, cursor)) as events:
            async for event in events:
                if event is None or event.type in ("start", "tool_call"):
                    steps += 1
                    doing = event.label if isinstance(event, ToolCall) else f"Run {cursor.run}"
                    await context.session.report_progress(steps, None, doing)
        assert isinstance(event, Result)
        return event, steps


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    asking = capabilities.elicitation if capabilities else None
    return asking is not None and (asking.form is not None or asking.url is None)


def _form(question: Question) -> types.ElicitRequestFormParams:
    field: dict[str, Any] = {"type": "string", "title": question.title}
    message = f"{question.title}\n\n{question.detail}".strip()
    if question.kind == "choice":  # The person's own words will do too, so it is not a fixed list.
        message += "".join(f"\n{n}. {option}" for n, option in enumerate(question.options, 1))
    else:
        field |= {"enum": ["yes", "no"]}
    schema = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


def _outcome(result: Result) -> types.CallToolResult:
    text = parked_notice(result) if result.question else result.text or result.error or ""
    outcome = _text(
        f"{text}\n\n(run {result.run}: {result.status})", is_error=result.status != "done"
    )
    outcome.structured_content = to_dict(result, with_type=False)
    return outcome


def _text(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
