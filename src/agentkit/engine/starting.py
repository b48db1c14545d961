"""Starting an engine, or taking a spare one, and connecting to it."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from agentkit.engine.contract import Host, Launch
from agentkit.engine.process import EngineProcess
from agentkit.errors import EngineError

if TYPE_CHECKING:
    from agentkit.engine.client import Engine


async def start_engine(
    launch: Launch, host: Callable[[], Host], spare: EngineProcess | None = None
) -> "Engine":
    """A connected engine. If a parked call is to be replayed, the turn is under way by then."""
    if spare:
        with suppress(EngineError):  # It may have just died. It was sent no prompt.
            return await _connect(launch, spare, host)
    return await _connect(launch, await EngineProcess.start(launch), host)


async def _connect(launch: Launch, process: EngineProcess, host: Callable[[], Host]) -> "Engine":
    try:
        # Importing the SDK takes most of a second, in which the engine loads on another core.
        from agentkit.engine.client import Engine

        engine = Engine(launch, process, host)
        await engine.connect()
    except BaseException:
        await process.close()
        raise
    return engine
