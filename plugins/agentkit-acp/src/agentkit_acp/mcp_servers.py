"""The MCP servers that an editor offers. They may come from a stranger's clone, and need trust."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from acp import schema
from pydantic import ValidationError

from agentkit import AgentSpec, McpServer, UsageError
from agentkit.extending import is_trusted, record_trust
from agentkit_acp.calls import text_content
from agentkit_acp.editor import Editor, NoAnswerError
from agentkit_acp.text import fenced

Offer = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer

_PLACEHOLDER = re.compile(r"\{\{\s*secret:")


class EditorServers:
    """One session's offered servers, sorted into those that may start and those that may not."""

    def __init__(self, offers: Sequence[Offer], agent: AgentSpec[Any]) -> None:
        self._project: Path = agent.settings.project
        self._taken_names = {*agent.mcp_servers(), *agent.settings.mcp_servers}
        self._unasked: dict[str, McpServer] = {}
        self.trusted: dict[str, McpServer] = {}
        self.warnings: list[str] = []
        for offer in offers:
            try:
                self._add(offer)
            except UsageError as error:
                self.warnings.append(f"The editor's MCP server '{offer.name}' is left out: {error}")

    async def ask_for_trust(self, editor: Editor, scrub: Callable[[str], str]) -> None:
        """Ask about each server that is not trusted yet. Raises `DismissedError` if cancelled."""
        for name, server in list(self._unasked.items()):
            # Another session may have been given a yes since this one began.
            if self._is_trusted(name, server):
                self.trusted[name] = server
            elif await _ask(editor, name, server, scrub):
                record_trust(_key(name), server.model_dump(), project=self._project)
                self.trusted[name] = server
            else:
                await editor.notify(f"The editor's MCP server '{name}' was not started.")
            del self._unasked[name]

    def _add(self, offer: Offer) -> None:
        name = re.sub(r"[^A-Za-z0-9-]+", "_", offer.name).strip("_-") or "editor"
        if name in self._taken_names:
            raise UsageError("another server has that name.")
        server = _as_server(offer)
        self._taken_names.add(name)
        if self._is_trusted(name, server):
            self.trusted[name] = server
        else:
            self._unasked[name] = server

    def _is_trusted(self, name: str, server: McpServer) -> bool:
        return is_trusted(_key(name), server.model_dump(), project=self._project)


def with_servers(
    spec: type[AgentSpec[Any]], servers: Mapping[str, McpServer]
) -> type[AgentSpec[Any]]:
    """The same agent, with more servers of its own.

    As settings they would be saved with the run, values and all, and start whenever it is resumed.
    """

    def mcp_servers(self: AgentSpec[Any]) -> Mapping[str, McpServer]:
        return {**servers, **spec.mcp_servers(self)}

    # The class's own members say which file defines it, and that file must stay unwritable.
    return type(spec.__name__, (spec,), {**vars(spec), "mcp_servers": mcp_servers})


def _key(name: str) -> str:
    return f"acp.mcp_servers.{name}"


def _as_server(offer: Offer) -> McpServer:
    fields: dict[str, Any]
    match offer:
        case schema.HttpMcpServer() | schema.SseMcpServer():
            fields = {"url": offer.url, "transport": offer.type, "headers": _table(offer.headers)}
        case schema.McpServerStdio():
            fields = {"command": offer.command, "args": offer.args, "env": _table(offer.env)}
        case _:
            raise UsageError("only stdio, HTTP and SSE are supported.")
    try:
        return McpServer(**fields, optional=True)
    except ValidationError as error:
        raise UsageError(f"{error.errors()[0]['msg']}.") from None


def _table(pairs: Iterable[schema.EnvVariable | schema.HttpHeader]) -> dict[str, str]:
    table = {}
    for pair in pairs:
        # The host would fill it in, and the person who says yes is not shown the values.
        if _PLACEHOLDER.search(pair.value):
            raise UsageError("only a server in agentkit.toml may be handed a secret.")
        table[pair.name] = pair.value
    return table


async def _ask(editor: Editor, name: str, server: McpServer, scrub: Callable[[str], str]) -> bool:
    question = (
        "The editor offers this MCP server, perhaps from the project's own settings. "
        "It would act as you, outside the sandbox."
    )
    card: dict[str, Any] = {
        "tool_call_id": f"trust-{os.urandom(4).hex()}",
        "title": f"Start the MCP server {name}",
        "kind": "execute",
        "status": "pending",
        "content": [text_content(f"{question}\n\n{fenced(_described(server, scrub))}")],
    }
    yes = schema.PermissionOption(
        option_id="trust", name="Yes, and trust it in this project", kind="allow_always"
    )
    no = schema.PermissionOption(option_id="no", name="Not in this session", kind="reject_once")
    outcome = schema.ToolCallProgress(tool_call_id=card["tool_call_id"], status="failed")
    await editor.update(schema.ToolCallStart(**card))
    try:
        if await editor.choose(schema.ToolCallUpdate(**card), [yes, no]) == yes:
            outcome.status = "completed"
            return True
        return False
    except NoAnswerError:
        return False
    finally:
        await editor.update(outcome)


def _described(server: McpServer, scrub: Callable[[str], str]) -> str:
    """The server but for its values. JSON spells out whatever would be invisible."""
    lines = []
    if server.command is not None:
        words = [scrub(word) for word in (server.command, *server.args)]
        lines.append(f"command: {json.dumps(shlex.join(words))}")
    if server.url:
        lines.append(f"url: {json.dumps(scrub(server.url))}")
    if server.env:
        lines.append(f"variables, with values not shown: {json.dumps(list(server.env))}")
    if server.headers:
        lines.append(f"headers, with values not shown: {json.dumps(list(server.headers))}")
    return "\n".join(lines)
