"""The `agentkit acp` command."""

import asyncio
from typing import Annotated

from typer import Argument, Option

from agentkit.extending import parse_settings
from agentkit_acp.stdio import take_stdio


def acp(
    agent: Annotated[str, Argument(help="An agent's name, or the path of a markdown agent.")],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Any key of agentkit.toml. Repeat it for more."),
    ] = None,
) -> None:
    """Serve an agent over the Agent Client Protocol, to the editor that starts this command."""
    settings = parse_settings(assignments or ())
    pipes = take_stdio()

    from agentkit_acp.server import serve  # The protocol's library is slow to import.

    asyncio.run(serve(agent, settings, pipes))
