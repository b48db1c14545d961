"""Hearing that a server's tools or prompts have changed, in either kind of protocol."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from mcp import Client, types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

_SECONDS_BETWEEN_SUBSCRIPTIONS = 10


def is_change(message: object) -> bool:
    """Whether a message from a server says so. Before 2026-07-28, servers send these unasked."""
    return isinstance(
        message, types.ToolListChangedNotification | types.PromptListChangedNotification
    )


def may_change(client: Client) -> bool:
    """Whether the server has declared that one of its lists can change."""
    capabilities = client.server_capabilities
    return any(part and part.list_changed for part in (capabilities.tools, capabilities.prompts))


@asynccontextmanager
async def subscribed(client: Client, on_change: Callable[[], None]) -> AsyncIterator[None]:
    """Keep a subscription to the changes open, for a server that tells only subscribers."""
    if client.protocol_version not in MODERN_PROTOCOL_VERSIONS or not may_change(client):
        yield
        return
    listening = asyncio.create_task(_listen(client, on_change))
    try:
        yield
    finally:
        listening.cancel()


async def _listen(client: Client, on_change: Callable[[], None]) -> None:
    while True:
        # A fault here needs no report: the lists are also read again before each call.
        with suppress(Exception):
            async with client.listen(tools_list_changed=True, prompts_list_changed=True) as events:
                on_change()  # What changed while nobody listened is not sent again.
                async for _event in events:
                    on_change()
        await asyncio.sleep(_SECONDS_BETWEEN_SUBSCRIPTIONS)
