"""The requests that an editor can make, and serving them until it leaves."""

import asyncio
import signal
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import StreamDirection, StreamEvent
from acp.core import AgentSideConnection
from acp.interfaces import Agent, Client

from agentkit import AgentSpec
from agentkit.extending import prepare
from agentkit.runs import Run
from agentkit_acp.conversation import Conversation
from agentkit_acp.editor import Editor
from agentkit_acp.endings import as_request_errors
from agentkit_acp.held_run import HeldRun
from agentkit_acp.mcp_servers import EditorServers, Offer
from agentkit_acp.project_runs import ProjectRuns, project_at
from agentkit_acp.prompts import Block
from agentkit_acp.stdio import Pipes

_OPENING_METHODS = ("session/new", "session/load", "session/resume")


async def serve(agent: str, settings: Mapping[str, Any], pipes: Pipes) -> None:
    """Serve until the editor closes the connection, or a signal comes."""
    reader, writer = await pipes.connect()
    server = Server(agent, settings)
    connection = AgentSideConnection(
        cast("Agent", server),  # The library answers for the methods that it lacks.
        writer,
        reader,
        listening=False,
        observers=[server.observe],
    )
    listening = asyncio.create_task(connection.listen())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
    await asyncio.wait([listening])
    try:
        await server.leave()
    finally:
        await connection.close()


class Server:
    """The agent's side of the protocol. The library calls each method by its name."""

    _client: Client

    def __init__(self, agent: str, settings: Mapping[str, Any]) -> None:
        self._agent = agent
        self._settings = settings
        self._capabilities = schema.ClientCapabilities()
        self._conversations: dict[str, Conversation] = {}
        self._opening: dict[object, str | None] = {}
        """The requests that open a session and have yet to be answered, with its id if known."""

    def on_connect(self, client: Client) -> None:
        self._client = client

    def observe(self, event: StreamEvent) -> None:
        """Begin a conversation once the response that opens it has gone out."""
        message = event.message
        if event.direction is StreamDirection.INCOMING:
            if message.get("method") in _OPENING_METHODS:
                self._opening[message["id"]] = message["params"].get("sessionId")
        elif "method" not in message and message["id"] in self._opening:
            asked_for = self._opening.pop(message["id"])
            if "result" in message:
                self._conversations[message["result"].get("sessionId", asked_for)].begin()

    async def leave(self) -> None:
        leaving = [conversation.leave() for conversation in self._conversations.values()]
        for outcome in await asyncio.gather(*leaving, return_exceptions=True):
            if outcome:
                raise outcome

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_rest: Any
    ) -> schema.InitializeResponse:
        self._capabilities = client_capabilities or schema.ClientCapabilities()
        capabilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
            mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
            session_capabilities=schema.SessionCapabilities(
                list=schema.SessionListCapabilities(),
                resume=schema.SessionResumeCapabilities(),
                close=schema.SessionCloseCapabilities(),
            ),
        )
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=capabilities,
            agent_info=schema.Implementation(name="agentkit", version=version("agentkit-acp")),
            auth_methods=[],
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[Offer] | None = None, **_rest: Any
    ) -> schema.NewSessionResponse:
        with as_request_errors():
            session_id = await self._open(self._prepare(cwd), mcp_servers or ())
        modes = self._conversation(session_id).modes
        return schema.NewSessionResponse(session_id=session_id, modes=modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Offer] | None = None, **_rest: Any
    ) -> schema.LoadSessionResponse:
        with as_request_errors():
            run = await self._reopen(cwd, session_id, mcp_servers or ())
            try:
                await self._conversation(session_id).replay(run)
            except BaseException:
                await self.close_session(session_id)
                raise
        return schema.LoadSessionResponse(modes=self._conversation(session_id).modes)

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Offer] | None = None, **_rest: Any
    ) -> schema.ResumeSessionResponse:
        with as_request_errors():
            await self._reopen(cwd, session_id, mcp_servers or ())
        return schema.ResumeSessionResponse(modes=self._conversation(session_id).modes)

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_rest: Any
    ) -> schema.ListSessionsResponse:
        with as_request_errors():
            cwd = cwd or str(Path.cwd())
            agent = self._prepare(cwd)
            return ProjectRuns(agent.settings.project, agent.name).page(cwd, cursor)

    async def close_session(self, session_id: str, **_rest: Any) -> schema.CloseSessionResponse:
        if conversation := self._conversations.pop(session_id, None):
            with as_request_errors():
                await conversation.close()
        return schema.CloseSessionResponse()

    async def prompt(
        self, session_id: str, prompt: Sequence[Block], **_rest: Any
    ) -> schema.PromptResponse:
        with as_request_errors():
            stop_reason = await self._conversation(session_id).prompt(prompt)
        return schema.PromptResponse(stop_reason=stop_reason)

    async def cancel(self, session_id: str, **_rest: Any) -> None:
        await self._conversation(session_id).cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_rest: Any
    ) -> schema.SetSessionModeResponse:
        with as_request_errors():
            await self._conversation(session_id).set_mode(mode_id)
        return schema.SetSessionModeResponse()

    def _conversation(self, session_id: str) -> Conversation:
        if session_id not in self._conversations:
            raise RequestError.session_not_found(session_id)
        return self._conversations[session_id]

    def _prepare(self, cwd: str) -> AgentSpec[Any]:
        agent, _extensions = prepare(self._agent, project=project_at(cwd), **self._settings)
        return agent

    async def _reopen(self, cwd: str, session_id: str, offers: Sequence[Offer]) -> Run:
        agent = self._prepare(cwd)
        await self.close_session(session_id)
        run = ProjectRuns(agent.settings.project, agent.name).find(session_id)
        await self._open(agent, offers, run.id, session_id)
        return run

    async def _open(
        self,
        agent: AgentSpec[Any],
        offers: Sequence[Offer],
        run_id: str | None = None,
        session_id: str | None = None,
    ) -> str:
        """Open a conversation, on a new run or an old one, and return its session's id."""
        servers = EditorServers(offers, agent)
        run = HeldRun(self._agent, agent, self._settings, servers.trusted, run_id)
        async with run.use() as session:
            session_id = session_id or session.id
        editor = Editor(self._client, self._capabilities, session_id)
        self._conversations[session_id] = Conversation(run, servers, editor)
        return session_id
