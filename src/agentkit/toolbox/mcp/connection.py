"""The connection to one MCP server."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO, Any, TextIO, TypeVar, cast

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from agentkit.errors import EngineError, ToolError, describe
from agentkit.project.secrets.vault import Vault
from agentkit.spec.files import FileScope
from agentkit.spec.settings import McpServer
from agentkit.toolbox.mcp.elicitation import Ask, elicit
from agentkit.toolbox.mcp.transport import Remote

T = TypeVar("T")

_STDERR_BYTES = 2000
_MAX_PAGES = 100
_CLOSE_SECONDS = 5


class Connection:
    """A client of one server. Every wait has a timeout, and a broken connection is made again."""

    def __init__(
        self, name: str, server: McpServer, files: FileScope, vault: Vault, ask: Ask
    ) -> None:
        self.name = name
        self.server = server
        self.tools: list[types.Tool] = []
        self.has_resources = False
        self._files = files
        self._remote = Remote(name, server, vault)
        self._ask = ask
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._release = asyncio.Event()
        self._connecting = asyncio.Lock()
        self._deadlines: set[asyncio.Timeout] = set()
        self._stderr: IO[bytes] | None = None

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    async def connect(self) -> Client:
        """Close any earlier connection, make a new one, and list the server's tools."""
        await self.close()
        self._release.clear()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (close() closes it)
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        # The client must be entered and left by one task, and calls come from many.
        self._keeper = asyncio.create_task(self._keep(ready))
        try:
            return await asyncio.wait_for(ready, self.server.start_timeout)
        except Exception as error:
            fault = self._fault("did not start", error, self.server.start_timeout)
            await self.close()
            raise self._remote.explain(error) or EngineError(fault) from None

    async def request(self, send: Callable[[Client], Awaitable[T]]) -> T:
        """Send one request, once. A server that has gone since the last is connected afresh."""
        async with self._connecting:
            client = await self._if_alive() or await self.connect()
        try:
            async with asyncio.timeout(self.server.call_timeout) as deadline:
                self._deadlines.add(deadline)
                try:
                    return await send(client)
                finally:
                    self._deadlines.discard(deadline)
        except Exception as error:
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
                raise ToolError(f"The MCP server '{self.name}' refused: {error.message}") from None
            fault = self._fault("failed during the call", error, self.server.call_timeout)
            raise ToolError(f"{fault}\nThe call may or may not have taken effect.") from None

    async def close(self) -> None:
        """Disconnect, allowing the server a few seconds to stop."""
        keeper = self._keeper
        self._keeper = None
        if keeper:
            self._release.set()
            if self._client is None:
                keeper.cancel()
            _done, pending = await asyncio.wait([keeper], timeout=_CLOSE_SECONDS)
            for task in pending:
                task.cancel()
        if self._stderr:
            self._stderr.close()

    async def _if_alive(self) -> Client | None:
        """The client, unless it has closed or its server no longer answers."""
        with suppress(Exception):
            async with asyncio.timeout(self.server.start_timeout):
                if self._client and self._client.server_capabilities.tools:
                    await self._client.list_tools(cache_mode="bypass")
                return self._client
        return None

    async def _keep(self, ready: asyncio.Future[Client]) -> None:
        """Open the client, pass it to `ready`, and hold it open until `close` releases it."""
        try:
            async with Client(
                self._transport(),
                list_roots_callback=self._roots,
                elicitation_callback=self._elicit,
            ) as client:
                self.has_resources = client.server_capabilities.resources is not None
                if client.server_capabilities.tools:
                    self.tools = await _list_tools(client)
                self._client = client
                ready.set_result(client)
                await self._release.wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)
        finally:
            self._client = None

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        """Open the streams to the server: over stdio, SSE or streamable HTTP."""
        server = self.server
        if server.command:
            # The library adds only HOME, PATH and the like to this environment.
            command = StdioServerParameters(
                command=server.command,
                args=list(server.args),
                env=server.env,
                cwd=self._files.project,
            )
            async with stdio_client(command, cast("TextIO", self._stderr)) as streams:
                yield streams
        else:
            async with self._remote.streams() as streams:
                yield streams

    async def _roots(self, context: object) -> types.ListRootsResult:
        """Answer the server's request for roots with the readable folders."""
        roots = [{"uri": root.as_uri(), "name": root.name} for root in self._files.readable]
        return types.ListRootsResult.model_validate({"roots": roots})

    async def _elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        """Put the server's question to the person, and then restart the calls' timeouts."""
        self._reschedule(None)  # The time that a person takes is not the server's.
        try:
            return await elicit(self.name, params, self._ask)
        finally:
            self._reschedule(asyncio.get_running_loop().time() + self.server.call_timeout)

    def _reschedule(self, when: float | None) -> None:
        """Move the deadline of each call in progress. None lifts it."""
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(when)

    def _fault(self, what: str, error: Exception, seconds: float) -> str:
        """A message that says what failed and why, with the end of the server's stderr."""
        if isinstance(error, TimeoutError):
            why = f"no answer in {seconds:g} seconds"
        else:
            why = describe(error)
        return f"The MCP server '{self.name}' {what}: {why}\n{self._stderr_tail()}".strip()

    def _stderr_tail(self) -> str:
        if not self._stderr or self._stderr.closed:
            return ""
        descriptor = self._stderr.fileno()
        start = max(0, os.fstat(descriptor).st_size - _STDERR_BYTES)
        tail = os.pread(descriptor, _STDERR_BYTES, start).decode(errors="replace")
        if start == 0:
            return tail
        # A line that was cut may begin with half a secret, which would not be scrubbed.
        _cut_line, _newline, whole_lines = tail.partition("\n")
        return whole_lines


async def _list_tools(client: Client) -> list[types.Tool]:
    tools = []
    for page in await pages(client.list_tools):
        tools += page.tools
    return tools


async def pages(fetch: Callable[..., Awaitable[Any]]) -> list[Any]:
    """Fetch the pages of a paginated listing, up to a limit in case it never ends."""
    found = [await fetch()]
    while found[-1].next_cursor and len(found) < _MAX_PAGES:
        found.append(await fetch(cursor=found[-1].next_cursor))
    return found
