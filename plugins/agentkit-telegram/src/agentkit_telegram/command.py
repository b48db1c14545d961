"""The `agentkit telegram` command."""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from agentkit_telegram.bot import serve
from agentkit_telegram.options import Options, read_token, read_url, read_users


def telegram(
    agent: Annotated[str, Argument(help="An agent's name, or the path of a markdown agent.")],
    allow: Annotated[
        list[str] | None,
        Option(
            metavar="ID",
            envvar="TELEGRAM_ALLOWED_USERS",
            help="A user id to serve. Repeat it for more. The first is the owner.",
        ),
    ] = None,
    show: Annotated[
        Literal["answers", "tools"], Option(help="Answers only, or a line for each tool call too.")
    ] = "answers",
    project: Annotated[Path | None, Option(help="The project's folder.")] = None,
    api_url: Annotated[
        str, Option(metavar="URL", envvar="TELEGRAM_API_URL", help="The Bot API server.")
    ] = "https://api.telegram.org",
) -> None:
    """Serve an agent as a Telegram bot, whose token is in TELEGRAM_BOT_TOKEN."""
    options = Options(
        agent=agent,
        users=read_users(allow or ()),
        token=read_token(),
        api_url=read_url(api_url),
        project=project,
        shows_tools=show == "tools",
    )
    asyncio.run(_serve_until_signal(options))


async def _serve_until_signal(options: Options) -> None:
    serving = asyncio.create_task(serve(options))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
