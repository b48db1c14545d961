"""The MCP server: agents as tools, their skills as prompts, their knowledge as resources."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import quote, unquote

from mcp import MCPError, types
from mcp.server.lowlevel import Server

from agentkit.errors import AgentkitError, ToolError
from agentkit.extensions.knowledge import Knowledge
from agentkit.project.setup import Setup
from agentkit.serve.mcp_tools import AgentTools
from agentkit.serve.pool import SessionPool

_SCHEME = "knowledge://"
_RESOURCES_A_PAGE = 500


def mcp_server(pool: SessionPool) -> Server[Any]:
    tools, library = AgentTools(pool), _Library(pool)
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
    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool

    async def list_prompts(self, context: object, params: object) -> types.ListPromptsResult:
        arguments = [types.PromptArgument(name="arguments", required=False)]
        prompts = [
            types.Prompt(
                name=f"{setup.agent.name}.{name}",
                description=setup.vault.scrub(command.help),
                arguments=arguments,
            )
            for setup in self._setups()
            for name, command in setup.commands.items()
            # A skill is listed once: by its short name, if it has one.
            if command.is_prompt
            and (":" not in name or name.partition(":")[2] not in setup.commands)
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(
        self, context: object, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        agent, _, name = params.name.rpartition(".")
        with suppress(AgentkitError):
            setup = self._pool.setup_of(agent)
            if (command := setup.commands.get(name)) and command.is_prompt:
                text = setup.vault.scrub(
                    await command.run((params.arguments or {}).get("arguments", ""))
                )
                return types.GetPromptResult(
                    messages=[
                        types.PromptMessage(role="user", content=types.TextContent(text=text))
                    ]
                )
        raise MCPError(types.INVALID_PARAMS, "There is no such prompt.")

    async def list_resources(
        self, context: object, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        def pages() -> list[tuple[str, str]]:
            wikis = ((setup.agent.name, _wiki(setup)) for setup in self._setups())
            found = (
                (f"{_SCHEME}{quote(a)}/{id}", id)
                for a, wiki in wikis
                if wiki
                for id in wiki.wiki.store.ids()
            )
            return sorted(page for page in found if page[0] > ((params and params.cursor) or ""))

        rest = await asyncio.to_thread(pages)
        shown = [
            types.Resource(uri=uri, name=id, mime_type="text/markdown")
            for uri, id in rest[:_RESOURCES_A_PAGE]
        ]
        return types.ListResourcesResult(
            resources=shown, next_cursor=shown[-1].uri if len(rest) > len(shown) else None
        )

    async def read_resource(
        self, context: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        agent, _, id = params.uri.removeprefix(_SCHEME).partition("/")
        with suppress(AgentkitError, ToolError):
            setup = self._pool.setup_of(unquote(agent))
            if (wiki := _wiki(setup)) and (page := wiki.wiki.store.read(id)):
                text = setup.vault.scrub(f"# {page.title}\n\n{page.content}")
                return types.ReadResourceResult(
                    contents=[
                        types.TextResourceContents(
                            uri=params.uri, text=text, mime_type="text/markdown"
                        )
                    ]
                )
        raise MCPError(types.INVALID_PARAMS, "There is no such page.", {"uri": params.uri})

    def _setups(self) -> Iterator[Setup]:
        for name in self._pool.agents:
            with suppress(AgentkitError):  # One that is not configured has nothing to show.
                yield self._pool.setup_of(name)


def _wiki(setup: Setup) -> Knowledge | None:
    extension = setup.extensions.on.get("knowledge")
    return extension if isinstance(extension, Knowledge) else None
