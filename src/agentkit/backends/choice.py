"""One interface for running sessions locally or on a server. Only the one in use is imported."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from agentkit.backends.settings import ClientSettings

if TYPE_CHECKING:
    from agentkit.backends.local import LocalBackend
    from agentkit.backends.remote import RemoteBackend
    from agentkit.backends.remote_session import RemoteSession
    from agentkit.session import Session

AnySession: TypeAlias = "Session | RemoteSession"
Backend: TypeAlias = "LocalBackend | RemoteBackend"


def choose_backend(project: Path | None, server: str | None) -> Backend:
    """The server's backend if an address is given, and otherwise the local one."""
    if server:
        from agentkit.backends.remote import RemoteBackend

        return RemoteBackend(server)
    from agentkit.backends.local import LocalBackend

    return LocalBackend(project)


def client_settings_of(session: AnySession) -> ClientSettings:
    """The settings that a front end needs, from either kind of session."""
    remote: ClientSettings | None = getattr(session, "client_settings", None)
    if remote:
        return remote
    return ClientSettings.of(session.agent.name, dict(session.agent.settings))
