"""A server's tools and resources, as tools of the session."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mcp import Client, types

from agentkit.asking import Answer
from agentkit.spec.member import Member
from agentkit.spec.tools import Effect, Output, tool
from agentkit.toolbox.mcp.connection import Connection, pages
from agentkit.toolbox.methods import full_name, tools_of
from agentkit.toolbox.tool import Arguments, Tool

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def server_tools(connection: Connection, on_progress: Callable[[str], None]) -> Iterator[Tool]:
    tools = [_forwarded(offered, connection, on_progress) for offered in connection.tools]
    yield from tools
    if connection.has_resources:
        taken = {made.name for made in tools}
        yield from (
            t for t in tools_of(_Resources(connection), connection.name) if t.name not in taken
        )


def _forwarded(
    offered: types.Tool, connection: Connection, on_progress: Callable[[str], None]
) -> Tool:
    async def report(progress: float, total: float | None, message: str | None) -> None:
        amount = f"{progress:g}/{total:g}" if total else f"{progress:g}"
        on_progress(f"{offered.name}: {message or amount}")

    async def run(arguments: Arguments, _answer: Answer | None) -> Output:
        result = await connection.request(
            lambda client: client.call_tool(offered.name, dict(arguments), progress_callback=report)
        )
        output = _output(result.content, is_error=result.is_error)
        if not output.text and result.structured_content is not None:
            return Output(json.dumps(result.structured_content), result.is_error, output.images)
        return output

    name = full_name(connection.name, offered.name)
    return Tool(
        name, _effect(offered.annotations), run, offered.description or "", offered.input_schema
    )


def _effect(hints: types.ToolAnnotations | None) -> Effect:
    if hints and hints.read_only_hint:
        return "read"
    return "destructive" if hints and hints.destructive_hint else "external"


def _output(blocks: Iterable[Any], *, is_error: bool = False) -> Output:
    texts, images = [], []
    for block in blocks:
        item = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(item, types.TextContent | types.TextResourceContents):
            texts.append(item.text)
        elif isinstance(item, types.ImageContent) and item.mime_type in _IMAGE_TYPES:
            images.append((item.mime_type, item.data))
        elif isinstance(item, types.ResourceLink):
            texts.append(f"{item.name}: {item.uri}")
        else:
            texts.append(f"({getattr(item, 'mime_type', None) or 'Binary'} content is not shown.)")
    return Output("\n".join(texts), is_error, tuple(images))


class _Resources(Member):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @tool(effect="read")
    async def list_resources(self) -> str:
        """List the documents that this server holds."""

        async def fetch(client: Client) -> list[types.Resource]:
            return [
                found for page in await pages(client.list_resources) for found in page.resources
            ]

        resources = await self._connection.request(fetch)
        return "\n".join(f"{r.uri} {r.description or r.name}" for r in resources)

    @tool(effect="read")
    async def read_resource(self, uri: str) -> str:
        """Read one of this server's documents."""
        result = await self._connection.request(lambda client: client.read_resource(uri))
        return _output(result.contents).text
