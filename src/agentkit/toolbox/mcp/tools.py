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
    """A server's own tools, then those for reading its resources, unless the names are taken."""
    tools = [_forwarded(offered, connection, on_progress) for offered in connection.tools]
    yield from tools
    if connection.has_resources:
        taken = {forwarded.name for forwarded in tools}
        for resource_tool in tools_of(_Resources(connection), connection.name):
            if resource_tool.name not in taken:
                yield resource_tool


def _forwarded(
    offered: types.Tool, connection: Connection, on_progress: Callable[[str], None]
) -> Tool:
    """A tool that forwards each call to the server, and reports its progress."""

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

    return Tool(
        name=full_name(connection.name, offered.name),
        effect=_effect(offered.annotations),
        run=run,
        description=offered.description or "",
        schema=offered.input_schema,
    )


def _effect(hints: types.ToolAnnotations | None) -> Effect:
    """The effect that a server's annotations claim for a tool. With none, it is "external"."""
    if hints and hints.read_only_hint:
        return "read"
    if hints and hints.destructive_hint:
        return "destructive"
    return "external"


def _output(blocks: Iterable[Any], *, is_error: bool = False) -> Output:
    """Content blocks as text and images. Any other kind is replaced by a note."""
    texts = []
    images = []
    for block in blocks:
        item = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(item, types.TextContent | types.TextResourceContents):
            texts.append(item.text)
        elif isinstance(item, types.ImageContent) and item.mime_type in _IMAGE_TYPES:
            images.append((item.mime_type, item.data))
        elif isinstance(item, types.ResourceLink):
            texts.append(f"{item.name}: {item.uri}")
        else:
            kind = getattr(item, "mime_type", None) or "Binary"
            texts.append(f"({kind} content is not shown.)")
    return Output("\n".join(texts), is_error, tuple(images))


class _Resources(Member):
    """The tools with which the model lists and reads one server's resources."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @tool(effect="read")
    async def list_resources(self) -> str:
        """List the documents that this server holds."""
        lines = []
        for resource in await self._connection.request(_list_resources):
            lines.append(f"{resource.uri} {resource.description or resource.name}")
        return "\n".join(lines)

    @tool(effect="read")
    async def read_resource(self, uri: str) -> str:
        """Read one of this server's documents."""
        result = await self._connection.request(lambda client: client.read_resource(uri))
        return _output(result.contents).text


async def _list_resources(client: Client) -> list[types.Resource]:
    resources = []
    for page in await pages(client.list_resources):
        resources += page.resources
    return resources
