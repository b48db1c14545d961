"""The MCP server: agents as tools, their skills as prompts, their knowledge as resources."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import quote, unquote

from mcp import MCPError, types
from mcp.server.lowlevel import Server

from agentkit.errors import AgentkitError, ToolError, UsageError
from agentkit.extensions.knowledge import Knowledge
from agentkit.project.setup import Setup
from agentkit.serve.callers import Caller
from agentkit.serve.mcp_tools import AgentTools
from agentkit.serve.pool import SessionPool

_SCHEME = "knowledge://"
_RESOURCES_A_PAGE = 500


def mcp_server(pool: SessionPool, caller: Caller) -> Server[Any]:
    """A server that offers what one caller may use."""
    tools = AgentTools(pool, caller)
    library = _Library(pool, caller)
    return Server(
        "agentkit",
        version=version("agentkit-host"),
        on_list_tools=tools.list_tools,
        on_call_tool=tools.call_tool,
        on_list_prompts=library.list_prompts,
        on_get_prompt=library.get_prompt,
        on_list_resources=library.list_resources,
        on_read_resource=library.read_resource,
    )


class _Library:
    """Serves the agents' skills as prompts, and their knowledge pages as resources."""

    def __init__(self, pool: SessionPool, caller: Caller) -> None:
        self._pool = pool
        self._agents = pool.agents_for(caller) if "read" in caller.can else []

    async def list_prompts(self, context: object, params: object) -> types.ListPromptsResult:
        arguments = [types.PromptArgument(name="arguments", required=False)]
        prompts = []
        for setup in self._setups():
            for name, command in setup.commands.items():
                # A skill is listed once: by its short name, if it has one.
                if not command.is_prompt or _has_short_name(name, setup):
                    continue
                prompt = types.Prompt(
                    name=f"{setup.agent.name}.{name}",
                    description=setup.vault.scrub(command.help),
                    arguments=arguments,
                )
                prompts.append(prompt)
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(
        self, context: object, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        agent, _, name = params.name.rpartition(".")
        with suppress(AgentkitError):
            setup = self._setup_of(agent)
            command = setup.commands.get(name)
            if command and command.is_prompt:
                given = params.arguments or {}
                text = await command.run(given.get("arguments", ""))
                content = types.TextContent(text=setup.vault.scrub(text))
                message = types.PromptMessage(role="user", content=content)
                return types.GetPromptResult(messages=[message])
        raise MCPError(types.INVALID_PARAMS, "There is no such prompt.")

    async def list_resources(
        self, context: object, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        """One batch of the knowledge pages. The cursor is the last URI of the batch before."""
        cursor = params.cursor if params else None
        remaining = await asyncio.to_thread(self._pages_after, cursor or "")
        resources = []
        for uri, page_id in remaining[:_RESOURCES_A_PAGE]:
            resources.append(types.Resource(uri=uri, name=page_id, mime_type="text/markdown"))
        next_cursor = resources[-1].uri if len(remaining) > len(resources) else None
        return types.ListResourcesResult(resources=resources, next_cursor=next_cursor)

    async def read_resource(
        self, context: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        agent, _, page_id = params.uri.removeprefix(_SCHEME).partition("/")
        with suppress(AgentkitError, ToolError):
            setup = self._setup_of(unquote(agent))
            knowledge = _knowledge_of(setup)
            page = knowledge.wiki.store.read(page_id) if knowledge else None
            if page:
                text = setup.vault.scrub(f"# {page.title}\n\n{page.content}")
                contents = types.TextResourceContents(
                    uri=params.uri, text=text, mime_type="text/markdown"
                )
                return types.ReadResourceResult(contents=[contents])
        raise MCPError(types.INVALID_PARAMS, "There is no such page.", {"uri": params.uri})

    def _pages_after(self, cursor: str) -> list[tuple[str, str]]:
        """The URI and id of each knowledge page whose URI sorts after `cursor`, in order."""
        pages = []
        for setup in self._setups():
            knowledge = _knowledge_of(setup)
            if not knowledge:
                continue
            for page_id in knowledge.wiki.store.ids():
                uri = f"{_SCHEME}{quote(setup.agent.name)}/{page_id}"
                if uri > cursor:
                    pages.append((uri, page_id))
        return sorted(pages)

    def _setup_of(self, agent: str) -> Setup:
        if agent not in self._agents:
            raise UsageError("No such agent is offered.")
        return self._pool.setup_of(agent)

    def _setups(self) -> Iterator[Setup]:
        for name in self._agents:
            with suppress(AgentkitError):  # One that is not configured has nothing to show.
                yield self._pool.setup_of(name)


def _has_short_name(name: str, setup: Setup) -> bool:
    """Whether the command `prefix:skill` can also be called as plain `skill`."""
    _prefix, colon, short_name = name.partition(":")
    return colon == ":" and short_name in setup.commands


def _knowledge_of(setup: Setup) -> Knowledge | None:
    extension = setup.extensions.on.get("knowledge")
    return extension if isinstance(extension, Knowledge) else None
