"""The connection to one MCP server."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO, Any, TextIO, TypeVar, cast

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from agentkit.errors import EngineError, LoginNeededError, ToolError, describe
from agentkit.project.secrets.vault import Vault
from agentkit.spec.files import FileScope
from agentkit.spec.settings import McpServer
from agentkit.toolbox.mcp.changes import is_change, may_change, subscribed
from agentkit.toolbox.mcp.deadlines import Deadlines
from agentkit.toolbox.mcp.elicitation import Ask, elicit
from agentkit.toolbox.mcp.listing import Offer, drop_malformed_entries, fetch_offer
from agentkit.toolbox.mcp.transport import Remote

T = TypeVar("T")

_STDERR_BYTES = 2000
_CLOSE_SECONDS = 5


class Connection:
    """A client of one server. Every wait has a timeout, and a broken connection is made again."""

    def __init__(
        self, name: str, server: McpServer, files: FileScope, vault: Vault, ask: Ask
    ) -> None:
        self.name = name
        self.server = server
        self.offer = Offer()
        self.login_needed: LoginNeededError | None = None
        """Why a request was turned away, until whoever stops the run for it clears this."""
        self._may_have_changed = False
        self._is_broken = False
        self._crash: Exception | None = None
        """What closed the client after it had connected."""
        self._files = files
        self._folder = vault.workspace.root
        self._remote = Remote(name, server, vault)
        self._ask = ask
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._release = asyncio.Event()
        self._connecting = asyncio.Lock()
        self._deadlines = Deadlines(server.call_timeout)
        self._stderr: IO[bytes] | None = None

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    async def connect(self) -> Client:
        """Close any earlier connection, make a new one, and ask what the server offers."""
        await self.close()
        self._is_broken = False
        self._crash = None
        self._release.clear()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (close() closes it)
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        # The client must be entered and left by one task, and calls come from many.
        self._holder = asyncio.create_task(self._hold_open(ready))
        try:
            return await asyncio.wait_for(ready, self.server.start_timeout)
        except Exception as error:
            fault = self._fault("did not start", error, self.server.start_timeout)
            await self.close()
            raise self._remote.explain(error) or EngineError(fault) from None

    async def request(self, send: Callable[[Client], Awaitable[T]]) -> T:
        """Send one request, once. A server that has gone since the last is connected afresh.

        Raises `ToolError`, or `EngineError` if the server could not be reached or wants a login.
        """
        try:
            async with self._connecting:
                client = await self._live_client() or await self.connect()
            return await self._send(send, client)
        except LoginNeededError as error:
            self.login_needed = error
            raise

    async def refresh(self) -> None:
        """Read the lists again if they may have changed. A fault is left for the next request."""
        if self._may_have_changed:
            async with self._connecting:
                with suppress(EngineError):
                    await self._live_client()

    async def require_login(self) -> None:
        """Raise `LoginNeededError` if the server would now turn a request away for want of one."""
        async with self._connecting:
            await self._live_client()

    async def close(self) -> None:
        """Disconnect, allowing the server a few seconds to stop."""
        holder = self._holder
        self._holder = None
        if holder:
            self._release.set()
            if self._client is None:
                holder.cancel()
            _done, pending = await asyncio.wait([holder], timeout=_CLOSE_SECONDS)
            for task in pending:
                task.cancel()
        if self._stderr:
            self._stderr.close()

    async def _send(self, send: Callable[[Client], Awaitable[T]], client: Client) -> T:
        try:
            async with self._deadlines.limit():
                result = await send(client)
        except ToolError:
            raise
        except Exception as error:
            raise await self._failure(error) from None
        # Word of a change that the request made may come after its result, or not at all.
        self._may_have_changed |= self._client is client and may_change(client)
        return result

    async def _failure(self, error: Exception) -> Exception:
        """The error to raise for one that the library raised during a request."""
        is_closed = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
        if is_closed:
            self._is_broken = True
            if self._holder and self.server.url:  # It learns the cause a moment later.
                await asyncio.wait([self._holder], timeout=1)
        cause = self._crash if is_closed and self._crash else error
        if explained := self._remote.explain(cause):
            return explained
        if isinstance(error, MCPError) and not is_closed:
            return ToolError(f"The MCP server '{self.name}' refused: {error.message}")
        fault = self._fault("failed during the call", cause, self.server.call_timeout)
        return ToolError(f"{fault}\nThe call may or may not have taken effect.")

    async def _live_client(self) -> Client | None:
        """The client, unless it has closed or its server no longer says what it offers."""
        client = self._client
        if client is None or self._is_broken:
            return None
        if self._deadlines.is_any_running:  # A server may take one request at a time.
            return client
        self._may_have_changed = False
        try:
            async with asyncio.timeout(self.server.start_timeout):
                self.offer = await fetch_offer(client)
        except Exception as error:
            if explained := self._remote.explain(error):
                raise explained from None
            return None
        return client

    async def _hold_open(self, ready: asyncio.Future[Client]) -> None:
        """Open the client, pass it to `ready`, and hold it open until `close` releases it."""
        try:
            client = Client(
                self._transport(),
                list_roots_callback=self._roots,
                elicitation_callback=self._elicit,
                message_handler=self._hear,
                middleware=[drop_malformed_entries],
                cache=None,
            )
            async with client, subscribed(client, self._note_change):
                self.offer = await fetch_offer(client)
                self._client = client
                ready.set_result(client)
                await self._release.wait()
        except Exception as error:
            if ready.done():
                self._crash = error
            else:
                ready.set_exception(error)
        finally:
            self._client = None

    async def _hear(self, message: object) -> None:
        if is_change(message):
            self._note_change()

    def _note_change(self) -> None:
        self._may_have_changed = True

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
                cwd=self._folder,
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
        """Put the server's question to the person. The time they take is not the server's."""
        with self._deadlines.paused():
            return await elicit(self.name, params, self._ask)

    def _fault(self, what: str, error: Exception, seconds: float) -> str:
        """A message that says what failed and why, with the end of the server's stderr."""
        if isinstance(error, TimeoutError):
            why = f"no answer in {seconds:g} seconds"
        elif isinstance(error, FileNotFoundError) and self.server.command:
            why = f"there is no program {self.server.command}. Install it, or correct `command`."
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
