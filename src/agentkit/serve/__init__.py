"""The gateway that `agentkit serve` runs, as an ASGI app for a server of your own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

__all__ = ["Gateway", "create_app"]


class Gateway(Protocol):
    """An ASGI app with every route of `agentkit serve`, the web page included."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None: ...

    async def aclose(self) -> None:
        """Interrupt every turn, and leave each run resumable.

        Its own lifespan does this. A mounted app gets none, so call it from the outer app's.
        """


def create_app(
    project: str | Path | None = None,
    *,
    agents: Sequence[str] = (),
    token: str | None = None,
    allow_hosts: Sequence[str] = (),
    allow_origins: Sequence[str] = (),
    max_live: int = 32,
    idle: float = 120,
    rate: float = 500,
    spares: int = 3,
) -> Gateway:
    """Make the gateway. It always needs a token, even on a Unix socket.

    Raises `UsageError` for a wrong configuration, and if there is no token at all.

    Args:
        project: The project's folder. By default it is found from the working directory.
        agents: The names of those to serve. By default, every one.
        token: The token that may do anything, beside `[tokens]`. By default, AGENTKIT_TOKEN.
        allow_hosts: The names by which it is reached, beside `localhost` and bare addresses.
        allow_origins: The origins of other web pages that may call it.
        max_live: How many runs may be at work at once.
        idle: The seconds after which a run gives up its engine.
        rate: The requests a second that each token may make.
        spares: How many engines may be started ahead of the runs that will need them.
    """
    from agentkit.errors import UsageError
    from agentkit.project.files.workspace import Workspace
    from agentkit.serve.app import App, as_origins
    from agentkit.serve.callers import callers_by_token, with_owners_token
    from agentkit.serve.guard import Access
    from agentkit.serve.pool import SessionPool

    workspace = Workspace.find(project)
    if token:
        workspace = with_owners_token(workspace, token)
    callers = callers_by_token(workspace)
    if not callers:
        raise UsageError("Nobody could call it. Give `token`, AGENTKIT_TOKEN or [tokens].")
    access = Access(callers, allow_hosts, as_origins(allow_origins), requests_a_second=rate)
    pool = SessionPool(workspace, agents, max_live=max_live, idle_seconds=idle, spares=spares)
    return App(pool, access)
