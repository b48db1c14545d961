"""Calling `on_open` and `close` of the agent, and of the installed agents that it delegates to."""

import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from agentkit.errors import blaming
from agentkit.spec.callbacks import callback
from agentkit.supervision.state import RunState


@asynccontextmanager
async def agents_opened(state: RunState) -> AsyncIterator[None]:
    """Open each agent, and close them in reverse order. One that failed to open is not closed."""
    async with AsyncExitStack() as stack:
        for agent in state.setup.every_agent:
            if on_open := callback(agent, "on_open"):
                await _call(on_open, f"Opening the agent '{agent.name}'", state)
            stack.push_async_callback(
                _call, agent.close, f"Closing the agent '{agent.name}'", state
            )
        yield


async def _call(method: Callable[[], object], culprit: str, state: RunState) -> None:
    with blaming(culprit, state.scrub):
        outcome = method()
        if inspect.isawaitable(outcome):
            await outcome
