"""Starting an engine, or taking a spare one, and connecting to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agentkit.engine.contract import Host, Launch
from agentkit.engine.process import EngineProcess

if TYPE_CHECKING:
    from agentkit.engine.client import Engine


async def start_engine(
    launch: Launch, host: Callable[[], Host], spare: EngineProcess | None = None
) -> "Engine":
    """A connected engine. If a parked call is to be replayed, the turn is under way by then."""
    process = spare or await EngineProcess.start(launch)
    try:
        # Importing the SDK takes most of a second, in which the engine loads on another core.
        from agentkit.engine.client import Engine

        engine = Engine(launch, process, host)
        await engine.connect()
    except BaseException:
        await process.close()
        raise
    return engine
